// What processes leave in a conversation's inbox. A message may be handled more than once, so each is idempotent.
import type { Prompt } from '../../history/message.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import type { Decision, ProvidedResult } from '../../ledger/result.ts';
import type { WorkflowEvent } from '../../ledger/workflow.ts';
import { newId } from '../../new-id.ts';
import type { Entry } from '../log/record.ts';

/** What a host asks of an Exchange. With no `exchangeId`, it is for whichever is current. */
export type Command = { exchangeId?: string } & (
  | { type: 'abort' }
  | { type: 'steer'; prompt: Prompt; id: string }
  | { type: 'decide'; decision: Decision }
  | { type: 'result'; result: ProvidedResult; id: string; at: number }
  | { type: 'workflow'; event: WorkflowEvent; id: string }
);

/** Its id is its key in the inbox, where it stays until the log says whether it was taken. */
export function resultCommand(result: ProvidedResult): Command {
  return { type: 'result', result, id: keyOf('result', newId()), at: Date.now() };
}

/** The result of a call, from a process that could no longer write it to the log. */
export interface LateResult {
  type: 'late_result';
  /** The length of the log at a time when the call had started, and had no answer. */
  at: number;
  /** Its `tool_ended`, inside a `sub_agent` entry for each level of delegation. */
  entry: Entry;
}

/** More of the replies that are streaming. */
export interface Draft {
  type: 'draft';
  /** The length of the log when its writer claimed it, which tells a deposed owner's drafts from the new one's. */
  since: number;
  replies: {
    start: Extract<ExchangeEvent, { type: 'llm_call_start' }>;
    /** Each is an offset, and the text from there on. */
    thinking_delta: [number, string];
    text_delta: [number, string];
  }[];
}

/** Stays in the inbox for as long as someone follows, and makes the owner post drafts. */
export interface FollowMark {
  type: 'follow';
  exchangeId: string;
}

export type MessageBody = Command | LateResult | Draft | FollowMark;

export type Message = MessageBody & { key: string };

/** A key begins with its message's type, so that a reader fetches only what concerns it. */
export function keyOf(type: MessageBody['type'] | 'send', name: string | number): string {
  return `${type}:${name}`;
}

export function typeIn(key: string): string {
  return key.slice(0, key.indexOf(':'));
}
