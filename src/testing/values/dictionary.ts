import type { AnyStateMachine } from 'xstate';
import { partsOf } from '../report/chart-parts.ts';

/** A function with more numbers than this holds a table, and not a limit. */
const MAX_NUMBERS = 6;
const XSTATES_OWN = /^(resolve|retryResolve|execute|check)$/;

/** What is too rare, or too costly, to play for a host that shows no sign of caring, each with that sign. */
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
 * What the source of a host's guards, actions and invariants says that they look at. A fuzzer's dictionary works the
 * same way. A clue only adds to what is played, and only what a model or the API could really do.
 */
export class Dictionary {
  readonly interests: ReadonlySet<Interest>;
  readonly #sources: string[];

  /** `shown` are the interests that the host has shown in another way. */
  constructor(machines: readonly AnyStateMachine[], more: readonly unknown[], shown: readonly Interest[]) {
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
    this.interests = new Set([...shown, ...(Object.keys(SIGNS) as Interest[]).filter(isSigned)]);
  }

  /** The numbers in the functions that compare a field of this name, or else in those that read it and compare anything. */
  numbersFor(field: string): number[] {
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
