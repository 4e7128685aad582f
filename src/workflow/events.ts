import type { ToolTypes } from '../tools/tool.ts';
import type { RichResult } from '../tools/tool-result.ts';

/** How a governed call can end. */
export const OUTCOMES = ['done', 'error', 'unknown'] as const;

/** A value as it is once it has been JSON. */
type AsJson<T> = unknown extends T
  ? T
  : T extends { toJSON(): infer Json }
    ? Json
    : T extends ReadonlyMap<unknown, infer Item>
      ? Record<string, AsJson<Item>>
      : T extends ReadonlySet<infer Item>
        ? AsJson<Item>[]
        : T extends bigint
          ? string
          : T extends object
            ? { [Key in keyof T]: AsJson<T[Key]> }
            : T;

type Returned<Output> =
  Output extends RichResult<infer Content, infer Data>
    ? { output: AsJson<Content>; data: AsJson<Data> }
    : { output: AsJson<Output> };

type EventsOf<Name extends string, Input, Output> = { input: AsJson<Input>; toolCallId: string } & (
  | { type: Name }
  | ({ type: `${Name}.done` } & Returned<Awaited<Output>>)
  | { type: `${Name}.error`; error: string }
  | { type: `${Name}.unknown` }
);

type EventsOfEach<Tool> =
  Tool extends ToolTypes<infer Name, infer Input, infer Output>
    ? string extends Name
      ? never
      : EventsOf<Name, Input, Output>
    : never;

/**
 * The events that governed tools send to a workflow, for the `types` of its `setup`. A tool whose type does not know its name,
 * such as the SDK's or an MCP server's, gives none.
 *
 * @example
 * setup({ types: { events: {} as WorkflowEvents<typeof governs> | { type: 'confirmed' } } })
 */
export type WorkflowEvents<Tools extends readonly { readonly name: string }[]> = EventsOfEach<Tools[number]>;
