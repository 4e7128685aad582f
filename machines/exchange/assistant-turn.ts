import type { Failure, LlmCallInput, LlmCallReport } from '../../src/api/report.ts';
import { carryOn, summaryLength } from '../../src/history/compaction.ts';
import { type ReplyKind, summaryOf, withoutCalls } from '../../src/history/reply.ts';
import { openServerCalls } from '../../src/history/tail.ts';
import type { KeptReply, Mend } from '../../src/ledger/fact.ts';
import { isHalting } from '../../src/ledger/ledger.ts';
import type { LlmCallPurpose, LlmCallRecord } from '../../src/ledger/result.ts';
import { trialMend } from '../../src/mend/propose.ts';
import { wouldCompactionHelp } from '../../src/mend/shrink.ts';
import type { LlmCallOutput } from '../llm-call.ts';
import type { ExchangeContext } from './context.ts';
import { dropStrayCalls } from './early-calls.ts';
import type { EventOf, Step } from './step.ts';

export const MAX_PAUSES = 10;

const ENDS_TURN: readonly ReplyKind[] = ['tools', 'answer', 'empty', 'cut', 'refused'];

type Done = EventOf<'xstate.done.actor.llmCall'>;

export function endsTurn({ reply }: LlmCallOutput): boolean {
  return reply !== undefined && ENDS_TURN.includes(reply.kind);
}

/** For a resumed Exchange: whether it had got past the checks between turns, and its next step is the model's. */
export function isUnderWay({ ledger }: ExchangeContext): boolean {
  const { phase, limit, attempt, brief } = ledger;
  return (
    brief !== null ||
    attempt.failure !== null ||
    phase === 'paused' ||
    phase === 'overflow' ||
    (limit !== null && phase === 'input')
  );
}

export function canCallAgain(context: ExchangeContext): boolean {
  const { phase, repeats, attempt } = context.ledger;
  if (phase === 'overflow') return canCompact(context);
  return !attempt.failure && phase !== 'final' && (phase !== 'paused' || repeats.pause <= MAX_PAUSES);
}

/** The API cannot compact in the middle of a turn, and a second summary in a row would free nothing. */
function canCompact({ settings, ledger }: ExchangeContext): boolean {
  return (
    settings.compactAtTokens > 0 &&
    ledger.repeats.compaction === 0 &&
    ledger.phase !== 'paused' &&
    openServerCalls(ledger.messages).ids.size === 0 &&
    wouldCompactionHelp(ledger, ledger.attempt.failure)
  );
}

export function needsCompaction(context: ExchangeContext): boolean {
  const { settings, ledger } = context;
  return (ledger.phase === 'overflow' || ledger.contextTokens >= settings.compactAtTokens) && canCompact(context);
}

function usesChosenModel({ ledger: { brief, attempt }, settings }: ExchangeContext): boolean {
  return brief?.model !== undefined && brief.model !== settings.models[0] && attempt.fallbacks === 0;
}

/** A history is not cut or summarised for good to fit a model that `beforeLlmCall` chose for one generation. */
export function outgrowsChosenModel(context: ExchangeContext): boolean {
  return context.ledger.attempt.failure?.kind === 'overflow' && usesChosenModel(context);
}

export function canRetry({ ledger, settings }: ExchangeContext): boolean {
  const { failure, number, stalls, resent } = ledger.attempt;
  if (!failure) return false;
  if (failure.kind === 'resend') return !resent.includes(failure.error.code);
  const isRetryable = failure.kind === 'transient' || (failure.kind === 'stall' && stalls === 0);
  return isRetryable && number < settings.retry.attempts && (failure.retryAfterMs ?? 0) <= settings.retry.maxDelayMs;
}

export function canFallBack({ ledger, settings }: ExchangeContext): boolean {
  const { failure, fallbacks } = ledger.attempt;
  const isOutage = failure?.kind === 'transient' || failure?.kind === 'stall';
  return isOutage && fallbacks + 1 < settings.models.length;
}

export function hasCompactionFailed({ ledger }: ExchangeContext): boolean {
  const last = ledger.llmCalls.at(-1);
  return ledger.attempt.failure !== null && last?.purpose === 'compaction' && last.outcome === 'failed';
}

/** The mend after which the call is made again. A summary that would do is tried first. */
export function nextMend(context: ExchangeContext): Mend | undefined {
  const { ledger } = context;
  const { failure } = ledger.attempt;
  const isSummaryDue = ledger.phase === 'overflow' && !hasCompactionFailed(context) && canCompact(context);
  return failure && !isSummaryDue ? trialMend(ledger, failure) : undefined;
}

export function mend(step: Step): void {
  const fact = nextMend(step.context);
  if (fact) step.commit(fact);
}

/** The delay doubles. The API's `retry-after` is a floor under it, and the jitter keeps Exchanges from returning together. */
export function planRetry(step: Step, event: Partial<Done>): void {
  const { failure, number, fallbacks } = step.context.ledger.attempt;
  const { baseDelayMs, maxDelayMs } = step.context.settings.retry;
  const { jitter = 0 } = event.output?.report ?? {};
  const backoff = Math.min(maxDelayMs, baseDelayMs * 2 ** Math.min(number - 1, 30));
  const delayMs = Math.max(backoff * 0.75, failure?.retryAfterMs ?? 0) + (backoff * jitter) / 4;
  planAttempt(step, event, fallbacks, failure?.kind === 'resend' ? 0 : Math.round(delayMs));
}

export function planFallback(step: Step, event: Partial<Done>): void {
  planAttempt(step, event, step.context.ledger.attempt.fallbacks + 1, 0);
}

