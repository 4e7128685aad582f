// A host's event on its way to the agent's workflow. Only a worker has the machine, so a worker sends it.

import { type Agent, ConversationError, type ConversationErrorCode, type Store } from '../index.ts';
import type { Connection } from '../store/connection/connection.ts';
import { hasEvent, type SentEvent } from '../store/inbox/send-event.ts';
import { messageOf } from '../thrown.ts';
import { isInGovernedCall } from '../workflow/call-scope.ts';

/** Why `agent.sendEvent` threw. A `TypeError` has no code. */
interface Failure {
  code?: ConversationErrorCode;
  message: string;
}

/** Another attempt would fail in the same way. */
const FINAL_CODES: unknown[] = ['workflow_error', 'unknown_conversation'] satisfies ConversationErrorCode[];

const failureKey = (key: string): string => `failure:${key}`;

/** Gives the event's key, which is of a type that no Exchange reads. */
export async function postEvent({ store, id }: Connection, sent: SentEvent): Promise<string> {
  const key = `event:${crypto.randomUUID()}`;
  await store.post(id, { key, ...sent });
  return key;
}

/** The worker's side. The event's `id` makes another attempt harmless. */
export async function deliverEvent(
  agent: Agent,
  store: Store,
  conversationId: string,
  key: string,
  hasInput: boolean,
): Promise<boolean> {
  const [sent] = (await store.read(conversationId, [key])) as unknown as SentEvent[];
  try {
    if (sent) await agent.sendEvent(conversationId, sent.event, { id: sent.id });
  } catch (error) {
    const { code } = error as Failure;
    if (code === 'unknown_conversation' && hasInput) return false;
    if (!(error instanceof TypeError) && !FINAL_CODES.includes(code)) throw error;
    await store.post(conversationId, { key: failureKey(key), code, message: messageOf(error) });
  }
  return true;
}

/** The client's side. Once the event has left the inbox, the log says whether it was taken, or the inbox why it failed. */
export async function wasTaken(
  connection: Connection,
  key: string,
  id: string,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  for (let standing = await connection.standing(); standing.inbox.includes(key); ) {
    signal?.throwIfAborted();
    if (isInGovernedCall() && (await hasEvent(connection, id))) return true;
    standing = await connection.nextStanding();
  }
  const [failure] = (await connection.read([failureKey(key)])) as unknown as Failure[];
  if (!failure) return hasEvent(connection, id);
  await connection.discard([failureKey(key)]);
  throw failure.code ? new ConversationError(failure.code, failure.message) : new TypeError(failure.message);
}
