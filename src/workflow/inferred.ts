import type { AnyStateMachine, EventFromLogic, InputFrom, SnapshotFrom } from 'xstate';
import type { WorkflowEvent, WorkflowState } from '../ledger/workflow.ts';
import type { ToolTypes } from '../tools/tool.ts';
import type { RichResult } from '../tools/tool-result.ts';

// The types that flow from a host's tools to its machine, and from its machine to its agent.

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

/** What an agent's types know of its workflow. As it stands here, it fits any machine. */
export type WorkflowTypes = { state: WorkflowState; event: WorkflowEvent; input: unknown };

/** The events that are not a tool's. The mapping lets one that is declared as an interface pass for a `WorkflowEvent`. */
type HostEvents<Event> = Event extends { toolCallId: string; input: unknown }
  ? never
  : { [Key in keyof Event]: Event[Key] };

/** The `WorkflowTypes` of one machine. */
export type TypesOf<Machine extends AnyStateMachine> = 0 extends 1 & SnapshotFrom<Machine>['value']
  ? WorkflowTypes
  : {
      state: WorkflowState<SnapshotFrom<Machine>['value'], SnapshotFrom<Machine>['context']>;
      event: HostEvents<EventFromLogic<Machine>> & { type: string };
      input: InputFrom<Machine>;
    };
