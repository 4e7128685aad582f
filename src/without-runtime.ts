// The part of the main entry that leads to no `import()`. `turnchart/ui` takes its values from here, so that a chat page,
// which runs no agent, gets no lazy chunks. Bundled as one file by esbuild, those would start zod too late for `ai` 7.
export { createView } from './agent/create-view.ts';
export { ExchangeError } from './agent/exchange-error.ts';
export { optionsOf } from './agent/lookup.ts';
