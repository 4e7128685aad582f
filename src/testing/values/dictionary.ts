import type { AnyStateMachine } from 'xstate';
import { isPlain } from '../../json/is-object.ts';
import { partsOf } from '../report/chart-parts.ts';
import { LimitFinder } from './limits.ts';
import { rounded } from './shape.ts';

/** A function with more numbers than this holds a table, and not a limit. */
const MAX_NUMBERS = 6;
const XSTATES_OWN = /^(resolve|retryResolve|execute|check)$/;

/** Cases that are rare or costly, so they are played only for a host whose source matches, or whose guard needs them. */
const SIGNS = {
  emptyAnswers: /\btext(\.trim\(\))?(\s*[!=]==?\s*(''|"")|\.length\b)|![\w.?]*\btext\b/,
  outages: /\b(429|529|overloaded_error|rate_limit_error)\b|\bstatus\s*>=?\s*(499|500)\b/,
  counts: /\b(toolCalls|toolRounds|llmCalls)\b|\b(output|result)\??\.turns\b/,
  usage: /\busage\b/,
  length: /\b(messages|history)\??\.length\b(?!\s*(>|[!=]==?)\s*0\b)/,
  combinations: undefined,
};

export type Interest = keyof typeof SIGNS;

/**
 * What a user's guards, actions and invariants look at: the numbers and words in their source, as in a fuzzer's
 * dictionary, and the limits that are found by asking them. It only adds to what is played.
 */
export class Dictionary {
  readonly interests: Set<Interest>;
  readonly limits: LimitFinder = new LimitFinder((field, limit) => this.numbersFor(field).includes(limit));
  readonly #sources: string[];

  constructor(machines: readonly AnyStateMachine[], more: readonly unknown[]) {
    const own = machines.flatMap((machine) => {
      const { states, transitions } = partsOf(machine);
      const { guards, actions } = machine.implementations;
      return [
        guards,
        actions,
        states.map(({ entry, exit }) => [entry, exit]),
        transitions.map((each) => [each.guard, each.actions]),
      ];
    });
    this.#sources = [...new Set(sourcesIn([own, more], new Set()))];
    const isSigned = (interest: Interest): boolean => this.#sources.some((source) => SIGNS[interest]?.test(source));
    this.interests = new Set((Object.keys(SIGNS) as Interest[]).filter(isSigned));
  }

  numbersFor(field: string): number[] {
    return [...this.#literalsFor(field), ...this.limits.limitsOf(field)];
  }

  /** The numbers in the functions that compare a field of this name, or else in those that read it and compare anything. */
  #literalsFor(field: string): number[] {
    const name = wordOf(field);
    const comparing = (what: string): string[] => {
      const compares = new RegExp(`${what}\\s*(?:[<>]|[!=]==)|[^=][<>]=?\\s*[\\w.?]*${what}`);
      return this.#sources.filter((source) => new RegExp(name).test(source) && compares.test(source));
    };
    const direct = comparing(name);
    const sources = direct.length > 0 ? direct : comparing('\\b');
    const literals = sources.flatMap((source) => source.match(/(?<![\w.$])\d[\d_]*(?:\.\d+)?(?:e\d+)?\b/g) ?? []);
    return [...new Set(literals.map((literal) => Number(literal.replaceAll('_', ''))))].slice(0, MAX_NUMBERS);
  }

  /** The texts that a field of this name is compared with, or searched for. */
  textsFor(field: string): string[] {
    const name = wordOf(field);
    const tests = new RegExp(
      `${name}[\\w.?()]*?\\s*(?:[!=]==?|\\.(?:includes|startsWith|endsWith)\\()\\s*['"]([^'"\\\\]+)['"]|/\\^?(?:\\\\b)?([\\w ]+)[^/]*/i?\\.test\\([\\w.?]*${name}`,
      'g',
    );
    return [
      ...new Set(
        this.#sources.flatMap((source) =>
          [...source.matchAll(tests)].map(([, quoted, matched]) => quoted ?? matched ?? ''),
        ),
      ),
    ];
  }
}

/** A limit, and the numbers beside it. A slip such as `>` for `>=` shows nowhere else. */
export function neighboursOf(limit: number, gap: number): number[] {
  return [limit, limit - gap, limit + gap].map(rounded);
}

function wordOf(field: string): string {
  return `\\b${field.replace(/\W/g, '.')}\\b`;
}

/** XState's own actions and guards keep the host's functions in fields, such as `assignment`. */
function sourcesIn(value: unknown, seen: Set<unknown>): string[] {
  if (Object(value) !== value || seen.has(value)) return [];
  seen.add(value);
  if (typeof value !== 'function' && !Array.isArray(value) && !isPlain(value)) return [];
  const fields = Object.entries(value as object).flatMap(([key, field]) =>
    XSTATES_OWN.test(key) && typeof value === 'function' ? [] : [field],
  );
  return [
    ...(typeof value === 'function' ? [String(value)] : []),
    ...fields.flatMap((field) => sourcesIn(field, seen)),
  ];
}
