// All that a page fetches with its first Exchange, as one chunk.
export * as mender from '../mend/index.ts';
export { LiveExchange } from './live-exchange.ts';
