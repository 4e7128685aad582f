// Prompts, decisions, results and events wait in the conversation's inbox, since a Temporal payload stops at 2 MiB.
import type { Decision, ExchangeKind, Prompt, Store } from '../index.ts';
import type { Connection } from '../store/connection/connection.ts';
import { HIDDEN } from '../store/driver/arguments.ts';
import { keyOf } from '../store/inbox/messages.ts';
import type { InputOrder } from './protocol.ts';

export interface Input {
  prompt: Prompt;
  kind?: ExchangeKind;
  workflowInput?: unknown;
}

/** Release 0.1 kept each in a log of its own, under a key with no type. Its Temporal workflows may still hold such keys. */
const isStaged = (key: string): boolean => !key.includes(':');
const stagedId = (key: string): string => `${HIDDEN}staged/${key}`;

/** Gives the input's key. An Exchange that is running takes steering from the inbox by itself, and leaves the rest. */
export async function postInput(
  { store, id: conversationId }: Connection,
  { type, id }: Omit<InputOrder, 'key'>,
  input: Input,
): Promise<string> {
  const key = keyOf(type, crypto.randomUUID());
  await store.post(conversationId, { key, type, id, ...input });
  return key;
}

export async function readInput(store: Store, conversationId: string, key: string): Promise<Input | undefined> {
  const found = isStaged(key) ? await readStaged(store, key) : (await store.read(conversationId, [key]))[0];
  return found as Input | undefined;
}

/** Any other decision is in the inbox, where the Exchange finds it. */
export async function readStagedDecision(store: Store, key: string): Promise<Decision | undefined> {
  return isStaged(key) ? ((await readStaged(store, key)) as Decision | undefined) : undefined;
}

export async function discardContent(store: Store, conversationId: string, keys: readonly string[]): Promise<void> {
  for (const key of keys.filter(isStaged)) await store.delete(stagedId(key));
  await store.discard(conversationId, keys);
}

async function readStaged(store: Store, key: string): Promise<unknown> {
  return (await store.load(stagedId(key)))[0]?.content;
}
