import { isObject } from '../../json/is-object.ts';
import { quote } from '../quote.ts';
import { REDACTED } from './secrets.ts';

/** A place where a request is not what was recorded. */
export interface Difference {
  path: string;
  recorded: unknown;
  sent: unknown;
}

/** How much of two strings is shown before the first character that differs. */
const LEAD = 40;

/** Where two JSON values differ, whatever the order of their keys. */
export function* differences(recorded: unknown, sent: unknown, path = ''): Generator<Difference> {
  if (Array.isArray(recorded) && Array.isArray(sent)) {
    for (let index = 0; index < Math.max(recorded.length, sent.length); index++) {
      yield* differences(recorded[index], sent[index], `${path}[${index}]`);
    }
  } else if (isObject(recorded) && isObject(sent)) {
    for (const key of new Set([...Object.keys(recorded), ...Object.keys(sent)])) {
      yield* differences(recorded[key], sent[key], /^\w+$/.test(key) ? `${path}.${key}` : `${path}[${quote(key)}]`);
    }
  } else if (typeof recorded === 'string' && typeof sent === 'string' ? !fits(recorded, sent) : recorded !== sent) {
    yield { path: path.replace(/^\./, ''), recorded, sent };
  }
}

export function describeDifference({ path, recorded, sent }: Difference): string {
  let same = 0;
  if (typeof recorded === 'string' && typeof sent === 'string') {
    while (same < recorded.length && recorded[same] === sent[same]) same++;
  }
  const show = (value: unknown): string => {
    if (value === undefined) return 'nothing';
    return same > LEAD ? `…${quote((value as string).slice(same - LEAD))}` : quote(value);
  };
  return `  ${path}\n    - recorded: ${show(recorded)}\n    + sent:     ${show(sent)}`;
}

/** A test has other secrets than the recording had, so any text fits where one was removed. */
function fits(recorded: string, sent: string): boolean {
  const [head = '', ...rest] = recorded.split(REDACTED);
  const tail = rest.pop();
  if (tail === undefined) return recorded === sent;
  let at = head.length;
  for (const part of rest) {
    const found = sent.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return sent.startsWith(head) && sent.slice(at).endsWith(tail);
}
