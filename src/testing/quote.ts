import { stringify } from '../json/text.ts';
import { spelledOut } from '../printable.ts';

const MAX_LENGTH = 120;

/** A value as one short line of JSON, for a report. */
export function quote(value: unknown): string {
  const json = String(stringify(value));
  return spelledOut(json.length > MAX_LENGTH ? `${json.slice(0, MAX_LENGTH).toWellFormed()}…` : json);
}
