import type { Proposal } from '../../machines/tool-execution.ts';
import { isPlain } from '../json/is-object.ts';
import { copyJson } from '../json/sendable.ts';
import { stringify } from '../json/text.ts';
import { copied } from '../to-host.ts';

// A tool's parsed input, as JSON for those who judge it: an approver, a workflow, or whoever gives its result.

/** A schema may make a value that JSON cannot show, such as a Buffer. The approver then sees what it was made from. */
export function shownAs(value: unknown, source: unknown): unknown {
  if (isJson(value)) return copied(value);
  try {
    const json = stringify(value) ?? 'null';
    if (!isOpaque(value)) return JSON.parse(json);
  } catch {
    // It has a cycle, or holds bytes.
  }
  return copyJson(source);
}

/** The common case, which needs no round trip through text. The depth is bounded, since a value may have a cycle. */
function isJson(value: unknown, depth = 0): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== 'object' || value === null) return typeof value === 'string' || typeof value === 'boolean';
  return depth < 8 && isPlain(value) && Object.values(value).every((part) => isJson(part, depth + 1));
}

/** Whether JSON would show nothing of some part, as of a function, a RegExp or a class with private fields. */
function isOpaque(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'function' || isUnbounded(value);
  if ('toJSON' in value) return false;
  if (value instanceof Map || value instanceof Set || Array.isArray(value)) return [...value.values()].some(isOpaque);
  const parts = Object.values(value);
  return parts.length > 0 ? parts.some(isOpaque) : Object.getPrototypeOf(value) !== Object.prototype;
}

export function isUnbounded(value: unknown, seen = new Set<unknown>()): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  if (typeof value !== 'object' || value === null || seen.has(value) || ArrayBuffer.isView(value)) return false;
  seen.add(value);
  const parts = value instanceof Map || value instanceof Set ? [...value.values()] : Object.values(value);
  return parts.some((part) => isUnbounded(part, seen));
}

export function proposalOf(value: unknown, rewritten: unknown, rawInput: unknown): Proposal {
  const proposal: Proposal = { input: shownAs(value, rewritten) };
  const raw = JSON.stringify(rawInput);
  if (raw !== JSON.stringify(proposal.input)) proposal.rawInput = rawInput;
  if (rewritten !== rawInput && raw !== JSON.stringify(rewritten)) proposal.rewritten = copyJson(rewritten);
  return proposal;
}
