import type { Check } from '../fields.ts';
import { isObject } from '../json/is-object.ts';

export function arrayOf(check: Check, what: string): Check {
  return (value) => (Array.isArray(value) && !value.some(check) ? undefined : what);
}

export function recordOf(check: Check, what: string): Check {
  return (value) => (isObject(value) && !Object.values(value).some(check) ? undefined : what);
}

export const someValues: Check = (value) =>
  Array.isArray(value) && value.length > 0 ? undefined : 'an array of at least one value';
