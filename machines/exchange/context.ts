import type { ExchangeKind } from '../../src/history/input.ts';
import type { Message, Prompt, ToolUse } from '../../src/history/message.ts';
import type { Fact } from '../../src/ledger/fact.ts';
import { emptyLedger, type Ledger, type Round } from '../../src/ledger/ledger.ts';
import type { ApprovalRequest, Decision, ErrorInfo, ExchangeResult, LlmCallRecord } from '../../src/ledger/result.ts';
import { resultOf } from '../../src/ledger/summary.ts';
import { frozen } from '../../src/to-host.ts';
import type { LlmCallOutput } from '../llm-call.ts';
import type { Proposal, ToolExecutionOutput } from '../tool-execution.ts';
import type { Slots } from './slots.ts';

/** What a host's machine invokes `agent.machine` with. */
export interface ExchangeInput {
  prompt: Prompt;
  messages?: Message[];
  kind?: ExchangeKind;
  maxTurns?: number;
  /** JSON from which `agent.with({ context })` derives the host's value. */
  scope?: unknown;
}

/** What a conversation knows beyond its messages, and hands to its next Exchange. */
export type Carried = Pick<Ledger, 'callIds' | 'container'>;

/** What the chart needs to know of a tool. */
export interface ToolTraits {
  /** May start while the reply streams. */
  early: boolean;
  exclusive: boolean;
  /** May run again after a crash. */
  repeatable: boolean;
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
  /** There is a `stopWhen` predicate. */
  checksProgress: boolean;
}

/** Who answers approval requests: the host while the Exchange waits, the next `resume`, or nobody. */
export type Approver = 'host' | 'resume' | 'nobody';

/** The context of the Exchange chart, as a guard of your own sees it. `ledger` holds the history and the counts. */
export interface ExchangeContext {
  /** Kept until the Exchange opens. */
  input: (ExchangeInput & { carried?: Carried }) | null;
  scope?: unknown;
  conversationId: string | null;
  settings: Settings;
  approver: Approver;
  ledger: Ledger;
  /** Host events that came while the Exchange was opening. */
  held: HostEvent[];
  /** Steering that came after the last fact. It is handed back. */
  late: Prompt[];
  /** Late results that wait to enter the history. Until then it is the store's inbox that keeps them. */
  notices: Notice[];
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
  | { type: 'deny'; toolCallId: string; reason?: string; by?: string };

/** The result of a call that had been answered without it. */
export interface Notice {
  type: 'notify';
  id: string;
  content: Prompt;
}

/** What another process can leave in the store's inbox. */
export type InboxEvent = HostEvent | Notice;

export interface Opened {
  type: 'opened';
  settings: Settings;
  approver: Approver;
  conversationId: string | null;
  ledger: Ledger;
  resumed: boolean;
  decisions: Decision[];
  /** What waited in the store's inbox. */
  waiting?: readonly InboxEvent[];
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
}

export type ExchangeChartEvent =
  | InboxEvent
  | Opened
  | { type: 'waited' | 'flushed' }
  | { type: 'fault'; error: ErrorInfo }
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
  checksProgress: false,
});

export function initialContext(input: ExchangeInput | undefined): ExchangeContext {
  return {
    input: input ?? null,
    scope: input?.scope,
    conversationId: null,
    settings: DEFAULT_SETTINGS,
    approver: 'host',
    ledger: emptyLedger(),
    held: [],
    late: [],
    notices: [],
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
