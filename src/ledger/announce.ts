import type { Prompt, ToolUse } from '../history/message.ts';
import { citationsIn } from '../history/server-tools.ts';
import type { EventBody, InputSource } from './events.ts';
import { type Fact, isDiscarded } from './fact.ts';
import { awaitedResult, type Ledger, pendingApproval, requestOf } from './ledger.ts';
import { patched } from './patch.ts';
import type { LlmCallRecord } from './result.ts';
import type { Settlement } from './tool-outcome.ts';
import { BEGUN, type WorkflowEvent, type WorkflowState } from './workflow.ts';

/**
 * The events that a fact stands for, given the ledger before it. A running chart announces them as it commits the fact,
 * and a stored log is replayed as the same. What leaves no fact, such as a delta or a call that starts early, is built
 * by the other functions here.
 */
export function eventsOf(fact: Fact, ledger: Ledger): EventBody[] {
  const { calls } = ledger.round;
  switch (fact.type) {
    case 'input_delivered':
      return ledger.inbox.slice(0, 1).flatMap(({ source, content }) => {
        const actor = source === 'prompt' && ledger.kind !== 'user' ? 'system' : 'user';
        return inputTurn(ledger, actor, source, content);
      });
    case 'notified':
      return inputTurn(ledger, 'system', 'late_result', fact.content);
    case 'nudged':
      return inputTurn(ledger, 'system', 'nudge', fact.text);
    case 'llm_call_ended': {
      const { call, reply } = fact;
      if (call.exchangeId !== ledger.exchangeId) return [];
      const end = llmCallEnd(call, call.purpose === 'compaction' ? call.outcome !== 'completed' : isDiscarded(reply));
      const citations = reply && citationsIn(reply.content);
      return [citations ? Object.assign(end, { citations }) : end];
    }
    case 'retry_planned': {
      const { fallbacks, number, failure } = ledger.attempt;
      const attempt = fact.fallbacks !== fallbacks ? 1 : number + Number(failure?.kind !== 'resend');
      return failure
        ? [{ type: 'retry', attempt, delayMs: fact.delayMs, model: fact.model, error: failure.error }]
        : [];
    }
    case 'compaction_ended':
      return fact.summary.length > 0
        ? [{ type: 'compaction', llmCallId: ledger.llmCalls.at(-1)?.llmCallId ?? '', replaced: fact.replaced }]
        : [];
    case 'history_edited':
      return [{ type: 'history_mended', reason: fact.reason, change: fact.change }];
    // A sub-agent announces its own requests and their answers.
    case 'approval_requested':
      return fact.nested ? [] : [{ type: 'approval_request', ...requestOf(fact) }];
    case 'approval_decided':
      return pendingApproval(ledger, fact.decision.toolCallId)?.nested
        ? []
        : [{ type: 'approval_resolved', ...fact.decision }];
    case 'result_requested':
      return fact.nested ? [] : [{ type: 'result_request', ...fact.request }];
    case 'result_judged': {
      const { toolCallId, problem } = fact;
      return problem && !awaitedResult(ledger, toolCallId)?.nested
        ? [{ type: 'result_refused', toolCallId, problem }]
        : [];
    }
    case 'workflow_changed': {
      const workflow = patched(ledger.workflow, fact.patch) as WorkflowState;
      // `exchange_start` tells of the first state.
      return fact.event.type === BEGUN ? [] : [{ type: 'workflow_changed', event: wholeEvent(fact, ledger), workflow }];
    }
    case 'tool_started':
      return [toolStart(calls[fact.index] as ToolUse)];
    case 'tool_ended':
      return [...withdrawnRequests(ledger, fact.index), toolEnd(calls[fact.index] as ToolUse, fact)];
    default:
      return [];
  }
}

/** A workflow's event as its machine gets it. */
export function wholeEvent(
  { event, isHosts }: { event: WorkflowEvent; isHosts?: true },
  { round }: Ledger,
): WorkflowEvent {
  return !isHosts && event.type.endsWith('.done') ? { ...event, ...round.returned } : event;
}

export function exchangeStart(
  { kind, workflow }: Pick<Ledger, 'kind' | 'workflow'>,
  resumed: boolean,
  conversationId: string | null,
): EventBody {
  const event: EventBody = { type: 'exchange_start', kind, resumed };
  if (conversationId !== null) event.conversationId = conversationId;
  if (workflow) event.workflow = workflow;
  return event;
}

export function llmCallEnd(call: LlmCallRecord, discarded: boolean): EventBody {
  return { type: 'llm_call_end', ...call, discarded };
}

export function toolCall({ id, name, input }: ToolUse): EventBody {
  return { type: 'tool_call', toolCallId: id, name, input };
}

export function toolStart({ id, name }: ToolUse): EventBody {
  return { type: 'tool_start', toolCallId: id, name };
}

export function toolEnd({ id: toolCallId, name }: ToolUse, settlement: Settlement): EventBody {
  const { outcome, result, uncut, data, output, isUncertain } = settlement;
  const isError = result.is_error === true;
  const sent = result.content ?? '';
  const event: EventBody = { type: 'tool_end', toolCallId, name, outcome, isError, content: uncut ?? sent };
  if (uncut) event.truncated = sent;
  if (data !== undefined) event.data = data;
  if (output !== undefined) event.output = output;
  if (isUncertain) event.isUncertain = true;
  return event;
}

export function unansweredEnd({ id, name }: ToolUse, outcome: 'discarded' | 'suspended'): EventBody {
  return { type: 'tool_end', toolCallId: id, name, outcome, isError: false, content: '' };
}

/** A whole user or system turn. Its id is the same live and when loaded from a store. */
function inputTurn(ledger: Ledger, actor: 'user' | 'system', source: InputSource, content: Prompt): EventBody[] {
  return [
    { type: 'turn_start', actor, inputId: `${ledger.exchangeId}.input${ledger.inputs + 1}`, source, content },
    { type: 'turn_end', actor },
  ];
}

/** A call that ends while it awaits approval needs no answer any more. */
function withdrawnRequests({ round }: Ledger, at: number): EventBody[] {
  const asked = round.approvals.find(({ index, nested }) => index === at && !nested);
  if (!asked || asked.decision) return [];
  const { toolCallId } = asked.request;
  return [{ type: 'approval_resolved', toolCallId, approved: false, reason: 'The exchange stopped.' }];
}
