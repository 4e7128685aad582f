import { type StopReason, textOf } from '../../../src/index.ts';
import type { Ending } from '../../trace/trace.ts';
import { plural } from '../parts/format.ts';
import type { Actor } from './actor.ts';
import { callsOf, countBefore, endingOf, latestEvent, type Span, statusOf } from './span.ts';
import type { Timeline } from './timeline.ts';

/** Why an Exchange ended. */
export interface Explanation {
  result: Ending;
  words: string;
  /** The transition that decided it, as an index into the chart of `actor`. */
  decisive: number | undefined;
  actor: Actor | undefined;
}

/** The guards, or else the events, that can lead to each ending. */
const GUARDS: Record<StopReason, string[]> = {
  end_turn: ['isFinalText'],
  max_turns: ['maxTurnsReached'],
  no_progress: ['isStuck'],
  stop_condition: ['stopConditionMet', 'toldToStop'],
  aborted: ['isAborted'],
  max_tokens: ['isCutAgain'],
  refusal: ['isRefused'],
  context_overflow: ['isOverflow'],
  suspended: ['suspendsForApproval', 'suspendsForResult'],
  error: ['hasFailed', 'hasFault'],
};

export function explanationOf(timeline: Timeline, exchange: Span, upTo: number): Explanation | undefined {
  const end = endingOf(exchange, upTo);
  if (!end) return undefined;
  const { result } = end.event;
  const actor = timeline.actorOf(exchange, end.index);
  const isCutOff = actor?.steps.at(-1)?.status === 'stopped';
  const words = isCutOff
    ? 'Its actor was stopped: the host left the state that invoked it, or stopped itself.'
    : wordsFor(result, exchange, end.index);
  return { result, words, actor, decisive: actor && !isCutOff ? decisiveIn(actor, result, end.index) : undefined };
}

function decisiveIn({ graph, steps }: Actor, { stopReason }: Ending, upTo: number): number | undefined {
  const guards = GUARDS[stopReason] ?? [];
  const ways = graph.transitions.flatMap(({ guard, event }, index) =>
    guards.includes(guard ?? event ?? '') ? index : [],
  );
  const step = steps
    .slice(0, countBefore(steps, upTo))
    .findLast(({ taken }) => taken.some((way) => ways.includes(way)));
  if (step) return step.taken.find((way) => ways.includes(way));
  // A store keeps no transitions, but some endings have only one way to them.
  return ways.length === 1 && stopReason !== 'suspended' && steps[0]?.changes.length === 0 ? ways[0] : undefined;
}

function wordsFor({ stopReason, turns }: Ending, exchange: Span, upTo: number): string {
  switch (stopReason) {
    case 'end_turn':
      return 'The model gave its answer, and asked for no more tools.';
    case 'max_turns':
      return `The model still had work to do after ${plural(turns, 'turn')}, which is all that maxTurns allows.`;
    case 'no_progress':
      return `The model was getting nowhere. ${lackOfProgress(exchange)}`;
    case 'stop_condition':
      return 'stopWhen or beforeLlmCall said to stop.';
    case 'aborted':
      return 'The host aborted it.';
    case 'max_tokens':
      return 'The reply ran into maxTokens, and did so again when the model was asked to go on.';
    case 'refusal':
      return 'The model refused to go on.';
    case 'context_overflow':
      return "The history no longer fits in the model's context window.";
    case 'suspended': {
      const waiting = callsOf(exchange, 'tool').filter((call) => statusOf(call, upTo).startsWith('awaiting'));
      const names = [...new Set(waiting.map(({ label }) => label))].join(', ');
      return `It waits to be resumed${names && `, with an answer for ${names}`}.`;
    }
    case 'error':
      return 'It failed, and nothing was left to try.';
  }
}

function lackOfProgress(exchange: Span): string {
  const last = exchange.children.findLast((turn) => latestEvent(turn, 'turn_start')?.actor === 'tool');
  const isLatest = last && exchange.children.slice(-3).includes(last);
  if (!isLatest) return 'It kept pausing, or its answers kept being sent back.';
  const failed = last.children.find((call) => latestEvent(call, 'tool_end')?.isError);
  if (!failed) return 'It kept making the same calls, and getting the same results.';
  const error = textOf(latestEvent(failed, 'tool_end')?.content ?? '').slice(0, 300);
  return `Its calls kept failing. The last was ${failed.label}: ${error}`;
}
