import { isPlain } from '../json/is-object.ts';

const REDACTED = '[redacted]';
const SECRET_NAME = /token|secret|passw|key|auth|cookie|credential|signature/i;
/** A shorter value would match ordinary words. */
const MIN_LENGTH = 8;
const KEY_SHAPED = /sk-ant-[\w-]+|(?<=Bearer )[\w.~+/=-]{16,}|(?<=:\/\/)[^\s/@:]*:[^\s/@]+(?=@)/g;
const MAX_DEPTH = 6;

/** The values of a client's keys and credential headers, and of those among the headers that were `sent`. */
export function secretsOf(client: object, sent?: Headers): string[] {
  const { defaultHeaders, defaultQuery } = Object((client as { _options?: unknown })._options);
  // The SDK keeps headers as they were given, or merged with the environment's as `{ values }`.
  const headers = defaultHeaders?.values instanceof Headers ? defaultHeaders.values : defaultHeaders;
  return [client, headers, defaultQuery, sent]
    .flatMap((fields): unknown[][] => (fields?.[Symbol.iterator] ? [...fields] : Object.entries(fields ?? {})))
    .flatMap(([name, value]) => (SECRET_NAME.test(String(name)) ? [value].flat() : []))
    .flatMap((value) => (typeof value === 'string' ? [value.replace(/^(Bearer|Basic) +/i, '').trim()] : []))
    .filter(({ length }) => length >= MIN_LENGTH)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())])
    .sort((a, b) => b.length - a.length);
}

export function redact(text: string, secrets: readonly string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text).replaceAll(KEY_SHAPED, REDACTED);
}

/** Redacts a thrown error where it stands, because it goes on to the host as a `cause`, and from there to logs. */
export function redactInPlace(thrown: unknown, secrets: readonly string[], depth = 0): void {
  if (depth === MAX_DEPTH || !(thrown instanceof Error || Array.isArray(thrown) || isPlain(thrown))) return;
  for (const name of Object.getOwnPropertyNames(thrown)) {
    const value: unknown = Reflect.get(thrown, name);
    if (typeof value === 'string') Reflect.set(thrown, name, redact(value, secrets));
    else redactInPlace(value, secrets, depth + 1);
  }
}
