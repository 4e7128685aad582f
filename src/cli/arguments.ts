import { type ParseArgsConfig, parseArgs } from 'node:util';
import { messageOf } from '../thrown.ts';
import { usageError } from './exit.ts';

type Options = NonNullable<ParseArgsConfig['options']>;
type Values<Given extends Options> = ReturnType<typeof parseArgs<{ options: Given }>>['values'];

/** Every command takes options and at most one operand. `required` says what to do if an option is missing. */
export function readArguments<const Given extends Options>(
  args: string[],
  options: Given,
  required: { [Name in keyof Given]?: string } = {},
): { values: Values<Given>; operand: string | undefined } {
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true, allowNegative: true });
    const blank = Object.entries(values).find(([, value]) => typeof value === 'string' && !value.trim());
    if (blank) throw new Error(`--${blank[0]} is blank. Give it a value.`);
    const missing = Object.entries(required).find(([name]) => !(name in values));
    if (missing) throw new Error(missing[1]);
    if (positionals.length > 1)
      throw new Error(`Unexpected argument ${JSON.stringify(positionals[1])}. Put text with spaces in quotes.`);
    return { values: values as Values<Given>, operand: positionals[0] };
  } catch (error) {
    // parseArgs goes on to explain "--" at length, where a misspelt option is the likelier cause.
    throw usageError(messageOf(error).replace(/ To specify a positional .*/s, ''));
  }
}

export function wholeNumber(flag: string, value: string | undefined, most?: number): number | undefined {
  if (value === undefined) return undefined;
  if (/^\d{1,15}$/.test(value) && Number(value) <= (most ?? Number.POSITIVE_INFINITY)) return Number(value);
  const range = most === undefined ? '0 or more' : `0 to ${most}`;
  throw usageError(`${flag} must be a whole number, ${range}, not ${JSON.stringify(value)}.`);
}

export function json(flag: string, value: string | undefined): unknown {
  try {
    return value === undefined ? undefined : JSON.parse(value);
  } catch (error) {
    throw usageError(`${flag} must be JSON, in which text is in double quotes: ${messageOf(error)}`);
  }
}

export function choose<Name extends string>(
  what: string,
  value: string | undefined,
  from: Record<Name, unknown>,
): Name {
  if (value !== undefined && Object.hasOwn(from, value)) return value as Name;
  const problem = value === undefined ? `Name a ${what}` : `There is no ${what} ${JSON.stringify(value)}. Use one of`;
  throw usageError(`${problem}: ${Object.keys(from).join(', ')}.`);
}
