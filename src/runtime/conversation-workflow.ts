import { type AnyEventObject, type AnyStateMachine, enqueueActions } from 'xstate';
import type { ConversationContext } from '../../machines/conversation.ts';
import type { WorkflowChangedEvent } from '../../machines/outbox.ts';
import { resultOf } from '../ledger/ending.ts';
import { withFacts } from '../ledger/fold.ts';
import { emptyLedger } from '../ledger/ledger.ts';
import { patched } from '../ledger/patch.ts';
import { BEGUN, type WorkflowEvent, type WorkflowState } from '../ledger/workflow.ts';
import { messageOf } from '../thrown.ts';
import { copied } from '../to-host.ts';
import { type Governor, readHostEvent } from '../workflow/governor.ts';
import { importedWorkflow, workflowFacts } from '../workflow/opening.ts';
import { deliver } from './watch.ts';

/** Between Exchanges, it is the conversation that begins and advances the agent's workflow. */
export function workflowActions(governor: Governor | undefined): AnyStateMachine['implementations']['actions'] {
  const step = (move: (context: ConversationContext, event: AnyEventObject) => WorkflowChangedEvent | undefined) =>
    enqueueActions(({ context, event, enqueue }) => {
      try {
        const changed = move(context as ConversationContext, event);
        if (!changed) return;
        enqueue.assign({ workflow: changed.workflow });
        if (changed.event.type === BEGUN) return;
        enqueue.raise(copied(changed));
        enqueue(({ self }) => deliver(self, changed));
      } catch (cause) {
        const error = { code: 'workflow_error', message: messageOf(cause) };
        const { messages, workflow = null } = context;
        const result = resultOf({ ...emptyLedger(), messages, workflow, stopReason: 'error', error }, undefined, null);
        enqueue.assign({ result });
        enqueue(({ self }) => deliver(self, { type: 'exchange_end', exchangeId: '', result }));
      }
    });
  const changeTo = (
    workflow: unknown,
    event: WorkflowEvent,
    { result }: ConversationContext,
  ): WorkflowChangedEvent => ({
    type: 'workflow_changed',
    exchangeId: result?.exchangeId ?? '',
    event,
    workflow: workflow as WorkflowState,
  });
  const stateIn = ({ workflow, workflowInput, messages }: ConversationContext): WorkflowState => {
    const given = withFacts(emptyLedger(), importedWorkflow(workflow));
    return withFacts(given, workflowFacts(governor, given.workflow, workflowInput, messages)).workflow as WorkflowState;
  };
  return {
    beginWorkflow: step((context) => governor && changeTo(stateIn(context), { type: BEGUN }, context)),
    advanceWorkflow: step((context, { event: given }) => {
      const [state, event] = [stateIn(context), readHostEvent(governor, given)];
      const patch = governor?.advance(state, event);
      return patch && changeTo(patched(state, patch), event, context);
    }),
  };
}
