// Prompts and decisions wait in the store until their Exchange has them, since a Temporal payload stops at 2 MiB.
import type { Decision, ExchangeKind, Prompt, Store } from '../index.ts';

export interface StagedInput {
  prompt: Prompt;
  kind?: ExchangeKind;
}

/** `store.list()` leaves out the ids that begin with `.turnchart/`. */
const idOf = (key: string): string => `.turnchart/staged/${key}`;

/** Stores `content` as a log of one record, and gives its key. */
export async function stage(store: Store, content: StagedInput | Decision): Promise<string> {
  const key = crypto.randomUUID();
  await store.append(idOf(key), 0, [{ v: 1, type: 'staged', status: 'idle', content }]);
  return key;
}

export async function readStaged<Content extends StagedInput | Decision>(
  store: Store,
  key: string,
): Promise<Content | undefined> {
  const [record] = await store.load(idOf(key));
  return record?.content as Content | undefined;
}

export async function discardStaged(store: Store, keys: readonly string[]): Promise<void> {
  for (const key of keys) await store.delete(idOf(key));
}
