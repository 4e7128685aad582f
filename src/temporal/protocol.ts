// What the client, the Temporal workflow and the activities say to each other. It is all ids: content waits in the inbox.
import type { ErrorInfo, StopReason } from '../index.ts';

export const WORKFLOW_TYPE = 'turnchartConversation';
export const ORDER_SIGNAL = 'order';
export const STATUS_QUERY = 'status';

/** A prompt, which waits under `key`. `id` becomes the id of its Exchange, or of its steering. */
export interface InputOrder {
  type: 'send' | 'steer';
  id: string;
  key: string;
  /** Set by an abort that came while this was the current input. */
  isAborted?: boolean;
}

/** A decision, or a call's result from outside, which waits under `key`. */
interface DecisionOrder {
  type: 'decide';
  key: string;
}

/** An event for the agent's workflow, which waits under `key`. */
export interface EventOrder {
  type: 'event';
  key: string;
}

export type Order = InputOrder | DecisionOrder | EventOrder | { type: 'abort' };

/** What the current Exchange is to do. */
export interface Orders {
  conversationId: string;
  /** The input that it begins with, unless the conversation has an unfinished Exchange. */
  input: InputOrder | undefined;
  steering: InputOrder[];
  decisions: DecisionOrder[];
  abort: boolean;
}

/** Where an activity left the conversation. */
export interface Report {
  /** The calls that await a decision. With none, and no result awaited, the conversation is idle. */
  awaiting: string[];
  awaitsResult?: boolean;
  /** The time left until the first deadline for a result. It is a span, since the worker's clock is not Temporal's. */
  waitMs?: number;
  /** The keys of the input that is now in the history, or that was refused. */
  spent: string[];
  last: WorkflowStatus['last'];
}

/** Where a conversation's Temporal workflow stands. */
export interface WorkflowStatus {
  state: 'idle' | 'running' | 'awaiting_approval' | 'awaiting_result';
  /** The ids of the input and steering that the Temporal workflow is not done with, oldest first. */
  inputs: string[];
  /** The ids of the tool calls that await a decision. */
  awaiting: string[];
  /** The latest Exchange that ended, if this Temporal workflow has looked. `refusal` says why one could not begin. */
  last: { exchangeId: string; stopReason: StopReason; refusal?: ErrorInfo } | null;
}

/** What a Temporal workflow begins with. All but the first two fields are what it carries when it continues as new. */
export interface ConversationState {
  conversationId: string;
  heartbeatTimeoutMs: number;
  inputs?: InputOrder[];
  decisions?: DecisionOrder[];
  events?: EventOrder[];
  awaiting?: string[];
  awaitsResult?: boolean;
  /** When the Exchange that waits is to be resumed, even if nothing comes for it. */
  wakeAt?: number | null;
  /** An abort came with no current input, so it is for an Exchange that began outside this Temporal workflow, if any. */
  abortsOther?: boolean;
  last?: WorkflowStatus['last'];
}

/** What `createActivities` gives, to register in a worker. */
export interface ConversationActivities {
  /** Starts or resumes one Exchange, and runs it until it ends or only waits. */
  turnchartAdvance(orders: Orders): Promise<Report>;
  /** Gives an event to the agent's workflow. False if it must wait, since `hasInput` and the conversation has not begun. */
  turnchartSendEvent(key: string, conversationId: string, hasInput: boolean): Promise<boolean>;
  /** Aborts the Exchange that `turnchartAdvance` is running. */
  turnchartInterrupt(orders: Orders): Promise<void>;
  /** Removes content from the inbox once it has been used. */
  turnchartDiscard(keys: string[], conversationId: string): Promise<void>;
}
