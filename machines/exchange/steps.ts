// A bundler for browsers takes `steps.browser.ts` in place of this file.
export { actions } from './actions.ts';
export { guards } from './guards.ts';
