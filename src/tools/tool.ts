import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type * as z from 'zod';
import { checkFields, func, object, text } from '../fields.ts';
import { copyJson } from '../history/json.ts';
import { type AnyInput, PARAM_FIELDS, POLICY_FIELDS, type ToolParams, type ToolPolicy } from './policy.ts';
import { type InputSchema, type Parse, readSchema } from './schema.ts';

export type { ToolPolicy };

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

type InputOf<Schema> = Schema extends z.core.$ZodType ? z.output<Schema> : Record<string, unknown>;

/** What `defineTool` takes. */
export interface ToolOptions<Schema extends InputSchema, Context = unknown>
  extends ToolPolicy<InputOf<Schema>, Context> {
  name: string;
  description: string;
  /** A zod object schema, or JSON Schema. */
  input: Schema;
  /** More fields for the API's tool definition, such as `strict` or `allowed_callers`. */
  params?: ToolParams;
  /** Returns text, content blocks, or any other value, which is sent as JSON. A throw becomes an error result. */
  run: (input: InputOf<Schema>, options: ToolContext<Context>) => unknown;
}

/** A tool for `createAgent`. */
export interface Tool<Context = unknown> extends ToolPolicy<AnyInput, Context> {
  readonly name: string;
  /** As the API is told of it. */
  readonly definition: BetaTool;
  readonly parse: Parse;
  readonly run: (input: never, options: ToolContext<Context>) => unknown;
}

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
  const owner = `Tool ${JSON.stringify(options?.name)}`;
  checkFields(owner, options, FIELDS, ['name', 'description', 'input', 'run']);
  const { name, description, input, params, ...policy } = options;
  checkToolName(name);
  if (params) checkFields(`${owner}: params`, params, PARAM_FIELDS);
  return { ...policy, name, ...readSchema(copyJson({ ...params, name, description }), input) };
}

export function checkToolName(name: string): void {
  if (/^[\w-]{1,128}$/.test(name)) return;
  throw new TypeError(
    `Tool ${JSON.stringify(name)}: the API takes only names of 1 to 128 letters, digits, "_" and "-". Rename it.`,
  );
}
