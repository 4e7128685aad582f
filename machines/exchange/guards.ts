import { isHalting } from '../../src/ledger/ledger.ts';
import * as assistant from './assistant-turn.ts';
import type { ExchangeChartEvent, ExchangeContext } from './context.ts';
import { isLeadingReadOnly } from './early-calls.ts';
import { dueNudge, hasNotice, hasPrompt, hasSteering } from './input-turns.ts';
import { wasToldToSuspend } from './lifecycle.ts';
import { canAdmitCall, isCutOff, nextCall } from './slots.ts';
import { isRoundOver } from './tool-turn.ts';
import { awaitsApproval, awaitsOnlyResults, isIdle, isOverBudget } from './waiting.ts';

const MAX_FEEDBACK = 3;

type Guard = (args: { context: ExchangeContext; event: ExchangeChartEvent }) => boolean;

/** Every question that the Exchange asks. Each reads JSON only: no clock, no randomness, no host code. */
export const guards = {
  isOver: ({ event }) => event.type === 'opened' && event.ledger.stopReason !== null,
  wasToldToSuspend: ({ context }) => wasToldToSuspend(context),
  suspendsToolTurn: ({ context, event }) =>
    wasToldToSuspend(context) && event.type === 'opened' && event.ledger.phase === 'tools',
  isHalted: ({ context }) => isHalting(context.ledger),
  hasUserPrompt: ({ context: { ledger } }) => hasPrompt(ledger) && ledger.kind === 'user',
  hasOtherInput: ({ context }) => hasPrompt(context.ledger) || (context.ledger.phase === 'input' && hasNotice(context)),
  isRetrying: ({ context }) => context.ledger.attempt.backoff !== null,
  isInAssistantTurn: ({ context }) => assistant.isUnderWay(context),

  asksHostForBrief: ({ context }) => context.settings.asksForBrief && context.ledger.brief === null,
  asksWorkflowForBrief: ({ context: { ledger } }) => ledger.workflow !== null && ledger.brief === null,
  needsCompaction: ({ context }) => assistant.needsCompaction(context),
  isLeadingReadOnly: ({ context, event }) => event.type === 'llmCall.toolCall' && isLeadingReadOnly(context, event),
  endsTurn: ({ event }) => event.type === 'xstate.done.actor.llmCall' && assistant.endsTurn(event.output),
  outgrowsChosenModel: ({ context }) => assistant.outgrowsChosenModel(context),
  canRetry: ({ context }) => assistant.canRetry(context),
  canFallBack: ({ context }) => assistant.canFallBack(context),
  canMend: ({ context }) => assistant.nextMend(context) !== undefined,
  hasCompactionFailed: ({ context }) => assistant.hasCompactionFailed(context),
  canCallAgain: ({ context }) => assistant.canCallAgain(context),
  asksForTools: ({ context }) => context.ledger.phase === 'tools',

  isCutOff: ({ context }) => isCutOff(context, nextCall(context)),
  canAdmitCall: ({ context }) => canAdmitCall(context),
  hasCallsLeft: ({ context }) => nextCall(context) !== undefined,
  awaitsApproval: ({ context }) => awaitsApproval(context),
  awaitsOnlyResults: ({ context }) => awaitsOnlyResults(context),
  isIdle: ({ context }) => isIdle(context),
  isOverBudget: ({ context }) => isOverBudget(context),
  suspendsForApproval: ({ context }) => context.approver === 'resume',
  hasNoApprover: ({ context }) => context.approver === 'nobody',
  suspendsForResult: ({ context }) => context.provider === 'resume',
  hasNoProvider: ({ context }) => context.provider === 'nobody',
  isRoundOver: ({ context }) => isRoundOver(context),
  haveCallsEnded: ({ context }) => context.slots.actors.length === 0,

  hasFailed: ({ context: { ledger } }) =>
    (ledger.attempt.failure !== null && ledger.attempt.failure.kind !== 'overflow' && ledger.limit === null) ||
    (ledger.objection?.reason === 'invalid_output' && ledger.repeats.invalid_output > 0),
  isWrappedUp: ({ context }) => context.ledger.limit !== null,
  needsReview: ({ context }) => context.ledger.phase === 'answer' && context.settings.reviewsAnswer,
  isFinalText: ({ context: { ledger } }) => ledger.phase === 'answer' || ledger.phase === 'accepted',
  isRefused: ({ context }) => context.ledger.phase === 'refused',
  isCutAgain: ({ context: { ledger } }) => ledger.phase === 'cut' && ledger.repeats.cut > 0,
  isOverflow: ({ context }) => context.ledger.phase === 'overflow',

  needsProgressCheck: ({ context }) => context.ledger.phase === 'results' && context.settings.checksProgress,
  stopConditionMet: ({ context }) => context.ledger.phase === 'satisfied',
  maxTurnsReached: ({ context: { ledger } }) => ledger.maxTurns > 0 && ledger.turns >= ledger.maxTurns,
  isStuck: ({ context: { ledger } }) =>
    ledger.streak.level === 'stuck' ||
    ledger.repeats.pause > assistant.MAX_PAUSES ||
    (ledger.objection?.reason === 'feedback' && ledger.repeats.feedback >= MAX_FEEDBACK),
  needsNudge: ({ context }) => dueNudge(context.ledger) !== null || hasNotice(context),
  hasSteering: ({ context }) => hasSteering(context.ledger),
  wantsWrapUp: ({ context }) => context.settings.wrapUp,

  owesResults: ({ context: { ledger } }) => ledger.phase === 'tools' && isHalting(ledger),
  isAborted: ({ context }) => context.ledger.aborted,
  hasFault: ({ context }) => context.ledger.fault !== null,

  isUnstored: ({ context }) => context.conversationId === null && context.ledger.workflow !== null,
  wasAnswered: ({ context }) => context.ledger.stopReason === 'end_turn',
  wasAborted: ({ context }) => context.ledger.stopReason === 'aborted',
  wasSuspended: ({ context }) => context.ledger.stopReason === 'suspended',
  wasError: ({ context }) => context.ledger.stopReason === 'error',
} satisfies Record<string, Guard>;
