import { canonical, isObject } from '../history/json.ts';

/** Says what is wrong with a value, if anything. `at` is its path. */
type Check = (value: unknown, at: string) => string | undefined;
type Compile = (schema: unknown) => Check;
// biome-ignore lint/suspicious/noExplicitAny: each keyword knows the type of its own argument
type Keyword = (argument: any, compile: Compile, schema: Record<string, unknown>) => Check;

/**
 * Compiles JSON Schema, drafts 7 to 2020-12. zod's converter refuses or misreads too much of it, and the main entry may
 * bring in no other library. `format` is only a note, and `unevaluated*` is not checked. Throws on a broken schema.
 */
export function compileJsonSchema(root: Record<string, unknown>): (input: unknown) => string | undefined {
  const compiled = new Map<unknown, Check>();
  const keywords: Record<string, Keyword> = { ...KEYWORDS, $ref: (ref: string) => once(compile(resolve(root, ref))) };
  function compile(schema: unknown): Check {
    if (!isObject(schema)) return rule(() => schema !== false, 'is not allowed');
    const known = compiled.get(schema);
    if (known) return known;
    // Registered before its keywords are compiled, so that a schema can refer to itself.
    const checks: Check[] = [];
    const check: Check = (value, at) => firstOf(checks, (each) => each(value, at));
    compiled.set(schema, check);
    for (const [name, argument] of Object.entries(schema)) {
      if (Object.hasOwn(keywords, name)) checks.push((keywords[name] as Keyword)(argument, compile, schema));
    }
    return check;
  }
  const check = compile(root);
  return (input) => check(input, 'input');
}

const isText = (value: unknown): value is string => typeof value === 'string';
const isNumber = (value: unknown): value is number => typeof value === 'number';
const isList = (value: unknown): value is unknown[] => Array.isArray(value);

const KEYWORDS: Record<string, Keyword> = {
  type: (type, _, { nullable }) =>
    rule(
      (value) => (nullable === true && value === null) || [type].flat().some((name) => hasType(value, name)),
      `must be ${[type].flat().join(' or ')}`,
    ),
  enum: (values: unknown[]) => among(values),
  const: (value) => among([value]),

  minimum: (limit) =>
    only(
      isNumber,
      rule((value) => value >= limit, `must be at least ${limit}`),
    ),
  maximum: (limit) =>
    only(
      isNumber,
      rule((value) => value <= limit, `must be at most ${limit}`),
    ),
  exclusiveMinimum: (limit) =>
    only(
      isNumber,
      rule((value) => !isNumber(limit) || value > limit, `must be above ${limit}`),
    ),
  exclusiveMaximum: (limit) =>
    only(
      isNumber,
      rule((value) => !isNumber(limit) || value < limit, `must be below ${limit}`),
    ),
  multipleOf: (step) =>
    only(
      isNumber,
      rule((value) => Number.isInteger(Number((value / step).toPrecision(15))), `must be a multiple of ${step}`),
    ),

  minLength: (least) =>
    only(
      isText,
      rule((value) => [...value].length >= least, `must have at least ${least} characters`),
    ),
  maxLength: (most) =>
    only(
      isText,
      rule((value) => [...value].length <= most, `must have at most ${most} characters`),
    ),
  pattern(source) {
    const pattern = patternOf(source);
    return only(
      isText,
      rule((value) => pattern.test(value), `must match ${source}`),
    );
  },

  minItems: (least) =>
    only(
      isList,
      rule((list) => list.length >= least, `must have at least ${least} items`),
    ),
  maxItems: (most) =>
    only(
      isList,
      rule((list) => list.length <= most, `must have at most ${most} items`),
    ),
  uniqueItems: (isOn) =>
    only(
      isList,
      rule((list) => !isOn || new Set(list.map(canonical)).size === list.length, 'must not repeat an item'),
    ),
  prefixItems: (schemas, compile) => items(schemas.map(compile)),
  items: (schema, compile, { prefixItems, additionalItems }) =>
    isList(schema)
      ? items(schema.map(compile), compile(additionalItems))
      : items(isList(prefixItems) ? prefixItems.map(() => compile(true)) : [], compile(schema)),
  contains(schema, compile) {
    const check = compile(schema);
    return only(
      isList,
      rule((list) => list.some((item) => !check(item, '')), 'lacks an item that it must contain'),
    );
  },

  required: (names) =>
    only(isObject, (value, at) =>
      firstOf(isList(names) ? names : [], (name) =>
        Object.hasOwn(value, name as string) ? undefined : `${at}.${name} is required`,
      ),
    ),
  minProperties: (least) =>
    only(
      isObject,
      rule((value) => Object.keys(value).length >= least, `must have at least ${least} fields`),
    ),
  maxProperties: (most) =>
    only(
      isObject,
      rule((value) => Object.keys(value).length <= most, `must have at most ${most} fields`),
    ),
  properties(schemas, compile) {
    const checks = new Map(Object.keys(schemas).map((name) => [name, compile(schemas[name])]));
    return fields((name, value, at) => checks.get(name)?.(value, at));
  },
  patternProperties(schemas, compile) {
    const checks = Object.keys(schemas).map((source) => [patternOf(source), compile(schemas[source])] as const);
    return fields((name, value, at) =>
      firstOf(checks, ([pattern, check]) => (pattern.test(name) ? check(value, at) : undefined)),
    );
  },
  additionalProperties(schema, compile, { properties, patternProperties }) {
    const check = compile(schema);
    const patterns = Object.keys(Object(patternProperties)).map(patternOf);
    const isNamed = (name: string): boolean =>
      Object.hasOwn(Object(properties), name) || patterns.some((pattern) => pattern.test(name));
    return fields((name, value, at) => (isNamed(name) ? undefined : check(value, at)));
  },
  propertyNames(schema, compile) {
    const check = compile(schema);
    return fields((name, _, at) => check(name, `the name of ${at}`));
  },
  dependencies: dependents,
  dependentRequired: dependents,
  dependentSchemas: dependents,

  allOf(schemas: unknown[], compile) {
    const checks = schemas.map(compile);
    return (value, at) => firstOf(checks, (check) => check(value, at));
  },
  anyOf: (schemas: unknown[], compile) => alternatives(schemas.map(compile), Number.POSITIVE_INFINITY),
  oneOf: (schemas: unknown[], compile) => alternatives(schemas.map(compile), 1),
  not(schema, compile) {
    const check = compile(schema);
    return rule((value) => check(value, '') !== undefined, `must not match ${JSON.stringify(schema)}`);
  },
  if(condition, compile, schema) {
    const [test, whenMet, otherwise] = [compile(condition), compile(schema.then), compile(schema.else)];
    return (value, at) => (test(value, at) ? otherwise : whenMet)(value, at);
  },
};

