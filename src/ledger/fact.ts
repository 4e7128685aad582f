import type { Failure } from '../api/report.ts';
import type { Edit } from '../history/edit.ts';
import type { ExchangeKind } from '../history/input.ts';
import type { Block, Message, Prompt } from '../history/message.ts';
import type { ReplyKind } from '../history/reply.ts';
import type { TailEdit } from '../history/tail.ts';
import type { Patch } from './patch.ts';
import type {
  ApprovalRequest,
  Decision,
  ErrorInfo,
  Limit,
  LlmCallRecord,
  ResultRequest,
  ResultVerdict,
  StopReason,
} from './result.ts';
import type { KeptResult } from './tool-outcome.ts';
import type { WorkflowEvent } from './workflow.ts';

/** Why the loop itself speaks to the model. */
export type NudgeReason = 'cut' | 'empty' | 'invalid_output' | 'feedback' | 'warning' | 'wrap_up';

/** What the host and its workflow have asked of one generation. */
export interface Brief {
  /** The only tools on offer. */
  tools?: string[];
  /** Whether the workflow offers each of its tools. */
  governed?: Record<string, boolean>;
  guidance?: string;
  model?: string;
  params?: Record<string, unknown>;
}

/** A reply as the ledger keeps it. */
export interface KeptReply {
  /** `partial` is the text of a call that was stopped, and `final` the answer to a wrap-up. */
  kind: Exclude<ReplyKind, 'malformed' | 'unknown'> | 'partial' | 'final';
  content: Block[];
  /** The messages that gave the model its brief. They enter the history only together with the reply. */
  briefing?: Message[];
  /** The size of the context once this reply is in it. */
  contextTokens: number;
  container?: string;
  stopDetails?: Record<string, unknown>;
  /** Why the input that the model wrote for a call, by its id, could not be used. */
  badInputs?: Record<string, string>;
}

/** Whether a UI should take back the text of the call that gave this reply. */
export function isDiscarded(reply: KeptReply | undefined): boolean {
  return (
    !reply ||
    reply.kind === 'refused' ||
    ((reply.kind === 'overflow' || reply.kind === 'final') && reply.content.length === 0)
  );
}

/** What the API objected to in a history. `undone` takes back the mends that did not help. */
export type MendReason =
  'refusal' | 'thinking' | 'too_long' | 'too_large' | 'media' | 'content' | 'container' | 'system_role' | 'undone';

/** A change to the history, because the API would not take it as it was. */
export interface Mend {
  type: 'history_edited';
  reason: MendReason;
  /** What changed, as a sentence for people. */
  change: string;
  edits: Edit[];
  /** The call is made again, and the mend is taken back if the API still refuses. */
  isTrial: boolean;
}

/** An approval request as it is stored. Its `rawInput` is stored beside it, and only if it differs from `input`. */
export type ShownCall = Omit<ApprovalRequest, 'rawInput'>;

/** Something that happened in an Exchange and must outlive a restart. A store's log is these, in order. */
export type Fact =
  | { type: 'history_imported'; messages: Message[]; contextTokens: number }
  | { type: 'thinking_dropped' }
  | ({ type: 'exchanges_replaced'; exchangeIds: string[]; contextTokens: number } & TailEdit)
  | { type: 'forked'; isGuarded: boolean }
  | { type: 'tools_retired'; names: string[] }
  | {
      type: 'exchange_started';
      exchangeId: string;
      kind: ExchangeKind;
      content: Prompt;
      maxTurns: number;
      at: number;
      container?: string;
    }
  | { type: 'steering_accepted'; content: Prompt; id?: string }
  | { type: 'input_delivered'; quoted?: true }
  | { type: 'notified'; id: string; content: Prompt }
  | { type: 'nudged'; reason: NudgeReason; text: string }
  | { type: 'briefed'; brief: Brief }
  | { type: 'llm_call_ended'; call: LlmCallRecord; reply?: KeptReply; failure?: Failure; callIds?: string[] }
  | { type: 'retry_planned'; fallbacks: number; model: string; delayMs: number; at: number }
  | { type: 'compaction_ended'; summary: Block[]; replaced: number }
  | {
      type: 'approval_requested';
      index: number;
      request: ShownCall;
      rawInput?: unknown;
      rewritten?: unknown;
      nested?: true;
    }
  | { type: 'approval_decided'; decision: Decision }
  | { type: 'tool_started'; index: number }
  | { type: 'tool_parked'; index: number }
  | { type: 'result_requested'; index: number; request: ResultRequest; nested?: true }
  | { type: 'result_judged'; toolCallId: string; verdict: ResultVerdict; problem?: string; id?: string }
  | ({ type: 'tool_ended'; index: number } & KeptResult)
  | {
      type: 'workflow_changed';
      event: WorkflowEvent;
      patch: Patch;
      /** The position of the call that starts with this transition. */
      index?: number;
      /** The event is the host's, which may have given it an id. */
      isHosts?: true;
      id?: string;
      /** It came between two Exchanges. */
      isIdle?: true;
    }
  | { type: 'workflow_event_queued'; event: WorkflowEvent; id?: string }
  | { type: 'workflow_event_refused'; id?: string; problem?: string }
  | { type: 'tool_turn_ended' }
  | { type: 'answer_reviewed'; objection?: { reason: 'invalid_output' | 'feedback'; text: string } }
  | { type: 'progress_checked'; stop: boolean }
  | { type: 'limit_reached'; limit: Limit }
  | ({ type: 'history_mended' } & TailEdit)
  | Mend
  | { type: 'abort_requested' }
  | { type: 'fault_raised'; error: ErrorInfo }
  | { type: 'exchange_suspended' }
  | { type: 'exchange_resumed' }
  | { type: 'exchange_ended'; stopReason: Exclude<StopReason, 'suspended'>; error?: ErrorInfo };
