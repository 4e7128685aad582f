import type { Block } from '../history/message.ts';
import type { KeptReply } from '../ledger/fact.ts';
import type { ErrorInfo, LlmCallPurpose, LlmCallRecord } from '../ledger/result.ts';
import type { Complaint } from '../mend/complaint.ts';

export interface LlmCallInput {
  llmCallId: string;
  model: string;
  purpose: LlmCallPurpose;
  /** How many messages of the history to send. */
  messageCount: number;
}

export interface Failure {
  /** `resend` needs no wait: the next request will differ, as after a lost thread or an expired token. */
  kind: 'transient' | 'stall' | 'resend' | 'overflow' | 'fatal';
  error: ErrorInfo;
  retryAfterMs?: number;
  /** What the error says is wrong with the history, if anything. */
  complaint?: Complaint;
}

/** All that one attempt produced, whichever way it ended. */
export interface LlmCallReport extends Omit<KeptReply, 'kind' | 'content'> {
  call: LlmCallRecord;
  /** The finished blocks, and any unfinished text. */
  blocks: Block[];
  failure?: Failure;
  /** The clock and a random fraction, read by the effect so that the charts stay pure. */
  endedAt: number;
  jitter: number;
}
