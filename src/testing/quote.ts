import { stringify } from '../history/json.ts';

const MAX_LENGTH = 120;

/** Text that cannot move a terminal's cursor or reorder its line. Line breaks and tabs stay. */
export function inert(text: string): string {
  return text.replaceAll(
    /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** A value as one short line of JSON, for a report. */
export function quote(value: unknown): string {
  const json = String(stringify(value));
  return inert(json.length > MAX_LENGTH ? `${json.slice(0, MAX_LENGTH).toWellFormed()}…` : json);
}
