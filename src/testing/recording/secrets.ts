import { isObject } from '../../json/is-object.ts';
import type { Raw } from '../fake/script.ts';

/** Stands for a secret in a recording, and matches any text on replay. */
export const REDACTED = '[redacted]';

const SECRET_NAME = /(token|secret|password|key|authorization|cookie)$/i;
const ANTHROPIC_KEY = /sk-ant-[\w-]+/g;
/** A shorter value would match ordinary words, so it is removed only from the field that holds it. */
const MIN_LENGTH = 8;
/** The fields of a request that hold what the model reads, where a name such as `key` is only a name. */
const CONTENT_FIELDS = ['messages', 'system', 'tools', 'output_config'];
const DELTA_TEXT = ['text', 'thinking', 'partial_json'];

/** Learns credentials from the fields that hold them, and removes them from wherever else they appear. */
export class Secrets {
  readonly #values = new Set<string>();

  constructor(values: readonly string[] = []) {
    for (const value of values) this.#add(value);
  }

  /** Learns a client's keys and the values of its credential headers. */
  learnClient(client: object): void {
    const { defaultHeaders } = Object((client as { _options?: unknown })._options);
    const headers = isObject(defaultHeaders) && Object.entries(defaultHeaders);
    for (const [name, value] of [...Object.entries(client), ...(headers || [])]) {
      if (typeof value === 'string' && SECRET_NAME.test(name)) this.#learn(value);
    }
  }

  /** A copy of a request's or a reply's fields without their credentials. An MCP server's path can be one too. */
  takeFrom<Fields extends object>(fields: Fields): Fields {
    return Object.fromEntries(
      Object.entries(fields).map(([name, value]) => [
        name,
        CONTENT_FIELDS.includes(name) ? value : this.#take(name, value),
      ]),
    ) as Fields;
  }

  /** A copy of JSON without anything that has been learnt. */
  scrub<Value>(value: Value): Value {
    if (typeof value === 'string') {
      const longestFirst = [...this.#values].filter((each) => value.includes(each)).sort((a, b) => b.length - a.length);
      const text = longestFirst.reduce((rest: string, secret) => rest.replaceAll(secret, REDACTED), value);
      return text.replaceAll(ANTHROPIC_KEY, REDACTED) as Value;
    }
    if (Array.isArray(value)) return value.map((item) => this.scrub(item)) as Value;
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map((entry) => this.scrub(entry))) as Value;
  }

  /** A secret that the model repeats comes in pieces, so the deltas of a block that holds one are joined. */
  joinDeltas(events: readonly Raw[]): Raw[] {
    const pieces = events.map((event) => {
      const delta: Record<string, unknown> = Object(event.delta);
      const field = DELTA_TEXT.find((name) => typeof delta[name] === 'string');
      return { event, delta, field, block: `${event.index}.${field}` };
    });
    const texts = new Map<string, string>();
    for (const { delta, field, block } of pieces) if (field) texts.set(block, (texts.get(block) ?? '') + delta[field]);
    const tainted = new Set([...texts].flatMap(([block, text]) => (this.scrub(text) === text ? [] : [block])));
    return pieces.flatMap(({ event, delta, field, block }) => {
      if (!field || !tainted.has(block)) return [event];
      const text = texts.get(block);
      return texts.delete(block) ? [{ ...event, delta: { ...delta, [field]: text } }] : [];
    });
  }

  #take(name: string, value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#take(name, item));
    if (isObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.#take(key, item)]));
    }
    if (typeof value !== 'string') return value;
    if (name === 'url' && URL.canParse(value)) {
      const { hostname, password, searchParams } = new URL(value);
      for (const part of [value, password]) this.#learn(part);
      for (const [key, part] of searchParams) if (SECRET_NAME.test(key)) this.#learn(part);
      return [REDACTED, hostname, REDACTED].join('');
    }
    if (!SECRET_NAME.test(name)) return value;
    this.#learn(value);
    return REDACTED;
  }

  #learn(value: string): void {
    const bare = value.replace(/^(Bearer|Basic) +/i, '');
    if (bare.length >= MIN_LENGTH) this.#add(bare);
  }

  /** Tool input and most tool results are JSON inside a string, where a secret is escaped. */
  #add(value: string): void {
    this.#values.add(value).add(JSON.stringify(value).slice(1, -1));
  }
}
