// What the chart asks of the mender. A bundler for browsers gives the chart `load.browser.ts` in place of `load.ts`.
export { closingFacts } from './closing.ts';
export { trialMend } from './mender.ts';
export { wouldCompactionHelp } from './shrink.ts';
