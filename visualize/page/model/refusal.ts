import type { StateValue } from 'xstate';
import { textOf } from '../../../src/index.ts';
import { pathsOf } from '../../../src/state-paths.ts';
import { type Actor, stepAt } from './actor.ts';
import { exchangeOf, latestEvent, latestMark, type Span } from './span.ts';
import type { Timeline } from './timeline.ts';

/** Why a call was denied. */
export interface Refusal {
  title: string;
  /** What the model was told. */
  words: string;
  /** For the workflow's refusal: the transitions that its state has for the tool, none of whose guards held. */
  guarded?: { actor: Actor; ways: number[] };
}

export function refusalOf(timeline: Timeline, call: Span, upTo: number): Refusal | undefined {
  const end = latestMark(call, 'tool_end', upTo);
  if (end?.event.outcome !== 'denied') return undefined;
  const words = reasonIn(textOf(end.event.content));
  const decision = latestEvent(call, 'approval_resolved', end.index);
  if (decision?.approved === false) return { title: `Denied by ${decision.by ?? 'the approver'}`, words };
  const exchange = exchangeOf(call);
  const state = workflowStateAt(exchange, end.index);
  // An event does not say who denied a call, but each of the loop's own refusals has its wording.
  if (!state || !words.startsWith('The workflow is in'))
    return {
      title: words.startsWith(`The tool ${call.label} is not on offer`)
        ? 'Withheld by beforeLlmCall'
        : 'Denied by beforeToolCall',
      words,
    };
  const actor = timeline.actorOf(exchange, end.index)?.workflow;
  return {
    title: `Refused in the state ${state}`,
    words,
    guarded: actor && { actor, ways: waysFor(actor, call, end.index) },
  };
}

/** What a denied call's result says after the words that all of them begin with. */
export function reasonIn(result: string): string {
  return result.replace(/^The call was denied.*? Reason: /, '');
}

function waysFor(actor: Actor, { label }: Span, upTo: number): number[] {
  const { states, transitions } = actor.graph;
  const active = stepAt(actor, upTo)?.active.map((index) => states[index]?.id) ?? [];
  return transitions.flatMap(({ event, source, guard }, index) =>
    event === label && guard && active.includes(source) ? index : [],
  );
}

/** Where an Exchange's workflow stands, in words, if it has one. */
export function workflowStateAt(exchange: Span, upTo: number): string | undefined {
  const [start, change] = [
    latestMark(exchange, 'exchange_start', upTo),
    latestMark(exchange, 'workflow_changed', upTo),
  ];
  const value = (change && change.index > (start?.index ?? 0) ? change : start)?.event.workflow?.value;
  return value === undefined ? undefined : valueName(value);
}

export function valueName(value: StateValue | undefined): string {
  return pathsOf(value ?? '').join(', ');
}
