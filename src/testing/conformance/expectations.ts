import { type ConversationStatus, type Store, StoreConflictError, type StoredRecord } from '../../store/store.ts';

/** Checks by name. Each is given an empty store. */
export type Rules = Record<string, (store: Store) => Promise<void>>;

export const record = (text: unknown, status: ConversationStatus = 'running'): StoredRecord => ({
  v: 1,
  type: 'conformance',
  status,
  text,
});
export const [first, second, third] = [record('first'), record('second'), record('third')];

/** Compares as JSON text, because key order is part of what a prompt cache matches. */
export function expectSame(what: string, actual: unknown, expected: unknown): void {
  const [got, wanted] = [String(JSON.stringify(actual)), JSON.stringify(expected)];
  if (got === wanted) return;
  let index = 0;
  while (got[index] === wanted[index]) index++;
  const excerpt = (text: string): string =>
    `${index > 100 ? '…' : ''}${text.slice(Math.max(0, index - 100), index + 100)}`;
  throw new Error(`Wrong ${what}.\nExpected: ${excerpt(wanted)}\nReceived: ${excerpt(got)}`);
}

export async function expectLog(store: Store, id: string, expected: StoredRecord[]): Promise<void> {
  expectSame(`records from load(${JSON.stringify(id)})`, await store.load(id), expected);
}

export async function expectListed(store: Store, filter: Parameters<Store['list']>[0], ids: string[]): Promise<void> {
  const listed = (await store.list(filter)).map(({ id }) => id);
  expectSame(`ids from list(${JSON.stringify(filter) ?? ''})`, listed, ids);
}

/** Whether an append went in. It can lose only with a `StoreConflictError`. */
export async function wins(append: Promise<void>): Promise<boolean> {
  try {
    await append;
    return true;
  } catch (cause) {
    if (cause instanceof StoreConflictError) return false;
    throw new Error(`append must resolve or reject with a StoreConflictError, and it gave: ${cause}`, { cause });
  }
}

export async function expectConflict(store: Store, id: string, length: number, records: StoredRecord[]): Promise<void> {
  if (await wins(store.append(id, length, records))) {
    throw new Error(`append of ${records.length} records accepted the wrong expectedLength ${length}.`);
  }
}

export function succeeds(promise: Promise<unknown>): Promise<boolean> {
  return promise.then(
    () => true,
    () => false,
  );
}

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
