import { textOf } from '../../history/message.ts';
import { canonical } from '../../json/text.ts';
import type { EventBody } from '../../ledger/events.ts';
import { patched } from '../../ledger/patch.ts';
import type { WorkflowEvent, WorkflowState } from '../../ledger/workflow.ts';
import type { Governor } from '../../workflow/governor.ts';
import type { WorkflowStep } from '../report/report.ts';
import { violate } from './invariants.ts';
import type { Monitor } from './monitor.ts';

/**
 * Follows the workflow through the events of one transition, which are those of one write. The monitor advances a
 * copy of its own, by what it saw tools do and the host send, and the Exchange must announce just that. It adds
 * what it takes to `steps`.
 */
export function afterWrite(
  before: Monitor,
  events: readonly EventBody[],
  governor: Governor,
  steps: WorkflowStep[],
): Monitor {
  let { workflow, flight, queued } = before;
  /** The events that the workflow takes, and that must be announced next. */
  const owed: [type: string, WorkflowState][] = [];
  function send(event: WorkflowEvent): void {
    const next = advanced(governor, workflow as WorkflowState, event);
    if (!next) return;
    owed.push([event.type, next]);
    steps.push({ governor, state: workflow as WorkflowState, event });
    workflow = next;
  }

  for (const [at, event] of events.entries()) {
    if (event.type === 'exchange_start') {
      if (workflow && canonical(workflow) !== canonical(event.workflow))
        violate('workflow', `It was in ${nameOf(workflow)}, and opens in ${nameOf(event.workflow)}.`);
      workflow = event.workflow;
      if (workflow) steps.push({ governor, state: workflow });
    } else if (event.type === 'tool_end' && event.toolCallId === flight?.id && event.outcome !== 'suspended') {
      const { run, ending } = before.calls[flight.id] ?? {};
      const kind = run === 'succeeded' ? 'done' : run === 'failed' && !ending?.isUncertain ? 'error' : 'unknown';
      const details = { done: { output: ending?.output }, error: { error: textOf(event.content) }, unknown: {} };
      send({ type: `${event.name}.${kind}`, input: flight.input, toolCallId: flight.id, ...details[kind] });
      for (const waiting of queued) send(waiting);
      [flight, queued] = [null, []];
    } else if (event.type === 'workflow_changed') {
      const { type, toolCallId: id, input } = event.event;
      if (owed.length === 0) {
        const isStart = governor.tools.includes(type);
        if (!isStart && governor.isReserved(type))
          violate('outcome', `The workflow was sent ${type}, and no call had just ended.`);
        if (flight) violate('outcome', `The workflow was sent ${type} while ${flight.id} was in flight.`);
        if (isStart && !events.slice(at).some((each) => each.type === 'tool_start' && each.toolCallId === id))
          violate('outcome', `The workflow was sent ${type}, and the call's start is not in the same write.`);
        if (isStart) flight = { id: String(id), input };
        send(event.event);
      }
      const [expected, state] = owed.shift() ?? [type, undefined];
      if (expected !== type) violate('outcome', `The workflow was sent ${type}, and ${expected} was due.`);
      if (canonical(state) !== canonical(event.workflow))
        violate('workflow', `After ${type} it is in ${nameOf(event.workflow)}, and its machine says ${nameOf(state)}.`);
    }
  }
  if (owed[0]) violate('outcome', `The workflow was not sent ${owed[0][0]} in the write that has the call's result.`);
  return workflow === before.workflow && flight === before.flight ? before : { ...before, workflow, flight, queued };
}

/** A machine that refuses an event, or throws, stays where it is. */
function advanced(governor: Governor, state: WorkflowState, event: WorkflowEvent): WorkflowState | undefined {
  try {
    const patch = governor.advance(state, event);
    return patch && (patched(state, patch) as WorkflowState);
  } catch {
    return undefined;
  }
}

function nameOf(state: WorkflowState | undefined): string {
  return state ? JSON.stringify([state.value, state.context]) : 'no new state';
}
