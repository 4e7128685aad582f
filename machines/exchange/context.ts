import type { ExchangeKind } from '../../src/history/input.ts';
import type { Message, Prompt, ToolUse } from '../../src/history/message.ts';
import { resultOf } from '../../src/ledger/ending.ts';
import type { Brief, Fact } from '../../src/ledger/fact.ts';
import { emptyLedger, type Ledger, type Round } from '../../src/ledger/ledger.ts';
import type {
  ApprovalRequest,
  Decision,
  ErrorInfo,
  ExchangeResult,
  LlmCallRecord,
  ProvidedResult,
  ResultRequest,
  ResultVerdict,
} from '../../src/ledger/result.ts';
import type { KeptResult } from '../../src/ledger/tool-outcome.ts';
import type { WorkflowEvent, WorkflowState } from '../../src/ledger/workflow.ts';
import { frozen } from '../../src/to-host.ts';
import type { LlmCallOutput } from '../llm-call.ts';
import type { Proposal, ToolExecutionOutput } from '../tool-execution.ts';
import type { Slots } from './slots.ts';

/** What a host's machine invokes `agent.machine` with. */
export interface ExchangeInput {
  prompt: Prompt;
  messages?: Message[];
  /** With `messages`, the `workflow` of the result that they come from. */
  workflow?: WorkflowState;
  /** The input of the workflow's machine, if it begins with this Exchange. */
  workflowInput?: unknown;
  kind?: ExchangeKind;
  maxTurns?: number;
  /** JSON from which `agent.with({ context })` derives the host's value. */
  scope?: unknown;
}

/** What a conversation knows beyond its messages, and hands to its next Exchange. */
export type Carried = Pick<Ledger, 'callIds' | 'container' | 'refusesSystem'>;

/** What the chart needs to know of a tool. */
export interface ToolTraits {
  /** May start while the reply streams. */
  early: boolean;
  exclusive: boolean;
  /** May run again after a crash. */
  repeatable: boolean;
  /** The workflow says when it may run. */
  governed: boolean;
}

/** The agent's options that guards read. */
export interface Settings {
  /** The model, then its fallbacks. */
  models: string[];
  retry: { attempts: number; baseDelayMs: number; maxDelayMs: number };
  tools: Record<string, ToolTraits>;
  maxConcurrentTools: number;
  /** 0 means no compaction. */
  compactAtTokens: number;
  wrapUp: boolean;
  /** There is an `output` schema or a `beforeFinish` hook. */
  reviewsAnswer: boolean;
  /** There is a `beforeLlmCall` hook. */
  asksForBrief: boolean;
  /** There is a `stopWhen` predicate, on this agent or on one that it works for. */
  checksProgress: boolean;
}

/** Who answers a call that waits: the host while the Exchange waits, the next `resume`, or nobody. */
export type Approver = 'host' | 'resume' | 'nobody';

/** The context of the Exchange chart, as a guard of your own sees it. `ledger` holds the history and the counts. */
export interface ExchangeContext {
  /** Kept until the Exchange opens. */
  input: (ExchangeInput & { carried?: Carried }) | null;
  scope?: unknown;
  conversationId: string | null;
  settings: Settings;
  approver: Approver;
  /** The same for results from outside. */
  provider: Approver;
  ledger: Ledger;
  /** Host events that came while the Exchange was opening. */
  held: HostEvent[];
  /** Steering that came after the last fact. It is handed back. */
  late: Prompt[];
  /** Late results that wait to enter the history. Until then it is the store's inbox that keeps them. */
  notices: Notice[];
  /** Results from outside that have yet to be judged. */
  provided: ResultEvent[];
  /** The calls that began early. They leave no fact until their reply is kept. */
  draft: Round | null;
  slots: Slots;
  /** The answer, as the `output` schema parsed it. */
  output?: unknown;
}

/** What a host sends to an Exchange. */
export type HostEvent =
  | { type: 'abort' }
  | { type: 'suspend' }
  | { type: 'steer'; prompt: Prompt; id?: string }
  | { type: 'approve'; toolCallId: string; input?: unknown; by?: string }
  | { type: 'deny'; toolCallId: string; reason?: string; by?: string }
  | ResultEvent
  | { type: 'workflow'; event: WorkflowEvent; id?: string };

