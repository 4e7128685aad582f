import type { ChartGraph } from '../../chart/graph.ts';
import { ValueBuilder } from '../../trace/changes.ts';
import type { StepEntry } from '../../trace/trace.ts';
import { countBefore } from './span.ts';

export interface Actor {
  number: number;
  name: string;
  parent: Actor | undefined;
  chart: number;
  graph: ChartGraph;
  steps: Step[];
  /** The id of its Exchange, LlmCall or tool call. A host's machine has none. */
  subject?: string;
  /** For an Exchange that has one. */
  workflow?: Actor;
}

export interface Step extends Omit<StepEntry, 'actor'> {
  actor: Actor;
  /** Its place among the track's steps, and that of its first entry among all of them. */
  number: number;
  index: number;
  time: number;
}

/** How the states of the loop's own charts are coloured, where that is not green. */
const STATE_TONES = new Map(
  Object.entries({
    bad: ['failed', 'denied'],
    waiting: ['stopped', 'suspended', 'atLimit'],
    plain: ['aborted', 'interrupted'],
  }).flatMap(([tone, keys]) => keys.map((key) => [key, tone])),
);

/** An actor's latest step within the first `upTo` entries. */
export function stepAt({ steps }: Actor, upTo: number): Step | undefined {
  return steps[countBefore(steps, upTo) - 1];
}

export function contextAfter({ actor, index }: Step): unknown {
  return new ValueBuilder().apply(
    actor.steps.slice(0, countBefore(actor.steps, index + 1)).flatMap(({ changes }) => changes),
  );
}

/** The keys of the innermost active states. */
export function stateNames({ actor: { graph }, active }: Step): string {
  const states = active.flatMap((index) => graph.states[index] ?? []);
  return states.flatMap(({ id, key }) => (states.some(({ parent }) => parent === id) ? [] : [key])).join(', ');
}

/** Green is only for an actor that is well. */
export function toneAt(step: Step): string {
  if (step.status === 'error') return 'bad';
  if (step.status === 'stopped') return 'plain';
  return (step.actor.subject && STATE_TONES.get(stateNames(step))) || 'good';
}
