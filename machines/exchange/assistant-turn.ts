import { summaryLength } from '../../src/history/compaction.ts';
import { copyJson } from '../../src/history/json.ts';
import { openServerCalls } from '../../src/history/mend.ts';
import { classifyReply, summaryOf, withoutCalls } from '../../src/history/reply.ts';
import { isDiscarded, type KeptReply } from '../../src/ledger/fact.ts';
import type { LlmCallPurpose, LlmCallRecord } from '../../src/ledger/result.ts';
import { isRejection } from '../../src/mend/closing.ts';
import { wouldCompactionHelp } from '../../src/mend/shrink.ts';
import type { Failure, LlmCallInput, LlmCallReport } from '../llm-call.ts';
import { type ExchangeContext, FIRST_ATTEMPT, isHalting, isProceeding } from './context.ts';
import { settleDraft } from './early-calls.ts';
import type { Step } from './step.ts';

export const MAX_PAUSES = 10;

export function needsReply(context: ExchangeContext): boolean {
  const { phase, repeats } = context.ledger;
  if (!isProceeding(context) || context.attempt.failure) return false;
  return (
    phase === 'input' ||
    phase === 'results' ||
    phase === 'checked' ||
    (phase === 'paused' && repeats.pause <= MAX_PAUSES)
  );
}

/** The API cannot compact in the middle of a turn, and a second summary in a row would free nothing. */
function canCompact({ settings, ledger, lastFailure }: ExchangeContext): boolean {
  return (
    settings.compactAtTokens > 0 &&
    ledger.repeats.compaction === 0 &&
    ledger.phase !== 'paused' &&
    openServerCalls(ledger.messages).ids.size === 0 &&
    wouldCompactionHelp(ledger, lastFailure)
  );
}

export function needsCompaction(context: ExchangeContext): boolean {
  const { settings, ledger, attempt } = context;
  if (settings.compactAtTokens === 0 || !isProceeding(context) || attempt.failure) return false;
  const isFull =
    ledger.phase === 'overflow' || (needsReply(context) && ledger.contextTokens >= settings.compactAtTokens);
  return isFull && canCompact(context);
}

export function canRetry(context: ExchangeContext): boolean {
  const { failure, number, stalls, resent } = context.attempt;
  const { attempts, maxDelayMs } = context.settings.retry;
  if (!failure || !isProceeding(context)) return false;
  if (failure.kind === 'resend') return !resent.includes(failure.error.code);
  const isRetryable = failure.kind === 'transient' || (failure.kind === 'stall' && stalls === 0);
  return isRetryable && number < attempts && (failure.retryAfterMs ?? 0) <= maxDelayMs;
}

export function canFallBack(context: ExchangeContext): boolean {
  const { failure, model } = context.attempt;
  const isOutage = failure?.kind === 'transient' || failure?.kind === 'stall';
  return isOutage && isProceeding(context) && model + 1 < context.settings.models.length;
}

export function hasCompactionFailed(context: ExchangeContext): boolean {
  return (
    context.attempt.failure !== null &&
    isProceeding(context) &&
    context.ledger.llmCalls.at(-1)?.purpose === 'compaction'
  );
}

export function planRetry(step: Step): void {
  const { attempt, settings } = step.context;
  if (!attempt.failure) return;
  const { kind, error, retryAfterMs, jitter } = attempt.failure;
  if (kind === 'resend') {
    planAttempt(step, { resent: [...attempt.resent, error.code] }, 0);
    return;
  }
  const backoff = Math.min(
    settings.retry.maxDelayMs,
    settings.retry.baseDelayMs * 2 ** Math.min(attempt.number - 1, 30),
  );
  const next = { number: attempt.number + 1, stalls: attempt.stalls + Number(kind === 'stall') };
  planAttempt(step, next, retryAfterMs ?? Math.round(backoff * (1 - jitter / 4)));
}

export function planFallback(step: Step): void {
  planAttempt(step, { ...FIRST_ATTEMPT, model: step.context.attempt.model + 1 }, 0);
}

function planAttempt(step: Step, next: Partial<ExchangeContext['attempt']>, delayMs: number): void {
  const { context } = step;
  const { failure } = context.attempt;
  if (!failure) return;
  context.attempt = { ...context.attempt, ...next, failure: null, retryAt: failure.endedAt + delayMs };
  step.announce({
    type: 'retry',
    attempt: context.attempt.number,
    delayMs,
    model: modelOf(context),
    error: failure.error,
  });
}

function modelOf({ settings, attempt }: ExchangeContext): string {
  return settings.models[attempt.model] as string;
}

