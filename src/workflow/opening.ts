import { anything, checkFields, list, object, oneOf } from '../fields.ts';
import { changedName, isToolChange } from '../history/briefing.ts';
import { blocksOf, isToolUse, type Message } from '../history/message.ts';
import type { Fact } from '../ledger/fact.ts';
import { strictJson } from '../ledger/patch.ts';
import { BEGUN, type WorkflowState } from '../ledger/workflow.ts';
import { type Governor, workflowError } from './governor.ts';

const STATE_FIELDS = {
  value: (value: unknown) => (typeof value === 'string' ? undefined : object(value) && 'a state value'),
  context: object,
  status: oneOf(['active', 'done']),
  tags: list,
  historyValue: object,
  output: anything,
};

function begunIn(state: WorkflowState): Fact {
  return { type: 'workflow_changed', event: { type: BEGUN }, patch: { set: state } };
}

/** The fact that brings in the `workflow` of an earlier result, if the host passed one. */
export function importedWorkflow(given: Partial<WorkflowState> | undefined): Fact[] {
  if (given === undefined) return [];
  checkFields('`workflow`, which is that of the last result', given, STATE_FIELDS, ['value']);
  return [begunIn(strictJson({ context: {}, status: 'active', tags: [], ...given } as WorkflowState, 'workflow'))];
}

/**
 * The facts that must precede an Exchange of this agent in a conversation whose workflow is in `state`. Throws if the
 * two do not fit. `imported` is a history that the host passed in.
 */
export function workflowFacts(
  governor: Governor | undefined,
  state: WorkflowState | null,
  input?: unknown,
  imported: readonly Message[] = [],
): Fact[] {
  if (!governor) {
    if (!state) return [];
    throw workflowError('A workflow governs this conversation, and this agent has none. Pass it to createAgent.');
  }
  if (state) {
    governor.resolve(state);
    return [];
  }
  // Beginning again would let the model repeat what the workflow allows only once.
  const names = imported
    .flatMap(({ content }) => blocksOf(content))
    .flatMap((block) => (isToolUse(block) ? block.name : isToolChange(block) ? changedName(block) : []));
  if (names.some((name) => governor.tools.includes(name)))
    throw workflowError(
      'These `messages` come from a governed conversation, so its workflow cannot begin again. Pass `{ messages, workflow }` from the last result.',
    );
  return [begunIn(governor.begin(input))];
}
