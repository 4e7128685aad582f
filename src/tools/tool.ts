import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type * as z from 'zod';
import { checkFields, count, flag, func, object, text } from '../fields.ts';
import { type InputSchema, type JsonSchema, type Parsed, readSchema } from './schema.ts';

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

/** How the loop may treat a tool. Without any of these it runs in parallel, and at most once. */
export interface ToolPolicy<Input = unknown, Context = unknown> {
  /** May start while the reply still streams, and may run again after a crash. */
  readOnly?: boolean;
  /** May run again after a crash. */
  idempotent?: boolean;
  /** Waits for the earlier calls of its turn, and the later ones wait for it. */
  exclusive?: boolean;
  needsApproval?: boolean | ((input: Input, options: { context: Context }) => boolean | Promise<boolean>);
  /** Fires the tool's signal, and answers the model with an error. */
  timeoutMs?: number;
}

type InputOf<Schema> = Schema extends z.core.$ZodType ? z.output<Schema> : Record<string, unknown>;

/** What `defineTool` takes. */
export interface ToolOptions<Schema extends InputSchema, Context = unknown>
  extends ToolPolicy<InputOf<Schema>, Context> {
  name: string;
  description: string;
  /** A zod object schema, or JSON Schema. */
  input: Schema;
  /** More fields for the API's tool definition, such as `strict` or `allowed_callers`. */
  params?: Omit<BetaTool, 'name' | 'description' | 'input_schema'>;
  /** Returns text, content blocks, or any other value, which is sent as JSON. A throw becomes an error result. */
  run: (input: InputOf<Schema>, options: ToolContext<Context>) => unknown;
}

/** A tool for `createAgent`. */
export interface Tool<Context = unknown> extends ToolPolicy<never, Context> {
  readonly name: string;
  /** As the API is told of it. */
  readonly definition: BetaTool;
  readonly parse: (input: unknown) => Parsed | Promise<Parsed>;
  readonly run: (input: never, options: ToolContext<Context>) => unknown;
}

const POLICY_FIELDS = {
  readOnly: flag,
  idempotent: flag,
  exclusive: flag,
  needsApproval: (value: unknown) =>
    typeof value === 'function' ? undefined : flag(value) && 'true, false or a function',
  timeoutMs: count(1),
};

const FIELDS = { ...POLICY_FIELDS, name: text, description: text, input: object, params: object, run: func };

/**
 * Defines a tool whose input is validated before it runs, and typed from its schema.
 *
 * @example
 * const read = defineTool({
 *   name: 'read', description: 'Read a file', input: z.object({ path: z.string() }), readOnly: true,
 *   run: ({ path }, { signal }) => readFile(path, { encoding: 'utf8', signal }),
 * });
 */
export function defineTool<Schema extends InputSchema, Context = unknown>(
  options: ToolOptions<Schema, Context>,
): Tool<Context> {
  checkFields(`Tool ${JSON.stringify(options?.name)}`, options, FIELDS, ['name', 'description', 'input', 'run']);
  const { name, description, input, params, ...policy } = options;
  checkToolName(name);
  const { jsonSchema, parse } = readSchema(name, input as z.core.$ZodType | JsonSchema);
  return { ...policy, name, definition: { ...params, name, description, input_schema: jsonSchema }, parse };
}

export function checkToolName(name: string): void {
  if (/^[\w-]{1,64}$/.test(name)) return;
  throw new TypeError(
    `Tool ${JSON.stringify(name)}: the API takes only names of 1 to 64 letters, digits, "_" and "-". Rename it.`,
  );
}