export function spawnLlmCall(step: Step, _event: unknown, asksFor: 'reply' | 'compaction'): void {
  const { exchangeId, llmCalls, limit, messages } = step.context.ledger;
  const purpose: LlmCallPurpose = asksFor === 'reply' && limit !== null ? 'wrap_up' : asksFor;
  const messageCount = asksFor === 'reply' ? messages.length : summaryLength(messages, step.context.isTooLong);
  const call = { llmCallId: `${exchangeId}.${llmCalls.length + 1}`, model: modelOf(step.context), purpose };
  step.context.isCalling = true;
  step.announce({ type: 'llm_call_start', ...call });
  step.spawn('llmCall', 'llmCall', { ...call, messageCount } satisfies LlmCallInput);
}

export function keepReply(step: Step, { output: report }: { output: LlmCallReport }): void {
  const { context } = step;
  const { kept, failure } = readReport(context, report);
  const { contextTokens, container, stopDetails, badInputs } = report;
  const reply = kept && { ...kept, contextTokens, container, stopDetails, badInputs };
  if (kept?.kind === 'overflow') context.isTooLong = report.failure !== undefined;
  endLlmCall(step, { ...report, failure }, reply, isDiscarded(reply), failure ?? report.failure);
  settleDraft(step, kept?.kind === 'tools');
}

/** What is kept of a finished LlmCall, and how it failed if it did. */
function readReport(
  context: ExchangeContext,
  { call, blocks, failure }: LlmCallReport,
): { kept?: Pick<KeptReply, 'kind' | 'content'>; failure?: Failure } {
  const isWrapUp = call.purpose === 'wrap_up';
  // A suspended call is made again from the start, so keeping its text would double it.
  if (call.outcome === 'aborted')
    return isHalting(context) ? { kept: { kind: 'partial', content: withoutCalls(blocks) } } : {};
  if (failure)
    return failure.kind === 'overflow' && !isWrapUp ? { kept: { kind: 'overflow', content: [] } } : { failure };
  const { kind, content } = classifyReply(call.stopReason, blocks);
  if (kind === 'malformed') return { failure: stopFailure('transient', 'schema_enforcement_failed', call) };
  if (isWrapUp) return { kept: { kind: 'final', content: withoutCalls(content) } };
  if (kind === 'unknown')
    return { kept: { kind: 'partial', content }, failure: stopFailure('fatal', 'unknown_stop_reason', call) };
  return { kept: { kind, content: kind === 'overflow' && canCompact(context) ? [] : content } };
}

export function keepSummary(step: Step, { output: report }: { output: LlmCallReport }): void {
  const { messages } = step.context.ledger;
  const replaced = summaryLength(messages, step.context.isTooLong);
  const isComplete = report.call.outcome === 'completed';
  // A history too long to summarise whole is too long to answer, and a shorter part of it may yet be summarised.
  if (
    report.failure?.kind === 'overflow' &&
    summaryLength(messages, true) < replaced &&
    needsReply(step.context) &&
    step.context.ledger.limit === null
  ) {
    step.context.isTooLong = true;
    endLlmCall(
      step,
      { ...report, failure: undefined },
      { kind: 'overflow', content: [], contextTokens: 0 },
      true,
      report.failure,
    );
    return;
  }
  const summary = isComplete ? summaryOf(report.blocks) : [];
  endLlmCall(step, report, undefined, !isComplete);
  if (!isComplete) return;
  step.commit({ type: 'compaction_ended', summary, replaced });
  step.context.isTooLong = false;
  if (summary.length > 0) step.announce({ type: 'compaction', llmCallId: report.call.llmCallId, replaced });
}

export function skipCompaction(step: Step): void {
  step.context.attempt = { ...FIRST_ATTEMPT, model: step.context.attempt.model };
  step.context.lastFailure = null;
  step.commit({ type: 'compaction_ended', summary: [], replaced: 0 });
}

function endLlmCall(
  step: Step,
  report: LlmCallReport,
  reply: KeptReply | undefined,
  discarded: boolean,
  cause = report.failure ?? null,
): void {
  const { context } = step;
  const { failure, endedAt, jitter } = report;
  const call: LlmCallRecord = failure ? { ...report.call, outcome: 'failed', error: failure.error } : report.call;
  const { exchangeId: _, ...record } = call;
  context.isCalling = false;
  context.lastFailure = isRejection(cause) ? cause : null;
  context.attempt = failure
    ? { ...context.attempt, failure: { ...failure, endedAt, jitter } }
    : { ...FIRST_ATTEMPT, model: context.attempt.model };
  step.stop('llmCall');
  step.commit({ type: 'llm_call_ended', call, reply });
  step.announce({ type: 'llm_call_end', ...copyJson(record), discarded });
}

function stopFailure(kind: Failure['kind'], code: string, { stopReason }: LlmCallRecord): Failure {
  return {
    kind,
    error: { code, message: `The reply ended with stop_reason ${JSON.stringify(stopReason)}, so no tool was run.` },
  };
}
