import type { ExchangeKind } from '../history/input.ts';
import type { Message, Prompt, ToolResult, ToolUse } from '../history/message.ts';
import type { KeptReply, NudgeReason } from './fact.ts';
import type { ApprovalRequest, Decision, ErrorInfo, Limit, LlmCallRecord, StopReason } from './result.ts';
import { NO_STREAK, type Streak } from './streak.ts';
import { NO_USAGE, type Usage } from './usage.ts';

/** The last thing that happened, from which the chart decides the next. */
export type Phase =
  | 'opened'
  | 'input'
  | Exclude<KeptReply['kind'], 'partial'>
  | 'accepted'
  | 'objected'
  | 'results'
  | 'checked'
  | 'satisfied';

export interface Approval {
  /** The position of the call in its turn. */
  index: number;
  /** The request is a sub-agent's, and `index` is the call that runs the sub-agent. */
  nested?: true;
  request: ApprovalRequest;
  /** The input before the schema parsed it, where that differs from what the approver sees. */
  rawInput?: unknown;
  decision?: Decision;
}

/** The tool calls of the latest reply. `states` runs parallel to `calls`. */
export interface Round {
  calls: ToolUse[];
  states: ('open' | 'started' | ToolResult)[];
  badInputs?: Record<string, string>;
  approvals: Approval[];
}

/** How often each bounded repeat has been used. */
export type Repeats = Record<NudgeReason | 'pause' | 'compaction', number>;

/** The mends that no reply has proved yet, and what it takes to undo them. */
export interface Trial {
  mends: number;
  /** The history and the container before the first of them. */
  messages: Message[];
  container: string | null;
}

/** Everything durable about an Exchange: the fold of its facts. */
export interface Ledger {
  exchangeId: string;
  kind: ExchangeKind;
  startedAt: number;
  /** 0 means no limit. */
  maxTurns: number;
  messages: Message[];
  /** Input that was accepted and has not entered the history yet. */
  inbox: { source: 'prompt' | 'steering'; content: Prompt }[];
  /** The ids that hosts gave to accepted steering, so that a repeat adds nothing. */
  steeringIds: string[];
  /** How many user and system turns there have been. */
  inputs: number;
  phase: Phase;
  round: Round;
  text: string;
  /** Whether the next reply's text carries on from `text`. */
  isContinued: boolean;
  turns: number;
  toolRounds: number;
  toolCalls: number;
  llmCalls: LlmCallRecord[];
  usage: Usage;
  contextTokens: number;
  repeats: Repeats;
  streak: Streak;
  aborted: boolean;
  container: string | null;
  trial: Trial | null;
  stopDetails: Record<string, unknown> | null;
  objection: { reason: NudgeReason; text: string } | null;
  limit: Limit | null;
  stopReason: StopReason | null;
  error: ErrorInfo | null;
}

export const NO_ROUND: Round = { calls: [], states: [], approvals: [] };

export const EMPTY_LEDGER: Ledger = {
  exchangeId: '',
  kind: 'user',
  startedAt: 0,
  maxTurns: 0,
  messages: [],
  inbox: [],
  steeringIds: [],
  inputs: 0,
  phase: 'opened',
  round: NO_ROUND,
  text: '',
  isContinued: false,
  turns: 0,
  toolRounds: 0,
  toolCalls: 0,
  llmCalls: [],
  usage: NO_USAGE,
  contextTokens: 0,
  repeats: { pause: 0, compaction: 0, cut: 0, empty: 0, invalid_output: 0, feedback: 0, warning: 0, wrap_up: 0 },
  streak: NO_STREAK,
  aborted: false,
  container: null,
  trial: null,
  stopDetails: null,
  objection: null,
  limit: null,
  stopReason: null,
  error: null,
};

/** The id of the next user or system turn, the same live and when loaded from a store. */
export function nextInputId({ exchangeId, inputs }: Ledger): string {
  return `${exchangeId}.input${inputs + 1}`;
}

export function pendingApprovals({ round }: Ledger): ApprovalRequest[] {
  return round.approvals.flatMap(({ request, decision }) => (decision ? [] : [request]));
}

export function pendingApproval({ round }: Ledger, toolCallId: string): Approval | undefined {
  return round.approvals.find(({ request, decision }) => !decision && request.toolCallId === toolCallId);
}
