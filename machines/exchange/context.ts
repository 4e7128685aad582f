import type { ExchangeKind } from '../../src/history/input.ts';
import type { Message, Prompt, ToolUse } from '../../src/history/message.ts';
import type { Fact } from '../../src/ledger/fact.ts';
import { EMPTY_LEDGER, type Ledger, NO_ROUND, type Round } from '../../src/ledger/ledger.ts';
import type { ApprovalRequest, Decision, ErrorInfo, LlmCallRecord } from '../../src/ledger/result.ts';
import type { Failure, LlmCallReport } from '../llm-call.ts';
import type { Proposal, ToolExecutionOutput } from '../tool-execution.ts';

/** What a host's machine invokes `agent.machine` with. */
export interface ExchangeInput {
  prompt: Prompt;
  messages?: Message[];
  kind?: ExchangeKind;
  maxTurns?: number;
  /** JSON from which `agent.with({ context })` derives the host's value. */
  scope?: unknown;
}

/** What the chart needs to know of a tool. */
export interface ToolPolicy {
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
  tools: Record<string, ToolPolicy>;
  maxConcurrentTools: number;
  /** 0 means no compaction. */
  compactAtTokens: number;
  wrapUp: boolean;
  /** There is an `output` schema or a `beforeFinish` hook. */
  reviewsAnswer: boolean;
  /** There is a `stopWhen` predicate. */
  checksProgress: boolean;
}

/** Who answers approval requests: the host's events, the next `resume`, its `onApproval` function, or nobody. */
export type Approver = 'host' | 'resume' | 'function' | 'nobody';

/** The attempts at the next generation. */
export interface Attempt {
  /** Index into `settings.models`. */
  model: number;
  number: number;
  stalls: number;
  /** The error codes that have had their one immediate resend. */
  resent: string[];
  failure: (Failure & Pick<LlmCallReport, 'endedAt' | 'jitter'>) | null;
  retryAt: number;
}

/** A live ToolExecution. `gated` has yet to be asked about; `delegating` runs a sub-agent that awaits approval. */
export interface Slot {
  /** Its actor's id. */
  id: string;
  /** The position of its call in the turn. */
  index: number;
  status: 'checking' | 'gated' | 'asking' | 'queued' | 'running' | 'delegating' | 'leaving';
  proposal?: Proposal;
}

/** The context of the Exchange chart, as a guard of your own sees it. `ledger` holds the history and the counts. */
export interface ExchangeContext {
  /** Held until the Exchange opens. */
  input: ExchangeInput | null;
  scope?: unknown;
  conversationId: string | null;
  settings: Settings;
  approver: Approver;
  ledger: Ledger;
  /** Host events that came while the Exchange was opening. */
  waiting: HostEvent[];
  /** Steering that came after the last fact. It is handed back. */
  late: Prompt[];
  /** Decisions that came before their request. */
  decisions: Decision[];
  attempt: Attempt;
  /** An LlmCall is live. */
  isCalling: boolean;
  /** The calls that began early, until their reply ends. */
  draft: Round;
  slots: Slot[];
  /** The calls before this position have been given a ToolExecution. */
  admitted: number;
  /** The calls before this position had their `tool_call` event while the reply streamed. */
  announced: number;
  /** The call that `onApproval` is being asked about. */
  asking: string | null;
  suspending: boolean;
  /** The API found the request itself too long, as opposed to running out of room in the reply. */
  isTooLong: boolean;
  /** How the API rejected the latest LlmCall, an overflow included, until a mend answers it. */
  lastFailure: Failure | null;
  fault: ErrorInfo | null;
  output?: unknown;
}

/** What a host sends to an Exchange. */
export type HostEvent =
  | { type: 'abort' }
  | { type: 'suspend' }
  | { type: 'steer'; prompt: Prompt; id?: string }
  | { type: 'approve'; toolCallId: string; by?: string }
  | { type: 'deny'; toolCallId: string; reason?: string; by?: string };

export interface Opened {
  type: 'opened';
  settings: Settings;
  approver: Approver;
  conversationId: string | null;
  ledger: Ledger;
  resumed: boolean;
  decisions: Decision[];
  /** Steering that a superseded Exchange never delivered. */
  late?: Prompt[];
  /** The parsed answer of an Exchange that had been reviewed before it was resumed. */
  output?: unknown;
}

export type ExchangeChartEvent =
  | HostEvent
  | Opened
  | { type: 'restored' | 'waited' | 'flushed' }
  | { type: 'fault'; error: ErrorInfo }
  | { type: 'llmCall.toolCall'; index: number; call: ToolUse }
  | { type: 'xstate.done.actor.llmCall'; output: LlmCallReport }
  | { type: 'tool.checked'; index: number; toolCallId: string; proposal?: Proposal }
  | { type: `xstate.done.actor.${number}`; output: ToolExecutionOutput }
  | { type: 'subAgent.called'; call: LlmCallRecord }
  | { type: 'subAgent.asked'; index: number; request: ApprovalRequest }
  | { type: 'subAgent.waiting'; index: number; isWaiting: boolean }
  | { type: 'reviewed'; output?: unknown; objection?: Extract<Fact, { type: 'answer_reviewed' }>['objection'] }
  | { type: 'progressChecked'; stop: boolean };

export const DEFAULT_SETTINGS: Settings = {
  models: [],
  retry: { attempts: 5, baseDelayMs: 500, maxDelayMs: 60_000 },
  tools: {},
  maxConcurrentTools: 64,
  compactAtTokens: 0,
  wrapUp: false,
  reviewsAnswer: false,
  checksProgress: false,
};

export const FIRST_ATTEMPT: Attempt = { model: 0, number: 1, stalls: 0, resent: [], failure: null, retryAt: 0 };

export function initialContext(input: ExchangeInput | undefined): ExchangeContext {
  return {
    input: input ?? null,
    scope: input?.scope,
    conversationId: null,
    settings: DEFAULT_SETTINGS,
    approver: 'host',
    ledger: EMPTY_LEDGER,
    waiting: [],
    late: [],
    decisions: [],
    attempt: FIRST_ATTEMPT,
    isCalling: false,
    draft: NO_ROUND,
    slots: [],
    admitted: 0,
    announced: 0,
    asking: null,
    suspending: false,
    isTooLong: false,
    lastFailure: null,
    fault: null,
    output: undefined,
  };
}

/** Abort and faults stop everything at once. */
export function isHalting({ ledger, fault }: ExchangeContext): boolean {
  return ledger.aborted || fault !== null;
}

/** Whether anything new may start. */
export function isProceeding(context: ExchangeContext): boolean {
  return !context.suspending && !isHalting(context);
}
