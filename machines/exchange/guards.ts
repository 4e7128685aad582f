import { gatedCall, nextQuestion, onlyApprovalsRemain } from './approvals.ts';
import {
  canFallBack,
  canRetry,
  hasCompactionFailed,
  MAX_PAUSES,
  needsCompaction,
  needsReply,
} from './assistant-turn.ts';
import { type ExchangeChartEvent, type ExchangeContext, isHalting, isProceeding } from './context.ts';
import { isLeadingReadOnly } from './early-calls.ts';
import { allowsInput, dueNudge, hasPrompt } from './input-turns.ts';
import { nextMend } from './mending.ts';
import { canAdmitCall, isCutOff, startableCall } from './slots.ts';
import { isRoundOver } from './tool-turn.ts';

const MAX_FEEDBACK = 3;

type Guard = (args: { context: ExchangeContext; event: ExchangeChartEvent }) => boolean;

/** Every question that the Exchange asks. Each reads JSON only: no clock, no randomness, no host code. */
export const guards = {
  hasUserPrompt: ({ context }) => hasPrompt(context) && context.ledger.kind === 'user',
  hasOtherPrompt: ({ context }) => hasPrompt(context),
  hasSteering: ({ context: { ledger } }) =>
    ledger.inbox.length > 0 && ledger.phase !== 'overflow' && !ledger.isContinued && allowsInput(ledger),
  needsNudge: ({ context }) => dueNudge(context.ledger) !== null,

  isSuspending: ({ context }) => context.suspending && !isHalting(context) && context.slots.length === 0,
  isAborted: ({ context }) => context.ledger.aborted,
  isInterrupted: ({ context }) => !isProceeding(context),
  hasFailed: ({ context: { fault, attempt, ledger } }) =>
    fault !== null ||
    (attempt.failure !== null && ledger.limit === null) ||
    (ledger.objection?.reason === 'invalid_output' && ledger.repeats.invalid_output > 0),

  asksForTools: ({ context }) => context.ledger.phase === 'tools',
  needsReview: ({ context }) => context.ledger.phase === 'answer' && context.settings.reviewsAnswer,
  isFinalText: ({ context: { ledger } }) => ledger.phase === 'answer' || ledger.phase === 'accepted',
  isRefused: ({ context }) => context.ledger.phase === 'refused',
  isCutAgain: ({ context: { ledger } }) => ledger.phase === 'cut' && ledger.repeats.cut > 0,
  isOverflow: ({ context }) => context.ledger.phase === 'overflow' && !needsCompaction(context),

  needsProgressCheck: ({ context }) => context.ledger.phase === 'results' && context.settings.checksProgress,
  stopConditionMet: ({ context }) => context.ledger.phase === 'satisfied',
  maxTurnsReached: ({ context: { ledger } }) => ledger.maxTurns > 0 && ledger.turns >= ledger.maxTurns,
  isStuck: ({ context: { ledger } }) =>
    ledger.streak.level === 'stuck' ||
    ledger.repeats.pause > MAX_PAUSES ||
    (ledger.objection?.reason === 'feedback' && ledger.repeats.feedback >= MAX_FEEDBACK),
  wantsWrapUp: ({ context }) => context.settings.wrapUp,
  isWrappingUp: ({ context }) => context.ledger.limit !== null,
  isWrappedUp: ({ context: { ledger, attempt } }) =>
    ledger.limit !== null && (ledger.phase === 'final' || attempt.failure !== null),

  canRetry: ({ context }) => canRetry(context),
  canFallBack: ({ context }) => canFallBack(context),
  canMend: ({ context }) => nextMend(context) !== undefined,
  hasCompactionFailed: ({ context }) => hasCompactionFailed(context),
  needsCompaction: ({ context }) => needsCompaction(context),
  needsReply: ({ context }) => needsReply(context),
  isLeadingReadOnly: ({ context, event }) => event.type === 'llmCall.toolCall' && isLeadingReadOnly(context, event),

  isCutOff: ({ context }) => isCutOff(context),
  canAdmitCall: ({ context }) => canAdmitCall(context),
  canStartCall: ({ context }) => startableCall(context) !== undefined,
  needsApproval: ({ context }) => gatedCall(context) !== undefined,
  canAskApprover: ({ context }) => nextQuestion(context) !== undefined,
  onlyApprovalsRemain: ({ context }) => onlyApprovalsRemain(context),
  canGoOn: ({ context }) => !onlyApprovalsRemain(context),
  suspendsForApproval: ({ context }) => context.approver === 'resume',
  hasNoApprover: ({ context }) => context.approver === 'nobody',
  isRoundOver: ({ context }) => isRoundOver(context),

  isOver: ({ event }) => event.type === 'opened' && event.ledger.stopReason !== null,
  wasAnswered: ({ context }) => context.ledger.stopReason === 'end_turn',
  wasAborted: ({ context }) => context.ledger.stopReason === 'aborted',
  wasSuspended: ({ context }) => context.ledger.stopReason === 'suspended',
  wasError: ({ context }) => context.ledger.stopReason === 'error',
} satisfies Record<string, Guard>;
