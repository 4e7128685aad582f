import type { ResultBody } from '../src/index.ts';
import type { ExchangeSummary, ForkChange } from '../src/inspection/index.ts';
import type { ChartGraph } from './chart/graph.ts';
import type { Entry } from './trace/trace.ts';

export type EffectType = 'llm_call' | 'tool';

/** A request or a tool call that waits at a breakpoint. */
export interface Hold {
  track: number;
  type: EffectType;
  exchangeId: string;
  /** The id of the LlmCall or the tool call. */
  subject: string;
  /** The model or the tool. */
  name: string;
}

export interface DebugState {
  breakpoints: Record<EffectType, boolean>;
  holds: Hold[];
}

/** `svg` is drawn by the server from a chart's graph. Markup never comes from a trace. */
export type Drawing = { svg: string } | { problem: string };

export interface StoredConversation {
  id: string;
  exchanges: ExchangeSummary[];
  /** The track that follows it, once it has been opened. */
  track?: number;
}

export interface StoreState {
  /** Older conversations are not listed yet. */
  hasMore: boolean;
  /** Why the store could not be read the last time. */
  problem?: string;
}

/** What the page is told. */
export type Update =
  | { type: 'hello'; isLive: boolean }
  /** The page has all that had happened when it connected. */
  | { type: 'ready' }
  | { type: 'chart'; index: number; graph: ChartGraph }
  /** `folding` is an index into `foldingsOf` the chart. */
  | { type: 'drawing'; index: number; folding: number; drawing: Drawing }
  /** `hasMore`: the next batch of this track is on its way, so this one is not worth rendering. */
  | { type: 'entries'; track: number; entries: Entry[]; hasMore?: boolean }
  | { type: 'dropped'; track: number }
  | ({ type: 'store'; changed: StoredConversation[]; removed: string[] } & StoreState)
  | ({ type: 'debug' } & DebugState);

export interface AboutCall {
  track: number;
  exchangeId: string;
  toolCallId: string;
}

export interface Rerun extends ForkChange {
  track: number;
  exchangeId: string;
}

/** What the page asks for. */
export type Command =
  | { type: 'breakpoint'; before: EffectType; isSet: boolean }
  | { type: 'step' | 'continue' | 'abort'; track: number }
  | ({ type: 'approve' | 'deny'; reason?: string } & AboutCall)
  /** `text` is the output as it was typed, for a tool that takes `42` only as a string. */
  | ({ type: 'provideResult'; result: ResultBody; text?: string } & AboutCall)
  | ({ type: 'rerun' } & Rerun)
  | { type: 'open'; conversationId: string }
  | { type: 'more' };

/** A command that opens a track says which. */
export interface Reply {
  track?: number;
}