/** The charts read no clock, so the time is that at which the failed call ended. */
function planAttempt(step: Step, event: Partial<Done>, fallbacks: number, delayMs: number): void {
  const at = event.output?.report?.endedAt ?? 0;
  step.commit({ type: 'retry_planned', fallbacks, model: modelAfter(step.context, fallbacks), delayMs, at });
}

/** An Exchange may be resumed by an agent that has fewer fallbacks. */
function modelAfter({ settings: { models }, ledger: { brief } }: ExchangeContext, fallbacks: number): string {
  if (fallbacks === 0 && brief?.model) return brief.model;
  return models[Math.min(fallbacks, models.length - 1)] as string;
}

/** The workflow says what is on offer, and `beforeLlmCall` can only narrow that. */
export function keepBrief(step: Step, { brief = {} }: Partial<EventOf<'briefed'>>): void {
  const { workflow } = step.context.ledger;
  const offer = workflow && step.governor?.offer(workflow);
  const guidance = [...(offer?.descriptions ?? []), brief.guidance ?? ''].join('\n').trim().toWellFormed();
  step.commit({ type: 'briefed', brief: { ...brief, governed: offer?.governed, guidance: guidance || undefined } });
}

export function spawnLlmCall(step: Step, _event: unknown, asksFor: 'reply' | 'compaction'): void {
  const { exchangeId, llmCalls, limit, messages, attempt, isTooLong } = step.context.ledger;
  const llmCallId = `${exchangeId}.${llmCalls.length + 1}`;
  const model = modelAfter(step.context, attempt.fallbacks);
  const purpose: LlmCallPurpose = asksFor === 'reply' && limit !== null ? 'wrap_up' : asksFor;
  const messageCount = asksFor === 'reply' ? messages.length : summaryLength(messages, isTooLong);
  step.announce({ type: 'llm_call_start', llmCallId, model, purpose });
  step.spawn('llmCall', { id: 'llmCall', input: { llmCallId, model, purpose, messageCount } satisfies LlmCallInput });
}

export function keepReply(step: Step, { output: { report, reply } }: Done): void {
  const { call, failure } = report;
  const isWrapUp = call.purpose === 'wrap_up';
  if (!reply) {
    const isOverflow = failure?.kind === 'overflow' && !isWrapUp && !usesChosenModel(step.context);
    endLlmCall(step, report, isOverflow ? kept(report, 'overflow', []) : undefined, failure);
  } else if (reply.kind === 'malformed') {
    endLlmCall(step, report, undefined, stopFailure('transient', 'schema_enforcement_failed', call));
  } else if (isWrapUp) {
    endLlmCall(step, report, kept(report, 'final', withoutCalls(reply.content)));
  } else if (reply.kind === 'unknown') {
    endLlmCall(step, report, kept(report, 'partial', reply.content), stopFailure('fatal', 'unknown_stop_reason', call));
  } else {
    const isAskedAgain = reply.kind === 'overflow' && canCompact(step.context);
    endLlmCall(step, report, kept(report, reply.kind, isAskedAgain ? [] : reply.content));
  }
}

export function keepSummary(step: Step, { output: { report } }: Done): void {
  const { messages, isTooLong, limit } = step.context.ledger;
  const { call, failure } = report;
  const replaced = summaryLength(messages, isTooLong);
  // A history too long to summarise is also too long to answer, so this counts as an overflow, and a shorter part is tried.
  if (
    failure?.kind === 'overflow' &&
    limit === null &&
    !usesChosenModel(step.context) &&
    summaryLength(messages, true) < replaced
  ) {
    endLlmCall(step, { ...report, call: { ...call, error: failure.error } }, kept(report, 'overflow', []));
    return;
  }
  endLlmCall(step, report, undefined, failure);
  if (failure) return;
  step.commit({ type: 'compaction_ended', summary: summaryOf(report.blocks), replaced });
  // The part that was not summarised may end in a reply that overflowed, and the API would not go on from that.
  const { messages: left, phase } = step.context.ledger;
  if (phase === 'input' && left.at(-1)?.role === 'assistant')
    step.commit({ type: 'history_mended', keep: left.length, tail: [carryOn()] });
}

/** An abort keeps the text so far. A suspended call is made again from the start, so keeping its text would double it. */
export function keepCancelledCall(step: Step, { output: { report } }: Done): void {
  const keepsText = isHalting(step.context.ledger) && report.call.purpose !== 'compaction';
  const cancelled = { ...report, call: { ...report.call, outcome: 'aborted' as const } };
  endLlmCall(step, cancelled, keepsText ? kept(report, 'partial', withoutCalls(report.blocks)) : undefined);
}

function endLlmCall(step: Step, report: LlmCallReport, reply: KeptReply | undefined, failure?: Failure): void {
  const call: LlmCallRecord = failure ? { ...report.call, outcome: 'failed', error: failure.error } : report.call;
  step.commit({ type: 'llm_call_ended', call, reply, failure });
  dropStrayCalls(step);
}

function kept(report: LlmCallReport, kind: KeptReply['kind'], content: KeptReply['content']): KeptReply {
  const { briefing, contextTokens, container, stopDetails, badInputs } = report;
  return { kind, content, briefing, contextTokens, container, stopDetails, badInputs };
}

function stopFailure(kind: Failure['kind'], code: string, { stopReason }: LlmCallRecord): Failure {
  return {
    kind,
    error: { code, message: `The reply ended with stop_reason ${JSON.stringify(stopReason)}, so no tool was run.` },
  };
}
