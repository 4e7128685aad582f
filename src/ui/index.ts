export { withoutDiscarded } from './discarded.ts';
export { type ExchangeMetadata, type ExchangeUIMessage, toUIMessages } from './messages.ts';
export type { Disclosure } from './parts.ts';
export { promptOf } from './prompt.ts';
export { toUIMessageResponse } from './response.ts';
export { toUIMessageStream } from './stream.ts';