function rule<T>(holds: (value: T) => boolean, demand: string): (value: T, at: string) => string | undefined {
  return (value, at) => (holds(value) ? undefined : `${at} ${demand}`);
}

/** A keyword for one type says nothing of the others. */
function only<T>(
  isType: (value: unknown) => value is T,
  check: (value: NoInfer<T>, at: string) => string | undefined,
): Check {
  return (value, at) => (isType(value) ? check(value, at) : undefined);
}

/** Alternatives that refer back to their own schema would each check the same subtree again, at every level. */
function once(check: Check): Check {
  const seen = new WeakMap<object, string | undefined>();
  return (value, at) => {
    if (typeof value !== 'object' || value === null) return check(value, at);
    if (!seen.has(value)) seen.set(value, check(value, at));
    return seen.get(value);
  };
}

function firstOf<T>(list: Iterable<T>, problemOf: (item: T) => string | undefined): string | undefined {
  for (const item of list) {
    const problem = problemOf(item);
    if (problem) return problem;
  }
  return undefined;
}

function hasType(value: unknown, name: string): boolean {
  if (name === 'integer') return Number.isInteger(value);
  return name === (value === null ? 'null' : isList(value) ? 'array' : typeof value);
}

function among(values: unknown[]): Check {
  const allowed = new Set(values.map(canonical));
  return rule((value) => allowed.has(canonical(value)), `must be one of ${JSON.stringify(values)}`);
}

function items(leading: Check[], rest?: Check): Check {
  return only(isList, (list, at) =>
    firstOf(list.entries(), ([index, item]) => (leading[index] ?? rest)?.(item, `${at}[${index}]`)),
  );
}

function fields(check: (name: string, value: unknown, at: string) => string | undefined): Check {
  return only(isObject, (object, at) =>
    firstOf(Object.entries(object), ([name, value]) => check(name, value, `${at}.${name}`)),
  );
}

function dependents(demands: Record<string, unknown>, compile: Compile): Check {
  const checks = Object.entries(demands).map(
    ([name, demand]) => [name, compile(isList(demand) ? { required: demand } : demand)] as const,
  );
  return only(isObject, (value, at) =>
    firstOf(checks, ([name, check]) => (Object.hasOwn(value, name) ? check(value, at) : undefined)),
  );
}

function alternatives(checks: Check[], most: number): Check {
  return (value, at) => {
    const problems = checks.flatMap((check) => check(value, at) ?? []);
    if (problems.length === checks.length) return problems.join(', or ').slice(0, 1000);
    return checks.length - problems.length > most ? `${at} must match only one of its alternatives` : undefined;
  };
}

/** Patterns written for other engines often hold escapes, such as `\_`, that Unicode mode refuses. */
function patternOf(source: string): RegExp {
  try {
    return new RegExp(source, 'u');
  } catch {
    return new RegExp(source);
  }
}

/** The subschema that a `$ref` points at. */
export function resolve(root: unknown, ref: string): unknown {
  const [head, ...steps] = ref.split('/');
  const names = steps.map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'));
  const found = head === '#' ? names.reduce<unknown>((schema, name) => Object(schema)[name], root) : undefined;
  if (found === undefined) throw new TypeError(`the $ref ${JSON.stringify(ref)} points at nothing in it`);
  return found;
}
