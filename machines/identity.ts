import type { AnyStateMachine } from 'xstate';

/** The `meta` of each of our charts. A host's machine may have the same id, and another copy of the package the same chart. */
export const OURS = { library: 'turnchart' } as const;

/** Which of our charts a machine is, if any. */
export function chartOf(machine: AnyStateMachine | undefined): string | undefined {
  return machine?.config.meta?.library === OURS.library ? machine.id : undefined;
}
