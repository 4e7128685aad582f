import type { MachineContext, StateValue } from 'xstate';

/** Where a conversation's workflow stands, as JSON. */
export interface WorkflowState<Value = StateValue, Context = MachineContext> {
  value: Value;
  context: Context;
  status: 'active' | 'done';
  tags: string[];
  /** What its history states remember, if any does. */
  historyValue?: Record<string, { id: string }[]>;
  /** The machine's output, once it is done. */
  output?: unknown;
}

/** An event for a workflow, as JSON. */
export interface WorkflowEvent {
  type: string;
  [field: string]: unknown;
}

/** The event with which a workflow's first state is stored. */
export const BEGUN = 'xstate.init';
