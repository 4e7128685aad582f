// All that a page fetches with its first Exchange, as one chunk.
export { actions, guards } from '../../machines/exchange/steps.ts';
export { actors } from './effects.ts';
export { LiveExchange } from './live-exchange.ts';
