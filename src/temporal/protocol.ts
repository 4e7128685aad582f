// What the client, the workflow and the activities say to each other. It is all ids: content waits in the inbox.
import type { StopReason } from '../index.ts';

export const WORKFLOW_TYPE = 'turnchartConversation';
export const ORDER_SIGNAL = 'order';
export const STATUS_QUERY = 'status';

/** A prompt, which waits under `key`. `id` becomes the id of its Exchange, or of its steering. */
export interface InputOrder {
  type: 'send' | 'steer';
  id: string;
  key: string;
  /** Set by an abort that came while this was the input in hand. */
  isAborted?: boolean;
}

/** A decision, which waits under `key`. */
export interface DecisionOrder {
  type: 'decide';
  key: string;
}

export type Order = InputOrder | DecisionOrder | { type: 'abort' };

/** What the Exchange in hand is to do. */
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
  /** The calls that await a decision. With none, the conversation is idle. */
  awaiting: string[];
  /** The keys of the input that is now in the history. */
  spent: string[];
  last: WorkflowStatus['last'];
}

/** Where a conversation's workflow stands. For its content, use `agent.load`. */
export interface WorkflowStatus {
  state: 'idle' | 'running' | 'awaiting_approval';
  /** The ids of the input and steering that the workflow is not done with, oldest first. */
  inputs: string[];
  /** The ids of the tool calls that await a decision. */
  awaiting: string[];
  /** The latest Exchange that ended, if this workflow has looked. */
  last: { exchangeId: string; stopReason: StopReason } | null;
}

/** What a workflow begins with. All but the first two fields are what it carries when it continues as new. */
export interface WorkflowState {
  conversationId: string;
  heartbeatTimeoutMs: number;
  inputs?: InputOrder[];
  decisions?: DecisionOrder[];
  awaiting?: string[];
  /** An abort came with no input in hand, so it is for an Exchange that began outside this workflow, if any. */
  abortsOther?: boolean;
  last?: WorkflowStatus['last'];
}

/** What `createActivities` gives, to register in a worker. */
export interface ConversationActivities {
  /** Starts or resumes one Exchange, and runs it until it ends or awaits a decision. */
  turnchartAdvance(orders: Orders): Promise<Report>;
  /** Aborts the Exchange that `turnchartAdvance` is running. */
  turnchartInterrupt(orders: Orders): Promise<void>;
  /** Removes content that has served. */
  turnchartDiscard(keys: string[], conversationId: string): Promise<void>;
}
