import type { AnyActorRef } from 'xstate';
import { agentBehind } from '../../agent/lookup.ts';
import { copyJson } from '../../json/sendable.ts';
import type { ProvidedResult } from '../../ledger/result.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { ExchangeLogic } from '../../runtime/exchange-logic.ts';
import { readResult } from '../../runtime/provided-result.ts';
import { messageOf } from '../../thrown.ts';
import { unicodePattern } from '../../tools/keywords.ts';
import { isZodSchema, jsonSchemaOf, type Parse, type Parsed, parseWith } from '../../tools/schema.ts';
import { fieldsOf, type Subschema, subschemasOf } from '../../tools/subschemas.ts';
import type { LoopTool } from '../../tools/tool.ts';
import { checkerOf } from '../../tools/validator.ts';
import type { Dictionary } from '../values/dictionary.ts';
import { examplesOf } from '../values/examples.ts';
import { GuardWatch } from '../values/guards.ts';
import { shapeOf } from '../values/shape.ts';
import { actorOf } from './actor-tree.ts';
import type { Bounds } from './bounds.ts';

/** A value as the model writes it, and as its schema parses it. */
export interface Value {
  raw: unknown;
  parsed: unknown;
}

/** A final reply. `output` is there if the agent has a schema. */
export interface Answer {
  text: string;
  output?: unknown;
}

const PLAIN_TEXT = 'Some text.';

/** A mistake in the options that shows only once the search has found the agent or the tool. */
export class OptionError extends TypeError {}

/** The inputs and outputs that a search plays: the user's, checked against their schemas, or else examples of those. */
export class PlayedValues {
  /** Some call can be made twice with one input. */
  mayRepeat: boolean;
  readonly dictionary: Dictionary;
  readonly guards: GuardWatch;
  readonly #inputs: Bounds['inputs'];
  /** The outputs that are given by name, and those that are for any agent whose schema takes them. */
  readonly #named: Readonly<Record<string, readonly unknown[]>>;
  readonly #listed: readonly unknown[];
  readonly #untaken: Set<unknown>;
  readonly #found = { inputs: new Set<string>(), outputs: new Set<string>() };
  readonly #known = new Map<unknown, Map<string, unknown[]>>();

  constructor({ inputs, outputs }: Pick<Bounds, 'inputs' | 'outputs'>, dictionary: Dictionary) {
    this.dictionary = dictionary;
    this.guards = new GuardWatch(dictionary.limits);
    this.#inputs = inputs;
    this.#named = Array.isArray(outputs) ? {} : (outputs as Record<string, readonly unknown[]>);
    this.#listed = Array.isArray(outputs) ? outputs.filter((each) => each !== undefined) : [];
    this.#untaken = new Set(this.#listed);
    this.mayRepeat = Object.keys(inputs).length > 0;
  }

