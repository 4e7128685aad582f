import type { BetaUsage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { ExchangeKind } from '../history/input.ts';
import type { Message, Prompt } from '../history/message.ts';
import type { Usage } from './usage.ts';
import type { WorkflowState } from './workflow.ts';

/** The limits after which `wrapUp` may ask for an answer. */
export type Limit = 'max_turns' | 'no_progress' | 'stop_condition';

/** Why an Exchange ended. */
export type StopReason =
  'end_turn' | Limit | 'aborted' | 'max_tokens' | 'refusal' | 'context_overflow' | 'suspended' | 'error';

/** A failure as JSON. `code` is the API's error code or type, or one of ours; `status` is the HTTP status. */
export interface ErrorInfo {
  code: string;
  message: string;
  status?: number;
}

/** What an LlmCall is for: a turn's reply, the answer after a limit, or a summary. */
export type LlmCallPurpose = 'reply' | 'wrap_up' | 'compaction';

/** One attempt at one generation. */
export interface LlmCallRecord {
  llmCallId: string;
  /** Differs from the result's when a sub-agent made the call. */
  exchangeId: string;
  purpose: LlmCallPurpose;
  /** The model that answered, or the one that was asked if none did. */
  model: string;
  outcome: 'completed' | 'failed' | 'aborted';
  /** The API's `stop_reason`. */
  stopReason: string | null;
  usage: Usage;
  /** The API's own `usage`, with all that a bill depends on. Missing if the API sent none. */
  rawUsage?: Partial<BetaUsage>;
  requestId: string | null;
  timeToFirstTokenMs: number | null;
  durationMs: number;
  error?: ErrorInfo;
}

/** A call that waits for a decision. */
export interface ApprovalRequest {
  toolCallId: string;
  name: string;
  /** What will run: the input after `beforeToolCall`, with the schema's defaults and transforms applied. */
  input: unknown;
  /** The same before the schema parsed it. An approver who changes the input starts from this. */
  rawInput: unknown;
}

/** An answer to an approval request. `reason` goes to the model with a denial; `by` is kept for the record. */
export interface Decision {
  toolCallId: string;
  approved: boolean;
  reason?: string;
  by?: string;
  /** With an approval, the input to run in place of the model's, in the form of the request's `rawInput`. */
  input?: unknown;
}

/** A call that waits for its result from outside. */
export interface ResultRequest {
  toolCallId: string;
  name: string;
  /** With the schema's defaults and transforms applied. */
  input: unknown;
  /** When the tool's `timeoutMs` runs out, in milliseconds since 1970. */
  deadline?: number;
}

/** A result from outside: an `output` that fits the tool's schema, or an `error` to tell the model. */
export type ResultBody = { output: unknown; error?: undefined } | { error: string; output?: undefined };

export type ProvidedResult = ResultBody & { toolCallId: string };

/** What became of a provided result. `withdrawn` means that the call ended without one. */
export type ResultVerdict = 'taken' | 'invalid' | 'unwanted' | 'withdrawn';

export interface ResultFields<State = WorkflowState> {
  exchangeId: string;
  /** Set when the Exchange is stored. */
  conversationId?: string;
  kind: ExchangeKind;
  /** The text of the last assistant turn that had any. */
  text: string;
  /** The whole history. Add a user message and the API accepts it. */
  messages: Message[];
  turns: number;
  toolRounds: number;
  toolCalls: number;
  llmCalls: LlmCallRecord[];
  /** The sum over `llmCalls`. */
  usage: Usage;
  /** Steering that came too late to enter the history. */
  undelivered: Prompt[];
  pendingApprovals: ApprovalRequest[];
  pendingResults: ResultRequest[];
  /** Where the workflow stands, if the agent has one. */
  workflow?: State;
  /** The API's `stop_details`, which explain a refusal. */
  stopDetails?: Record<string, unknown>;
}

/** How an Exchange ended, as JSON. Only `end_turn` has an `output`, and only `error` an `error`. */
export type ExchangeResult<Output = unknown, State = WorkflowState> = ResultFields<State> &
  (
    | { stopReason: 'end_turn'; output: Output; error?: undefined }
    | { stopReason: 'error'; output?: undefined; error: ErrorInfo }
    | { stopReason: Exclude<StopReason, 'end_turn' | 'error'>; output?: undefined; error?: undefined }
  );
