import type { Failure } from '../api/report.ts';
import type { ExchangeKind } from '../history/input.ts';
import type { Message, Prompt, ToolResult, ToolUse } from '../history/message.ts';
import type { Brief, KeptReply, NudgeReason, ShownCall } from './fact.ts';
import type {
  ApprovalRequest,
  Decision,
  ErrorInfo,
  Limit,
  LlmCallRecord,
  ResultRequest,
  StopReason,
} from './result.ts';
import { noStreak, type Streak } from './streak.ts';
import type { OpenState } from './tool-outcome.ts';
import { NO_USAGE, type Usage } from './usage.ts';
import type { WorkflowEvent, WorkflowState } from './workflow.ts';

/** The last thing that happened, from which a resumed Exchange finds its place in the chart. */
type Phase =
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
  request: ShownCall;
  /** The input as the model wrote it, where that differs from what the approver sees. */
  rawInput?: unknown;
  /** What `beforeToolCall` made of it, if anything. It is parsed again after a restart. */
  rewritten?: unknown;
  decision?: Decision;
}

/** A call that waits for its result from outside. */
export interface AwaitedResult extends Pick<Approval, 'index' | 'nested'> {
  request: ResultRequest;
}

/** The tool calls of the latest reply. `states` runs parallel to `calls`. */
export interface Round {
  calls: ToolUse[];
  states: (OpenState | ToolResult)[];
  /** Why the input that the model wrote for a call, by its id, could not be used. */
  badInputs?: Record<string, string>;
  approvals: Approval[];
  awaited: AwaitedResult[];
  /** The tools that `beforeLlmCall` had on offer for the reply, if it named any. */
  offer?: string[];
  /** What results carry for the host, by the position of each one's call. */
  data?: [index: number, data: unknown][];
  /** The governed call that has started, and has yet to send the workflow its outcome. */
  inFlight?: { index: number; input: unknown };
  /** What the last such call returned. Its `.done` event is stored without that, since its result has it. */
  returned?: { output?: unknown; data?: unknown };
  /** `stopWhen` said to stop while a sub-agent ran. */
  isLast?: true;
  /** Only after a restore from a snapshot: the sub-agents that were waiting, by the position of each one's call. */
  savedSubAgents?: Record<number, Ledger>;
}

/** The attempts at the next generation. */
export interface Attempt {
  /** How many models have been given up on in this Exchange. */
  fallbacks: number;
  number: number;
  stalls: number;
  /** The error codes that have had their one immediate resend. */
  resent: string[];
  /** How the last attempt failed, until another is planned. */
  failure: Failure | null;
  /** The wait before the attempt that is planned, and the time of day at which it ends. */
  backoff: { delayMs: number; until: number } | null;
}

/** How many nudges, pauses and compactions there have been, since each has a limit. */
type Repeats = Record<NudgeReason | 'pause' | 'compaction', number>;

/** The mends that the API has not yet accepted with a reply, and what it takes to undo them. */
export interface Trial {
  mends: number;
  /** How things stood before the first of them. */
  messages: Message[];
  container: string | null;
  refusesSystem: boolean;
}