  /** Notes the names that an agent makes valid, whether or not any path uses them. */
  meet(names: readonly string[], config?: AgentConfig): void {
    for (const name of names) this.#found.outputs.add(name);
    if (!config) return;
    // A wrong value is refused now, and not only if some path comes to play it.
    this.answersOf(names, config);
    this.#once(config, 'tools', () =>
      toolsBelow(config).map((tool) => {
        for (const found of Object.values(this.#found)) found.add(tool.name);
        return Object.hasOwn(this.#inputs, tool.name) && this.inputsOf(tool.name, tool, true, 1);
      }),
    );
  }

  /** The inputs of a tool's calls. Only what the host is shown needs more than one, or even a valid one. */
  inputsOf(name: string, tool: LoopTool | undefined, isShown: boolean, turn: number): Value[] {
    return this.#once(tool, `${name} ${turn}`, () => {
      const schema = (tool?.definition.input_schema ?? {}) as Subschema;
      const parse = tool ? parserOf(tool.parse, schema) : (value: unknown): Parsed => ({ value });
      if (Object.hasOwn(this.#inputs, name)) return checked(`inputs.${name}`, [this.#inputs[name]].flat(), parse);
      // The turn makes each call differ from the last, so that none is taken for a lack of progress.
      const numbered = fieldsOf(schema).length === 0 ? taken([{ turn }], parse) : [];
      if (numbered.length > 0) return numbered;
      this.mayRepeat = true;
      const examples = this.#examplesOf(schema, parse, isShown);
      if (tool) for (const { parsed } of examples) this.dictionary.limits.probeApproval(tool, parsed);
      if (isShown) return some(examples, `inputs.${name}`, `an input for the tool ${JSON.stringify(name)}`);
      return [examples[0] ?? { raw: {}, parsed: {} }];
    });
  }

  /** The input of a call as its tool's schema parses it. */
  parsed(tool: LoopTool, input: unknown): unknown {
    const parse = (): Value[] => taken([input], parserOf(tool.parse, tool.definition.input_schema));
    return this.#once(tool, JSON.stringify(input), parse)[0]?.parsed ?? input;
  }

  /** What a tool's schema makes of a result from outside. */
  judge(tool: LoopTool | undefined, { toolCallId, output, error }: ProvidedResult): Parsed {
    if (!tool || tool.run) return { problem: 'The tool takes no result.' };
    try {
      readResult('provideResult', { toolCallId, output, error } as ProvidedResult);
    } catch (thrown) {
      return { problem: messageOf(thrown) };
    }
    if (error !== undefined) return { value: error };
    const parse = (): Parsed[] => [
      parserOf(tool.parseOutput, isZodSchema(tool.output) ? jsonSchemaOf(tool.output) : tool.output)(output),
    ];
    return this.#once(tool, `result ${JSON.stringify(output)}`, parse)[0] as Parsed;
  }

  /** The answers of an agent that goes by these names. */
  answersOf(names: readonly string[], config: AgentConfig): Answer[] {
    const name = this.#nameAmong(names);
    return this.#once(config, `answers ${name}`, () => {
      const { output } = config;
      const given = name === undefined ? undefined : this.#named[name];
      if (!output) {
        const texts = given ?? [PLAIN_TEXT, ...this.dictionary.textsFor('text')];
        if (!given) this.dictionary.limits.watch(shapeOf({ type: 'string' }), ['', ...texts]);
        return checked(`outputs.${name}`, texts, asText).map(({ raw }) => ({ text: String(raw) }));
      }
      const schema = jsonSchemaOf(output);
      const parse = parserOf((value) => parseWith(output, value), schema);
      let values = given ? checked(`outputs.${name}`, given, parse) : taken(this.#listed, parse);
      for (const { raw } of values) this.#untaken.delete(raw);
      if (values.length === 0)
        values = some(
          this.#examplesOf(schema, parse, true),
          `outputs.${names[0]}`,
          `an output for the agent ${JSON.stringify(names[0])}`,
        );
      return values.map(({ raw, parsed }) => ({ text: JSON.stringify(raw), output: parsed }));
    });
  }

  /** What a tool, or an actor that is no agent, returns. Nothing is known of it unless the user has said. */
  outputsOf(names: readonly string[]): readonly unknown[] | undefined {
    const name = this.#nameAmong(names);
    return name === undefined ? undefined : this.#named[name];
  }

  /** Throws if a value was given for nothing that the search came across. */
  checkUsed(): void {
    for (const [option, given] of [
      ['inputs', this.#inputs],
      ['outputs', this.#named],
    ] as const) {
      const found = this.#found[option];
      const name = Object.keys(given).find((each) => !found.has(each));
      if (name !== undefined)
        throw wrong(`${option}.${name}`, `names nothing that a path uses. Use one of ${[...found].join(', ')}.`);
    }
    for (const value of this.#untaken)
      throw wrong('outputs', `has ${JSON.stringify(value)}, which the \`output\` schema of no agent takes.`);
  }

  #examplesOf(schema: Subschema, parse: SyncParse, isShown: boolean): Value[] {
    const shape = shapeOf(schema);
    const examples = taken(examplesOf(shape, this.dictionary), parse);
    if (isShown)
      this.dictionary.limits.watch(
        shape,
        examples.map(({ raw }) => raw),
      );
    return examples;
  }

  #nameAmong(names: readonly string[]): string | undefined {
    return names.find((name) => Object.hasOwn(this.#named, name));
  }

  #once<T>(owner: unknown, key: string, make: () => T[]): T[] {
    const known = this.#known.get(owner) ?? new Map<string, unknown[]>();
    if (!known.has(key)) this.#known.set(owner, known.set(key, make()));
    return known.get(key) as T[];
  }
}

/** The options of the agent that a tool hands its calls to, if it does. */
export function subAgentOf(tool: LoopTool | undefined): AgentConfig | undefined {
  return (agentBehind(tool?.run)?.machine as Partial<ExchangeLogic> | undefined)?.agentConfig;
}

/** An agent's tools, and those of its sub-agents. */
export function toolsBelow(config: AgentConfig | undefined): LoopTool[] {
  return [...(config?.tools.values() ?? [])].flatMap((tool) => [tool, ...toolsBelow(subAgentOf(tool))]);
}

/** An actor's id and its name in `actors`, and then those of the actors above it, but for the root. Names that XState made up count last. */
export function namesOf(ref: AnyActorRef): string[] {
  const { id, src, _parent } = actorOf(ref);
  const own = [id, src].filter((name) => typeof name === 'string' && !/^(xstate\.|\d+\.|x:)/.test(name)) as string[];
  return [...new Set([...(own.length > 0 ? own : [id]), ...(_parent?._parent ? namesOf(_parent) : [])])];
}

type SyncParse = (value: unknown) => Parsed;

/** The search cannot wait, so a schema that answers later is held to its JSON Schema alone. */
function parserOf(parse: Parse, schema: Subschema): SyncParse {
  return (value) => {
    const parsed = parse(copyJson(value));
    if (!(parsed instanceof Promise)) return parsed;
    const copy = copyJson(schema);
    const problem = checkerOf(copy, subschemasOf(copy), unicodePattern)(value);
    return problem === undefined ? { value } : { problem };
  };
}

function asText(value: unknown): Parsed {
  return typeof value === 'string' && value.trim()
    ? { value }
    : { problem: 'An agent with no `output` answers with text.' };
}

function taken(candidates: readonly unknown[], parse: SyncParse): Value[] {
  const distinct = new Map(candidates.map((raw) => [JSON.stringify(raw), raw]));
  return [...distinct.values()].flatMap((raw) => {
    const parsed = parse(raw);
    return parsed.problem === undefined ? { raw, parsed: parsed.value } : [];
  });
}

function checked(option: string, given: readonly unknown[], parse: SyncParse): Value[] {
  for (const raw of given) {
    const { problem } = parse(raw);
    if (problem !== undefined) throw wrong(option, `has ${JSON.stringify(raw)}, which its schema refuses.\n${problem}`);
  }
  return taken(given, parse);
}

function some(values: Value[], option: string, what: string): Value[] {
  if (values.length > 0) return values;
  throw wrong(option, `is needed, since ${what} could not be made from its schema alone. List some values there.`);
}

function wrong(option: string, problem: string): OptionError {
  return new OptionError(`exploreMachine: \`bounds.${option}\` ${problem}`);
}
