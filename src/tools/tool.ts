import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type * as z from 'zod';
import { checkFields, func, object, text } from '../fields.ts';
import { copyJson } from '../json/sendable.ts';
import { messageOf } from '../thrown.ts';
import { type AnyInput, PARAM_FIELDS, POLICY_FIELDS, type ToolParams, type ToolPolicy } from './policy.ts';
import { type InputSchema, type Parse, parserFor, readSchema } from './schema.ts';

/** The second argument of a tool's `run`. Annotate it to type the host's `context`. */
export interface ToolContext<Context = unknown> {
  /** Fires on abort and on timeout. */
  signal: AbortSignal;
  /** The same after a crash, so it serves as an idempotency key. */
  toolCallId: string;
  context: Context;
  /** Emits a `tool_progress` event. The model does not see it. */
  progress(data: unknown): void;
}

/** What a schema makes of a value. JSON Schema has no types. */
export type InputOf<Schema> = Schema extends z.core.$ZodType ? z.output<Schema> : Record<string, unknown>;

interface Described<Schema extends InputSchema, Context, Name> extends ToolPolicy<InputOf<Schema>, Context> {
  name: Name;
  description: string;
  /** A zod object schema, or JSON Schema. */
  input: Schema;
  /** More fields for the API's tool definition, such as `strict` or `allowed_callers`. */
  params?: ToolParams;
}

/** What `defineTool` takes. */
export interface ToolOptions<Schema extends InputSchema, Context = unknown, Name = string, Output = unknown>
  extends Described<Schema, Context, Name> {
  /** Returns text, content blocks, `toolResult(…)`, or any other value, which is sent as JSON. A throw becomes an error result. */
  run: (input: InputOf<Schema>, options: ToolContext<Context>) => Output;
}

type OutputSchema = z.core.$ZodType | Record<string, unknown>;

/** What `defineTool` takes for a tool whose result somebody else gives. */
export interface OutsideToolOptions<Schema extends InputSchema, Output extends OutputSchema, Context, Name>
  extends Omit<Described<Schema, Context, Name>, 'idempotent'> {
  /** What the result must fit: a zod schema, or JSON Schema. */
  output: Output;
}

declare const TYPES: unique symbol;

/** Carries a tool's types to `WorkflowEvents`. It has no value at run time. */
export interface ToolTypes<Name extends string = string, Input = unknown, Output = unknown> {
  readonly name: Name;
  readonly [TYPES]?: { input: Input; output: Output };
}

interface Declared<Context, Name extends string, Input, Output>
  extends ToolPolicy<AnyInput, Context>,
    ToolTypes<Name, Input, Output> {
  /** As the API is told of it. */
  readonly definition: BetaTool;
  readonly parse: Parse;
}

/** A tool for `createAgent`. */
export interface Tool<Context = unknown, Name extends string = string, Input = unknown, Output = unknown>
  extends Declared<Context, Name, Input, Output> {
  readonly run: (input: never, options: ToolContext<Context>) => unknown;
}

/** A tool whose calls wait for `provideResult`. */
export interface OutsideTool<Context = unknown, Name extends string = string, Input = unknown, Output = unknown>
  extends Declared<Context, Name, Input, Output> {
  readonly output: OutputSchema;
  readonly parseOutput: Parse;
  readonly run?: undefined;
}

/** A tool whose calls the loop answers, as opposed to one that the API runs. */
export type LoopTool = Tool | OutsideTool;

const FIELDS = {
  ...POLICY_FIELDS,
  name: text,
  description: text,
  input: object,
  params: object,
  run: func,
  output: object,
};

/**
 * Defines a tool whose input is validated before it runs, and typed from its schema. With `output` in place of `run`,
 * its result comes from outside, through `provideResult`.
 *
 * @example
 * const read = defineTool({
 *   name: 'read', description: 'Read a file', input: z.object({ path: z.string() }), readOnly: true,
 *   run: ({ path }, { signal }) => readFile(path, { encoding: 'utf8', signal }),
 * });
 * const ask = defineTool({ name: 'ask', description: 'Ask the user', input: question, output: z.string() });
 */
export function defineTool<
  Schema extends InputSchema,
  Output extends OutputSchema,
  Context = unknown,
  const Name extends string = string,
>(
  options: OutsideToolOptions<Schema, Output, Context, Name>,
): OutsideTool<Context, Name, InputOf<Schema>, Output extends z.core.$ZodType ? z.output<Output> : unknown>;
export function defineTool<
  Schema extends InputSchema,
  Context = unknown,
  const Name extends string = string,
  Output = unknown,
>(options: ToolOptions<Schema, Context, Name, Output>): Tool<Context, Name, InputOf<Schema>, Output>;
export function defineTool(
  options: Described<InputSchema, unknown, string> & Partial<Pick<Tool, 'run'>> & { output?: OutputSchema },
): object {
  const owner = `Tool ${JSON.stringify(options?.name)}`;
  checkFields(owner, options, FIELDS, ['name', 'description', 'input', ...(options?.output ? [] : ['run'])]);
  const { name, description, input, params, ...policy } = options;
  checkToolName(name);
  if (params) checkFields(`${owner}: params`, params, PARAM_FIELDS);
  const tool = { ...policy, name, ...readSchema(copyJson({ ...params, name, description }), input) };
  if (!tool.output) return tool;
  if (tool.run || tool.idempotent !== undefined)
    throw new TypeError(
      `${owner}: \`output\` is for a result that comes from outside, so it cannot have \`${tool.run ? 'run' : 'idempotent'}\`. Use one of the two.`,
    );
  try {
    return { ...tool, parseOutput: parserFor(tool.output) };
  } catch (cause) {
    throw new TypeError(`${owner}: its \`output\` schema cannot be used (${messageOf(cause)}).`, { cause });
  }
}

export function checkToolName(name: string): void {
  if (/^[\w-]{1,128}$/.test(name)) return;
  throw new TypeError(
    `Tool ${JSON.stringify(name)}: the API takes only names of 1 to 128 letters, digits, "_" and "-". Rename it.`,
  );
}
