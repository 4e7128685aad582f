import { isObject } from './json/is-object.ts';
import { stringify } from './json/text.ts';

/** Says what a value should have been, if it is wrong. */
export type Check = (value: unknown) => string | undefined;

export const anything: Check = () => undefined;
export const flag: Check = (value) => (typeof value === 'boolean' ? undefined : 'true or false');
export const func: Check = (value) => (typeof value === 'function' ? undefined : 'a function');
export const text: Check = (value) => (typeof value === 'string' ? undefined : 'a string');
export const name: Check = (value) =>
  typeof value === 'string' && value.trim() ? undefined : 'a string that is not blank';
export const list: Check = (value) => (Array.isArray(value) ? undefined : 'an array');
export const object: Check = (value) => (isObject(value) ? undefined : 'an object');

/** An object that has these methods. */
export function withMethods(what: string, methods: readonly string[]): Check {
  return (value) => (methods.every((method) => typeof Object(value)[method] === 'function') ? undefined : what);
}

export const abortSignal: Check = withMethods('an AbortSignal', ['addEventListener']);

export function count(least: number, hint = ''): Check {
  return (value) =>
    (Number.isInteger(value) || value === Number.POSITIVE_INFINITY) && (value as number) >= least
      ? undefined
      : `a whole number, ${least} or more${hint}`;
}

export function oneOf(values: readonly string[]): Check {
  return (value) =>
    values.includes(value as string)
      ? undefined
      : values
          .map((each) => `'${each}'`)
          .join(', ')
          .replace(/, (?!.*, )/, ' or ');
}

/** Throws on a missing, wrong or unknown option: a misspelt `needsApproval` must not fail open. */
export function checkFields(
  owner: string,
  options: unknown,
  checks: Record<string, Check>,
  required: readonly string[] = [],
): void {
  if (!isObject(options))
    throw new TypeError(
      `${owner}: expected an object such as { ${Object.keys(checks).slice(0, 2).join(', ')} }, not ${describe(options)}.`,
    );
  for (const key of new Set([...Object.keys(options), ...required])) {
    const value = options[key];
    if (value === undefined && !required.includes(key)) continue;
    if (!Object.hasOwn(checks, key))
      throw new TypeError(`${owner}: there is no option \`${key}\`. Use one of ${Object.keys(checks).join(', ')}.`);
    const expected = checks[key]?.(value);
    if (expected) throw new TypeError(`${owner}: \`${key}\` must be ${expected}, not ${describe(value)}.`);
  }
}

/** An object is never printed: it could be a client, with its key. */
function describe(value: unknown): string {
  if (typeof value === 'string') return stringify(value.slice(0, 80)) as string;
  if (typeof value === 'function') return 'a function';
  return Array.isArray(value) ? 'that array' : isObject(value) ? 'that object' : String(value);
}
