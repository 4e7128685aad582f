import type { ExchangeEvent } from './ledger/events.ts';
import type { ExchangeResult } from './ledger/result.ts';

// Every value of ours that a host gets passes through here, so that nothing it does to one can reach the library or
// another caller. What it may keep and change is copied. What is large, shown often and only to be read is frozen.

/** A deep copy of plain data. An instance of a class, which only the host's own code can have made, stays as it is. */
export function copied<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copied) as T;
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = copied(copy[key]);
  return copy;
}

/** Freezes JSON data at every depth. What is frozen already is skipped, so a growing history is walked once. */
export function frozen<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  for (const item of Object.values(value)) frozen(item);
  return Object.freeze(value);
}

/** A frozen copy of a list that is shown often. The items that it shares with the `last` such copy are not looked at again. */
export function frozenList<T>(list: readonly T[], last: readonly T[] = []): readonly T[] {
  for (let at = 0; at < list.length; at++) if (list[at] !== last[at]) frozen(list[at]);
  return Object.freeze(list.slice());
}

/** `output` is whatever the host's schema made, and may hold a cycle, so it is not copied. */
export function copiedResult<Result extends ExchangeResult>(result: Result): Result {
  if (result.output === undefined) return copied(result);
  return { ...copied({ ...result, output: undefined }), output: result.output };
}

export function copiedEvent(event: ExchangeEvent): ExchangeEvent {
  if (event.type === 'text_delta') return { ...event };
  return event.type === 'exchange_end' ? { ...event, result: copiedResult(event.result) } : copied(event);
}