/** `id` lets its sender find the verdict in the log, and `at` is the time at which it was given. */
export type ResultEvent = { type: 'provideResult'; id?: string; at?: number } & ProvidedResult;

/** The result of a call that had been answered without it. */
export interface Notice {
  type: 'notify';
  id: string;
  content: Prompt;
}

/** What another process can leave in the store's inbox. */
export type InboxEvent = HostEvent | Notice;

/** The result of the governed call in flight, from a process that could no longer write it to the log. */
export type Recovered = { type: 'tool_ended'; index: number } & KeptResult;

export interface Opened {
  type: 'opened';
  settings: Settings;
  approver: Approver;
  provider: Approver;
  conversationId: string | null;
  ledger: Ledger;
  resumed: boolean;
  decisions: Decision[];
  /** What waited in the store's inbox. */
  waiting?: readonly (InboxEvent | Recovered)[];
  /** The Exchange was followed first, so the events that were held have gone to its owner. */
  wasFollowed?: boolean;
  /** Steering that a superseded Exchange never delivered. */
  late?: Prompt[];
  /** The parsed answer of an Exchange that had been reviewed before it was resumed. */
  output?: unknown;
}

/** A call that has passed its check, by the id of its ToolExecution. With a `proposal`, it still needs approval. */
export interface CheckedCall {
  id: number;
  proposal?: Proposal;
  /** Its parsed input as JSON, if the workflow or whoever gives its result needs that. */
  input?: unknown;
  /** Its result comes from outside. */
  wait?: Pick<ResultRequest, 'deadline'>;
  /** The deadline for that result passed while nobody ran the Exchange. */
  isOverdue?: boolean;
}

export type ExchangeChartEvent =
  | InboxEvent
  | Opened
  | { type: 'waited' | 'flushed' }
  | { type: 'fault'; error: ErrorInfo }
  | { type: 'briefed'; brief: Brief }
  | { type: 'toldToStop' | 'subAgent.stopped' }
  | { type: 'result.judged'; toolCallId: string; verdict: ResultVerdict; problem?: string }
  | { type: 'subAgent.awaits'; index: number; request: ResultRequest }
  | { type: 'llmCall.toolCall'; index: number; call: ToolUse }
  | { type: 'xstate.done.actor.llmCall'; actorId: string; output: LlmCallOutput }
  | { type: 'tools.checked'; calls: CheckedCall[] }
  | { type: `xstate.done.actor.${number}`; actorId: string; output: ToolExecutionOutput }
  | { type: 'subAgent.called'; call: LlmCallRecord; callIds: string[] }
  | { type: 'subAgent.asked'; index: number; request: ApprovalRequest }
  | { type: 'subAgent.waiting'; index: number; isWaiting: boolean }
  | { type: 'reviewed'; output?: unknown; objection?: Extract<Fact, { type: 'answer_reviewed' }>['objection'] }
  | { type: 'progressChecked'; stop: boolean };

export const DEFAULT_SETTINGS: Settings = frozen({
  models: [],
  retry: { attempts: 5, baseDelayMs: 500, maxDelayMs: 60_000 },
  tools: {},
  maxConcurrentTools: 64,
  compactAtTokens: 0,
  wrapUp: false,
  reviewsAnswer: false,
  asksForBrief: false,
  checksProgress: false,
});

export function initialContext(input: ExchangeInput | undefined): ExchangeContext {
  return {
    input: input ?? null,
    scope: input?.scope,
    conversationId: null,
    settings: DEFAULT_SETTINGS,
    approver: 'host',
    provider: 'host',
    ledger: emptyLedger(),
    held: [],
    late: [],
    notices: [],
    provided: [],
    draft: null,
    slots: { next: 0, actors: [], busy: [], queued: [] },
    output: undefined,
  };
}

export function resultIn({ ledger, output, conversationId, late }: ExchangeContext): ExchangeResult {
  const result = resultOf(ledger, output, conversationId);
  result.undelivered.push(...late);
  return result;
}
