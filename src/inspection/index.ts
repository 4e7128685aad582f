// All that the inspector takes from the library beyond its public API. A debugger sees more than a host may: each event at
// the microstep that caused it, a store's records, and an Exchange's log, to fork it with tools that replay their results.
// The code that knows those insides is in this folder, so that `visualize/` need not change with them.

export { chartOf } from '../../machines/identity.ts';
export { isBriefing } from '../history/briefing.ts';
export { blocksOf } from '../history/message.ts';
export type { Brief } from '../ledger/fact.ts';
export { Queue } from '../queue.ts';
export { observe } from '../runtime/watch.ts';
export type { LogRecord } from '../store/log/record.ts';
export { nameOfTool } from '../tools/definition.ts';
export { Transcript } from '../view/transcript.ts';
export type { Governor } from '../workflow/governor.ts';
export { activeNodesOf, parentOf, transitionsIn } from '../xstate-internals.ts';
export { briefOf, conversationOf, governorOf, keysOf, toolOf } from './actor.ts';
export { type ChartId, charts } from './charts.ts';
export { LogReader, loadLog, type PastStep, recordsFrom } from './log-reader.ts';
export { type ExchangeSummary, LogSummary } from './log-summary.ts';
export { type Fork, type ForkChange, forkOf } from './rerun/fork.ts';
export { Originals } from './rerun/originals.ts';
export { RECORDED } from './rerun/replaying.ts';
export { StepEvents } from './step-events.ts';
