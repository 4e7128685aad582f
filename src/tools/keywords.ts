import { isObject } from '../json/is-object.ts';
import { stringify } from '../json/text.ts';
import { childrenOf, isSchema, type Subschema } from './subschemas.ts';

const isText = (value: unknown): boolean => typeof value === 'string';
const isType = (value: unknown): boolean => /^(object|array|string|number|integer|boolean|null)$/.test(value as string);
const isSetOf = (value: unknown, test: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && new Set(value.filter(test)).size === value.length;

/** What each keyword must hold, or else the API refuses every request. */
const KEYWORDS: [keyword: RegExp, isRight: (value: unknown) => boolean][] = [
  [/^type$/, (value) => isSetOf([value].flat(), isType)],
  [/^(title|description|format|\$(id|ref))$/, isText],
  [/^m(in|ax)(Length|Items|Properties|Contains)$/, (value) => Number.isInteger(value) && (value as number) >= 0],
  [/^m(in|ax)imum$/, Number.isFinite],
  [/^multipleOf$/, (value) => Number.isFinite(value) && (value as number) > 0],
  [/^exclusiveM(in|ax)imum$/, (value) => Number.isFinite(value) || typeof value === 'boolean'],
  [/^required$/, (value) => isSetOf(value, isText)],
  [/^(enum|examples)$/, Array.isArray],
  [/^((all|any|one)Of|prefixItems)$/, (value) => Array.isArray(value) && value.length > 0],
  [/^properties$/, isObject],
  [/^pattern$/, (value) => isText(value) && isPattern(value as string)],
  [/^patternProperties$/, (value) => isObject(value) && Object.keys(value).every(isPattern)],
];

/** Throws on a broken keyword. Takes out one that is null, which is how the SDK's `mcpTool` says that it has none. */
export function checkKeywords(schema: Subschema): void {
  const quoted = (value: unknown): string | undefined => stringify(value)?.slice(0, 100);
  for (const [keyword, value] of Object.entries(schema)) {
    const isRight = KEYWORDS.find(([name]) => name.test(keyword))?.[1];
    if (value === null && keyword !== 'const' && keyword !== 'default') delete schema[keyword];
    else if (isRight && !isRight(value)) throw new TypeError(`\`${keyword}\` cannot be ${quoted(value)}`);
  }
  for (const child of childrenOf(schema))
    if (!isSchema(child)) throw new TypeError(`${quoted(child)} stands where a schema must`);
}

function isPattern(pattern: string): boolean {
  try {
    return Boolean(new RegExp(unicodePattern(pattern), 'u'));
  } catch {
    return false;
  }
}

/** Other engines take `\_`, `[\w-.]` and a lone brace. JavaScript's Unicode mode needs such characters as codes. */
export function unicodePattern(pattern: string): string {
  const coded = (text: string): string => `\\x${text.charCodeAt(text.length - 1).toString(16)}`;
  const inClass = (token: string): string =>
    token.replace(/(\\[wds])-|-(?=\\[wds])|\\./gis, (part, shorthand = '') =>
      /[ -/:-@[-`{-~]$/.test(part) ? shorthand + coded(part) : part,
    );
  return pattern.replace(/\[(\\.|[^\]\\])*]|\\[pu]{.*?}|{\d+,?\d*}|\\.|[{}\]]/gis, (token) =>
    token.length === 1 ? coded(token) : inClass(token),
  );
}
