import { type Keys, REDACTED } from './keys.ts';

/** With no word boundary, since in JSON or a URL a key can follow `\n` or `%20`. */
const API_KEY = /sk-ant-[\w-]{12,}/g;
/** As in `postgres://ada:…@host`. */
const URL_PASSWORD = /(:\/\/[^\s:/@"']{0,100}:)[\w%.~!*+=:^#-]{1,200}@/g;
/** The end of a piece that the next one may make into either of those. */
const UNFINISHED = /(s(k(-(a(n(t(-[\w-]{0,500})?)?)?)?)?)?|:(\/(\/[^\s/@"']{0,301})?)?)$/;

/** How the name of a secret field ends. A page token is no secret, so it is kept. */
const NAME =
  'authorization[\\w-]{0,20}|(?:api|secret|private|access)[-_]?key|(?<!(?:page|next)[-_]?)token|secret|passw(?:or)?d|passphrase|_pass|_pwd|cookie';
const SECRET_NAME = new RegExp(`(?:${NAME})$`, 'i');
/** JSON inside a JSON string has backslashes before its quotes. */
const FIELD = new RegExp(`(?:${NAME})(\\\\{0,15}["']|)( {0,8}[:=] {0,8}|[ >])|PRIVATE KEY-----`, 'gi');
const PEM_BODY = /(?:[\w+/=\\\r]|\n *)+/y;
const COOKIES = /[^\s"'`&;$(){}<>|\\]+(?:; [\w.-]+=[^\s"'`&;$(){}<>|\\]*)*/y;
/** What stands before the name of a command's option, and of an XML element. */
const OPENERS: Record<string, RegExp> = { ' ': /(?:^|\s)--[\w-]*$/, '>': /<[\w:-]*$/ };
const QUOTE = /\\{0,15}["']/y;
const NUMBER = /-?\d[\d.eE+-]*/y;
/** It stops at whatever a shell would run, which an approver has to see. */
const WORD = /(?!(?:string|number|boolean|true|false|null)\b|=)(?:Bearer |Basic )?[^\s"'`&;,$(){}<>|\\]+/y;
/** What stands before the name of a setting: the start of a line, in text or in a JSON string, or of a quoted header. */
const LINE_START = /(?:^|[\n"']|\\n)[ \t-]*[\w.-]*$/;
/** More than the name of a field and what stands between that and its value. */
const LOOKBACK = 80;

export function isSecretName(name: unknown): boolean {
  return typeof name === 'string' && SECRET_NAME.test(name.slice(-LOOKBACK));
}

/** Text without API keys, and without the values of secret fields in any JSON, YAML, XML, address, command or `.env` inside it. */
export function withoutSecrets(text: string): string {
  return masked(text, secretsIn(text), 0);
}

/** Does the same for a text that comes in pieces, which may part a name from its value or split a key. */
export class SecretFilter {
  /** The end of what has been given out, as it came. */
  #past = '';
  #held = '';
  readonly #keys: Keys;

  constructor(keys: Keys) {
    this.#keys = keys;
  }

  /** Gives as much as is safe to show. With `isLast`, that is all the rest. */
  add(piece: string, isLast = false): string {
    const fresh = this.#keys.hide(this.#held + piece);
    const end = isLast
      ? fresh.length
      : Math.min(UNFINISHED.exec(fresh)?.index ?? fresh.length, this.#keys.safeLength(fresh));
    const text = this.#past + fresh.slice(0, end);
    const secrets = secretsIn(text);
    const shown = masked(text, secrets, this.#past.length);
    const open = secrets.find((secret) => secret.end > text.length - LOOKBACK);
    this.#past = text.slice(Math.max(0, Math.min(text.length, open?.start ?? text.length) - LOOKBACK));
    this.#held = fresh.slice(end);
    return shown;
  }
}

interface Secret {
  start: number;
  end: number;
  mask: string;
}

function masked(text: string, secrets: Secret[], from: number): string {
  let [shown, at] = ['', from];
  for (const { start, end, mask } of secrets) {
    if (start >= at) shown += text.slice(at, start) + mask;
    at = Math.max(at, end);
  }
  return (shown + text.slice(at)).replaceAll(API_KEY, REDACTED).replaceAll(URL_PASSWORD, `$1${REDACTED}@`);
}

function secretsIn(text: string): Secret[] {
  const secrets: Secret[] = [];
  FIELD.lastIndex = 0;
  for (let field = FIELD.exec(text); field; field = FIELD.exec(text)) {
    const secret = valueAfter(field, text);
    if (!secret || secret.end <= secret.start) continue;
    secrets.push(secret);
    FIELD.lastIndex = secret.end;
  }
  return secrets;
}

function valueAfter(
  { 0: field, 1: nameQuote, 2: sign = '', index }: RegExpExecArray,
  text: string,
): Secret | undefined {
  const start = index + field.length;
  if (!sign) return { start, end: start + matchAt(PEM_BODY, text, start).length, mask: REDACTED };
  const before = text.slice(Math.max(0, index - LOOKBACK), index);
  const opener = OPENERS[sign];
  if (opener && (nameQuote || text[start] === '-' || !opener.test(before))) return undefined;
  const quote = matchAt(QUOTE, text, start);
  if (quote) return { start: start + quote.length, end: closingOf(quote, text, start), mask: REDACTED };
  if (nameQuote) {
    const isNested = text[start] === '{' || text[start] === '[';
    const end = isNested ? endOfNested(nameQuote, text, start) : start + matchAt(NUMBER, text, start).length;
    return { start, end, mask: nameQuote + REDACTED + nameQuote };
  }
  const end = start + matchAt(/^cookie/i.test(field) ? COOKIES : WORD, text, start).length;
  // Anywhere else, or before a bracket, it is prose or code.
  const isSetting = opener || sign === '=' || (sign.endsWith(' ') && text[end] !== '(' && LINE_START.test(before));
  return isSetting ? { start, end, mask: REDACTED } : undefined;
}

/** Where the string that opens at `start` closes, or else where its line ends. */
function closingOf(quote: string, text: string, start: number): number {
  let slashes = 0;
  for (let at = start + quote.length; at < text.length; at++) {
    const character = text[at];
    if (character === '\n') return at;
    // Each level of escaping doubles the backslashes inside the string.
    if (character === quote.at(-1) && slashes % (2 * quote.length) === quote.length - 1) return at - quote.length + 1;
    slashes = character === '\\' ? slashes + 1 : 0;
  }
  return text.length - slashes;
}

function endOfNested(quote: string, text: string, start: number): number {
  for (let at = start, depth = 0; at < text.length; at++) {
    if (text.startsWith(quote, at)) at = closingOf(quote, text, at) + quote.length - 1;
    else if (text[at] === '{' || text[at] === '[') depth++;
    else if ((text[at] === '}' || text[at] === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? '';
}