/** Everything durable about an Exchange: the fold of its facts. */
export interface Ledger {
  exchangeId: string;
  kind: ExchangeKind;
  startedAt: number;
  /** 0 means no limit. */
  maxTurns: number;
  messages: Message[];
  /** The id of every tool call in the conversation, those of sub-agents and those that were summarised included. */
  callIds: string[];
  /** Input that was accepted and has not entered the history yet. */
  inbox: { source: 'prompt' | 'steering'; content: Prompt }[];
  /** The ids that hosts gave to accepted steering, so that a repeat adds nothing. */
  steeringIds: string[];
  /** How many user and system turns there have been. */
  inputs: number;
  phase: Phase;
  /** Kept until the generation that it is for has its reply. */
  brief: Brief | null;
  /** A model of this conversation has refused a system message. */
  refusesSystem: boolean;
  /** The conversation is a fork that was cut before a side effect, so each call that could repeat it needs approval. */
  isGuarded: boolean;
  workflow: WorkflowState | null;
  /** The host's events that wait for the governed call in flight. */
  waitingEvents: { event: WorkflowEvent; id?: string }[];
  /** The ids of the host's events, so that a repeat does nothing. */
  eventIds: string[];
  /** The `data` of the last tool turn. */
  lastData: Round['data'] | null;
  attempt: Attempt;
  round: Round;
  text: string;
  /** Whether the next reply's text carries on from `text`. */
  isContinued: boolean;
  /** The API found the request itself too long, as opposed to running out of room in the reply. */
  isTooLong: boolean;
  turns: number;
  toolRounds: number;
  toolCalls: number;
  llmCalls: LlmCallRecord[];
  usage: Usage;
  contextTokens: number;
  repeats: Repeats;
  streak: Streak;
  aborted: boolean;
  /** What host code threw, or how the store failed. */
  fault: ErrorInfo | null;
  container: string | null;
  trial: Trial | null;
  stopDetails: Record<string, unknown> | null;
  objection: { reason: NudgeReason; text: string } | null;
  limit: Limit | null;
  stopReason: StopReason | null;
  error: ErrorInfo | null;
}

export function noRound(): Round {
  return { calls: [], states: [], approvals: [], awaited: [] };
}

export function withData(round: Round, index: number, data: unknown): Round {
  return { ...round, data: (round.data ?? []).concat([[index, data]]) };
}

export function firstAttempt(fallbacks: number): Attempt {
  return { fallbacks, number: 1, stalls: 0, resent: [], failure: null, backoff: null };
}

/** Always a new one, since hosts can reach a ledger through a snapshot and two conversations must share nothing. */
export function emptyLedger(): Ledger {
  return {
    exchangeId: '',
    kind: 'user',
    startedAt: 0,
    maxTurns: 0,
    messages: [],
    callIds: [],
    inbox: [],
    steeringIds: [],
    inputs: 0,
    phase: 'opened',
    brief: null,
    refusesSystem: false,
    isGuarded: false,
    workflow: null,
    waitingEvents: [],
    eventIds: [],
    lastData: null,
    attempt: firstAttempt(0),
    round: noRound(),
    text: '',
    isContinued: false,
    isTooLong: false,
    turns: 0,
    toolRounds: 0,
    toolCalls: 0,
    llmCalls: [],
    usage: NO_USAGE,
    contextTokens: 0,
    repeats: { pause: 0, compaction: 0, cut: 0, empty: 0, invalid_output: 0, feedback: 0, warning: 0, wrap_up: 0 },
    streak: noStreak(),
    aborted: false,
    fault: null,
    container: null,
    trial: null,
    stopDetails: null,
    objection: null,
    limit: null,
    stopReason: null,
    error: null,
  };
}

/** An abort or a fault stops everything at once. */
export function isHalting({ aborted, fault }: Ledger): boolean {
  return aborted || fault !== null;
}

export function requestOf({ request, rawInput }: Pick<Approval, 'request' | 'rawInput'>): ApprovalRequest {
  return { ...request, rawInput: rawInput ?? request.input };
}

export function isPending({ decision }: Approval): boolean {
  return decision === undefined;
}

export function pendingApprovals({ round }: Ledger): ApprovalRequest[] {
  return round.approvals.filter(isPending).map(requestOf);
}

export function pendingApproval({ round }: Ledger, toolCallId: string): Approval | undefined {
  return round.approvals.find((approval) => isPending(approval) && approval.request.toolCallId === toolCallId);
}

export function pendingResults({ round }: Ledger): ResultRequest[] {
  return round.awaited.map(({ request }) => request);
}

export function awaitedResult({ round }: Ledger, toolCallId: string): AwaitedResult | undefined {
  return round.awaited.find(({ request }) => request.toolCallId === toolCallId);
}
