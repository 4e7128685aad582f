// In a page, the chart waits in `opening` for the runtime, which brings these with it.
export const actions = {};
export const guards = {};
export const llmCallMachine = undefined;
export const toolExecutionMachine = undefined;
