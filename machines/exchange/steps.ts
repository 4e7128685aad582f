// A bundler for browsers takes `steps.browser.ts` in place of this file.
export { llmCallMachine } from '../llm-call.ts';
export { toolExecutionMachine } from '../tool-execution.ts';
export { actions } from './actions.ts';
export { guards } from './guards.ts';
