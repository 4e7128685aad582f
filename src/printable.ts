/** What a terminal obeys: control characters other than tab and newline, and those that reorder text. */
const CONTROLS = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const UNSEEN = /[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Text that a terminal can only show. It goes character by character, so a sequence split over two deltas is safe. */
export function printable(text: string): string {
  return text.replaceAll('\r', '').replace(CONTROLS, spell);
}

/** JSON text in which every character can be seen, for a person who must judge it. */
export function spelledOut(json: string): string {
  return printable(json).replace(UNSEEN, spell);
}

/** The start of a text, on one line. */
export function excerpt(text: string, length = 100): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return line.length > length ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}

function spell(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
