import type { Limit } from '../../src/ledger/result.ts';
import * as approvals from './approvals.ts';
import * as assistant from './assistant-turn.ts';
import { addEarlyCall } from './early-calls.ts';
import * as input from './input-turns.ts';
import * as lifecycle from './lifecycle.ts';
import { mend } from './mending.ts';
import { action, announcement, type EventOf, stepActions } from './step.ts';
import * as stopping from './stopping.ts';
import * as tools from './tool-turn.ts';

/** Everything that the Exchange does. None of it touches the world: that is left to actors and listeners. */
export const actions = {
  ...stepActions,

  holdUntilOpen: action(lifecycle.holdUntilOpen),
  open: action(lifecycle.open),
  dropRestoredChildren: action(lifecycle.dropRestoredChildren),
  stop: action(lifecycle.stop),
  keepUndelivered: action(input.keepUndelivered),
  failToClose: action(lifecycle.failToClose),
  announceEnd: announcement((context) => [{ type: 'exchange_end', result: lifecycle.resultIn(context) }]),

  abort: action(stopping.abort),
  suspend: action(stopping.suspend),
  fail: action(stopping.failWith),
  reachLimit: action((step, _, limit: Limit) => step.commit({ type: 'limit_reached', limit })),
  keepReview: action((step, { output, objection }: EventOf<'reviewed'>) => {
    step.context.output = output;
    step.commit({ type: 'answer_reviewed', objection });
  }),
  keepProgressCheck: action((step, { stop }: EventOf<'progressChecked'>) =>
    step.commit({ type: 'progress_checked', stop }),
  ),

  acceptSteering: action(input.acceptSteering),
  takeUserTurn: action(input.takeUserTurn),
  takeSystemTurn: action(input.takeSystemTurn),

  openAssistantTurn: announcement(() => [{ type: 'turn_start', actor: 'assistant' }]),
  closeAssistantTurn: announcement(() => [{ type: 'turn_end', actor: 'assistant' }]),
  spawnLlmCall: action(assistant.spawnLlmCall),
  keepReply: action(assistant.keepReply),
  keepSummary: action(assistant.keepSummary),
  skipCompaction: action(assistant.skipCompaction),
  mend: action(mend),
  planRetry: action(assistant.planRetry),
  planFallback: action(assistant.planFallback),
  addEarlyCall: action(addEarlyCall),

  openToolTurn: announcement(tools.toolTurnStart),
  closeToolTurn: action(tools.closeToolTurn),
  spawnToolExecution: action(tools.spawnToolExecution),
  noteChecked: action(tools.noteChecked),
  startCall: action(tools.startCall),
  keepResult: action(tools.keepResult),
  answerUnknown: action(tools.answerUnknown),

  requestApproval: action(approvals.requestApproval),
  askApprover: action(approvals.askApprover),
  decide: action((step, event: EventOf<'approve' | 'deny'>) => approvals.decide(step, approvals.decisionOf(event))),
  failForApproval: action((step) => stopping.failWith(step, { error: approvals.noApproverError(step.context) })),

  addSubAgentCall: action((step, { call }: EventOf<'subAgent.called'>) =>
    step.commit({ type: 'llm_call_ended', call }),
  ),
  adoptRequest: action(approvals.adoptRequest),
  noteSubAgentWaiting: action(approvals.noteSubAgentWaiting),
};
