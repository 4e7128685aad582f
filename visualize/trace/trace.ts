import type {
  BetaContentBlockParam,
  MessageCreateParamsStreaming,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { ExchangeEvent, ExchangeResult, WorkflowState } from '../../src/index.ts';
import type { Brief } from '../../src/inspection/index.ts';
import type { ChartGraph } from '../chart/graph.ts';
import type { Change } from './changes.ts';

export type Block = BetaContentBlockParam;
export type RequestBody = MessageCreateParamsStreaming;

export const FORMAT = 'turnchart-trace';
/** Version 2 only adds types and optional fields, so a trace of version 1 is read as it is. */
export const VERSION = 2;

/** All that an inspector saw, as JSON. `JSON.stringify` writes it, and `readTrace` reads it back. */
export interface Trace {
  format: typeof FORMAT;
  version: 1 | typeof VERSION;
  charts: ChartGraph[];
  /** A track holds what happened at or below one root actor, in order. */
  tracks: Entry[][];
}

/** A machine has started. Actors are numbered from 0 within their track. */
export interface ActorEntry {
  type: 'actor';
  name: string;
  parent?: number;
  /** Index into the trace's charts. */
  chart: number;
  /** It is the workflow of its parent, and moves within that one's steps. */
  isWorkflow?: true;
}

/** One microstep. States and transitions are indexes into the actor's chart. */
export interface StepEntry {
  type: 'step';
  actor: number;
  /** Only the type: a host's event may carry anything. */
  event: string;
  active: number[];
  taken: number[];
  changes: Change[];
  /** The id of the Exchange, LlmCall or tool call that the actor stands for, once known. */
  subject?: string;
  /** Set once the actor is no longer active. */
  status?: string;
  /** What the actor threw. */
  error?: string;
  /** For a workflow: whether each of its tools is on offer, and what its active states say. */
  offer?: { tools: Record<string, boolean>; guidance: string };
}

export interface RequestEntry {
  type: 'request';
  exchangeId: string;
  llmCallId: string;
  /** They lead from the Exchange's previous request to this one, each with its whole history. */
  changes: Change[];
  /** They lead on to what was sent, if a thread made that differ. */
  shortened?: Change[];
  /** It was put together from a store, which keeps no `params`. */
  isRebuilt?: true;
  /** What `beforeLlmCall` and the workflow asked of this generation. */
  brief?: Brief;
}

/** The track is a fork that the inspector ran. */
export interface RerunEntry {
  type: 'rerun';
  exchangeId: string;
  /** The conversation of the original, if it had one. */
  of?: string;
  /** Which of `result`, `prompt` and `system` differ. */
  changed: string[];
}

/** The track is part of a path on which a check found an invariant broken. */
export interface BrokenEntry {
  type: 'broken';
  invariant: string;
  detail?: string;
}

/** What a result says beyond the events before it. */
export type Ending = Pick<
  ExchangeResult,
  'stopReason' | 'text' | 'turns' | 'toolCalls' | 'usage' | 'error' | 'stopDetails'
>;

/** A context may grow with each event, so only its `changes` since the Exchange's previous one are kept. */
type WorkflowChanged = Extract<ExchangeEvent<unknown, Omit<WorkflowState, 'context'>>, { type: 'workflow_changed' }> & {
  changes: Change[];
};

export type TracedEvent =
  | Exclude<ExchangeEvent, { type: 'exchange_end' | 'tool_input_delta' | 'workflow_changed' }>
  | WorkflowChanged
  | { type: 'exchange_end'; exchangeId: string; parentToolCallId?: string; result: Ending };

export type EntryBody =
  | ActorEntry
  | StepEntry
  | { type: 'event'; event: TracedEvent }
  | RequestEntry
  | RerunEntry
  | BrokenEntry
  | { type: 'reply'; llmCallId: string; blocks: Block[] }
  /** A check let the process crash here. What follows is from the one that resumed. */
  | { type: 'crash' }
  /** The inspector ran out of room, and recorded no more of this track. */
  | { type: 'cut' };

/** `time` is in milliseconds since the epoch. */
export type Entry = EntryBody & { time: number };

export function traceWith(charts: ChartGraph[], tracks: Entry[][]): Trace {
  return { format: FORMAT, version: VERSION, charts, tracks };
}
