import { isObject } from '../../../json/is-object.ts';

export type Schema = Record<string, unknown>;

const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];

const isSchema = (value: unknown): boolean => isObject(value) || typeof value === 'boolean';
const isString = (value: unknown): boolean => typeof value === 'string';
const isSetOf = (value: unknown, test: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(test) && new Set(value).size === value.length;

const HOLD_ONE =
  'items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties not if then else';
const HOLD_LIST = 'prefixItems allOf anyOf oneOf';
const HOLD_MAP = 'properties patternProperties dependentSchemas $defs definitions';

/** What the meta-schema of draft 2020-12 demands of each keyword's value. It allows any other keyword. */
const KEYWORDS = new Map(
  Object.entries<(value: unknown) => boolean>({
    [HOLD_ONE]: isSchema,
    [HOLD_LIST]: (value) => Array.isArray(value) && value.length > 0 && value.every(isSchema),
    [HOLD_MAP]: (value) => isObject(value) && Object.values(value).every(isSchema),
    type: (value) => TYPES.includes(value) || (isSetOf(value, (type) => TYPES.includes(type)) && `${value}` !== ''),
    required: (value) => isSetOf(value, isString),
    'enum examples': Array.isArray,
    'minimum maximum exclusiveMinimum exclusiveMaximum': (value) => typeof value === 'number',
    multipleOf: (value) => typeof value === 'number' && value > 0,
    'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties': (value) =>
      Number.isInteger(value) && (value as number) >= 0,
    'uniqueItems deprecated readOnly writeOnly': (value) => typeof value === 'boolean',
    '$schema $ref $comment title description pattern format': isString,
    $id: (value) => typeof value === 'string' && /^[^#]*#?$/.test(value),
  }).flatMap(([keywords, test]) => keywords.split(' ').map((keyword) => [keyword, test] as const)),
);

const HOLDS_ONE = HOLD_ONE.split(' ');
const HOLDS_MANY = `${HOLD_LIST} ${HOLD_MAP}`.split(' ');

function childrenOf(schema: Schema): Schema[] {
  const many = HOLDS_MANY.flatMap((keyword) => Object.values(Object(schema[keyword])));
  return [...HOLDS_ONE.map((keyword) => schema[keyword]), ...many].filter(isObject);
}

/** A schema and all the schemas inside it. */
export function nodesOf(schema: Schema): Schema[] {
  return [schema, ...childrenOf(schema).flatMap(nodesOf)];
}

export function isDraft2020(schema: Schema): boolean {
  return nodesOf(schema).every((node) =>
    Object.entries(node).every(([keyword, value]) => KEYWORDS.get(keyword)?.(value) ?? true),
  );
}

/** What a `$ref` points to within its own schema. */
export function resolve(root: Schema, ref: unknown): Schema | undefined {
  const [base, ...steps] = String(ref).split('/');
  const keys = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const target = keys.reduce<unknown>((node, key) => Object(node)[key], root);
  return base === '#' && isObject(target) ? target : undefined;
}

export function isRecursive(root: Schema): boolean {
  const isOpen = new Map<Schema, boolean>();
  const loops = (node: Schema): boolean => {
    if (isOpen.has(node)) return isOpen.get(node) === true;
    isOpen.set(node, true);
    const target = resolve(root, node.$ref);
    const found = childrenOf(node).some(loops) || (target !== undefined && loops(target));
    isOpen.set(node, false);
    return found;
  };
  return loops(root);
}
