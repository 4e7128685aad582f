import { enqueueActions } from 'xstate';
import type { Limit } from '../../src/ledger/result.ts';
import * as approvals from './approvals.ts';
import * as assistant from './assistant-turn.ts';
import type { ExchangeChartEvent, ExchangeContext } from './context.ts';
import { decisionOf } from './decision-event.ts';
import { addEarlyCall } from './early-calls.ts';
import * as input from './input-turns.ts';
import * as lifecycle from './lifecycle.ts';
import * as results from './results.ts';
import { action, announcement, type EventOf } from './step.ts';
import * as tools from './tool-turn.ts';
import * as waiting from './waiting.ts';
import { takeHostEvent } from './workflow.ts';

/** Everything that the Exchange does. None of it has effects: those are left to its children and its outbox. */
export const actions = {
  open: action(lifecycle.open),
  abort: action(lifecycle.abort),
  fail: action(lifecycle.fail),
  stop: action(lifecycle.stop),
  failToClose: action(lifecycle.failToClose),

  acceptSteering: action(input.acceptSteering),
  keepNotice: action(input.keepNotice),
  keepUndelivered: action(input.keepUndelivered),
  takeUserTurn: action(input.takeUserTurn),
  takeSystemTurn: action(input.takeSystemTurn),

  openAssistantTurn: announcement(() => ({ type: 'turn_start', actor: 'assistant' })),
  closeAssistantTurn: announcement(() => ({ type: 'turn_end', actor: 'assistant' })),
  keepBrief: action(assistant.keepBrief),
  dropChosenModel: action((step) =>
    step.commit({ type: 'briefed', brief: { ...step.context.ledger.brief, model: undefined } }),
  ),
  spawnLlmCall: action(assistant.spawnLlmCall),
  cancelLlmCall: action((step) => step.send({ to: 'llmCall', event: { type: 'cancel' } })),
  keepReply: action(assistant.keepReply),
  keepSummary: action(assistant.keepSummary),
  keepCancelledCall: action(assistant.keepCancelledCall),
  skipCompaction: action((step) => step.commit({ type: 'compaction_ended', summary: [], replaced: 0 })),
  mend: action(assistant.mend),
  planRetry: action(assistant.planRetry),
  planFallback: action(assistant.planFallback),
  addEarlyCall: action(addEarlyCall),

  openToolTurn: action(tools.openToolTurn),
  admitCalls: action(tools.admitCalls),
  startOrAsk: action(tools.startOrAsk),
  keepResult: action(tools.keepResult),
  // `keepResult` and `admitCalls` in one action, since in a wide turn each action costs as much as the call itself.
  replaceCall: action((step, event: Parameters<typeof tools.keepResult>[1]) => {
    tools.keepResult(step, event);
    tools.admitCalls(step);
  }),
  answerCutOffCalls: action(tools.answerCutOffCalls),
  tellCalls: action(tools.tellCalls),
  closeToolTurn: action(tools.closeToolTurn),
  answerStoppedCalls: action(tools.answerStoppedCalls),
  parkCalls: action(tools.parkCalls),

  decide: action((step, event: EventOf<'approve' | 'deny'>) => approvals.decide(step, decisionOf(event))),
  failForApproval: action((step) => lifecycle.fail(step, { error: waiting.noApproverError(step.context) })),
  provideResult: action(results.provideResult),
  keepVerdict: action(results.keepVerdict),
  failForResult: action((step) => lifecycle.fail(step, { error: waiting.noProviderError(step.context) })),

  sendToWorkflow: action(takeHostEvent),
  stopIfItFailed: enqueueActions<
    ExchangeContext,
    ExchangeChartEvent,
    undefined,
    ExchangeChartEvent,
    never,
    never,
    never,
    never,
    never
  >(({ context: { ledger }, enqueue }) => ledger.fault && enqueue.raise({ type: 'fault', error: ledger.fault })),

  addSubAgentCall: action((step, { call, callIds }: EventOf<'subAgent.called'>) =>
    step.commit({ type: 'llm_call_ended', call, callIds }),
  ),
  noteSubAgentAsked: action(approvals.noteSubAgentAsked),
  noteSubAgentWaiting: action(waiting.noteSubAgentWaiting),
  noteSubAgentAwaits: action((step, { index, request }: EventOf<'subAgent.awaits'>) =>
    results.requestResult(step, { index, request, nested: true }),
  ),
  noteSubAgentStopped: action((step) => step.commit({ type: 'progress_checked', stop: true })),

  keepReview: action((step, { output, objection }: EventOf<'reviewed'>) => {
    step.context.output = output;
    step.commit({ type: 'answer_reviewed', objection });
  }),
  keepProgressCheck: action((step, { stop }: EventOf<'progressChecked'>) =>
    step.commit({ type: 'progress_checked', stop }),
  ),
  reachLimit: action((step, _, limit: Limit) => step.commit({ type: 'limit_reached', limit })),
};
