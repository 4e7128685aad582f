import type { ExchangeEvent } from '../../../src/ledger/events.ts';
import { Transcript, type TranscriptEntry } from '../../../src/view/transcript.ts';
import type { ChartGraph } from '../../chart/graph.ts';
import { ValueBuilder } from '../../trace/changes.ts';
import type { Entry, StepEntry } from '../../trace/trace.ts';
import { type Span, Spans } from './spans.ts';

export interface Actor {
  number: number;
  name: string;
  parent: Actor | undefined;
  chart: number;
  graph: ChartGraph;
  steps: Step[];
}

export interface Step extends Omit<StepEntry, 'actor'> {
  actor: Actor;
  /** Its place among the track's steps, and among all its entries. */
  number: number;
  index: number;
  time: number;
}

/** Where the panels stand: just after a step, with all that followed from it. */
export interface Moment {
  step: Step;
  /** How many entries have happened. */
  upTo: number;
  time: number;
}

/** One track, indexed so that showing any step costs no more than showing the last. */
export class Timeline {
  readonly id: number;
  readonly entries: Entry[] = [];
  readonly steps: Step[] = [];
  readonly actors: Actor[] = [];
  readonly spans = new Spans();
  isCut = false;
  readonly #charts: readonly ChartGraph[];
  readonly #subjects = new Map<string, Step[]>();
  /** Where each assistant turn begins, sub-agents aside. */
  readonly #turns: { index: number }[] = [];

  constructor(id: number, charts: readonly ChartGraph[]) {
    this.id = id;
    this.#charts = charts;
  }

  add(entry: Entry): void {
    const index = this.entries.push(entry) - 1;
    if (entry.type === 'actor') {
      const { name, parent = -1, chart } = entry;
      const graph = this.#charts[chart] as ChartGraph;
      this.actors.push({ number: this.actors.length, name, parent: this.actors[parent], chart, graph, steps: [] });
    } else if (entry.type === 'step') {
      const step = { ...entry, actor: this.actors[entry.actor] as Actor, number: this.steps.length, index };
      this.steps.push(step);
      step.actor.steps.push(step);
      if (step.subject) this.#subjects.set(step.subject, [...(this.#subjects.get(step.subject) ?? []), step]);
    } else if (entry.type === 'event') {
      const { event, time } = entry;
      this.spans.add(event, { index, time });
      if (event.type === 'turn_start' && event.actor === 'assistant' && !event.parentToolCallId)
        this.#turns.push({ index });
    } else if (entry.type === 'cut') {
      this.isCut = true;
    }
  }

  momentAt(number: number): Moment {
    const step = this.steps[Math.max(0, Math.min(number, this.steps.length - 1))] as Step;
    const upTo = this.steps[step.number + 1]?.index ?? this.entries.length;
    // An actor is announced just before its first step, and belongs to that.
    const last = this.entries[upTo - 1]?.type === 'actor' ? upTo - 2 : upTo - 1;
    return { step, upTo, time: this.entries[last]?.time ?? step.time };
  }

  /** The step whose moment holds an entry. */
  stepOf(index: number): number {
    return Math.max(0, countBefore(this.steps, index + 1) - 1);
  }

  /** A resumed Exchange keeps its id, and calls in different Exchanges may share one, so the nearest actor is taken. */
  actorOf({ subject, start }: Span): Actor | undefined {
    const distance = ({ index }: Step): number => Math.abs(index - start.index);
    return this.#subjects.get(subject)?.toSorted((a, b) => distance(a) - distance(b))[0]?.actor;
  }

  activeActors({ upTo }: Moment): Actor[] {
    return this.actors.filter(({ steps }) => {
      const last = steps.at(-1);
      return last && (steps[0] as Step).index < upTo && (last.status === undefined || last.index >= upTo);
    });
  }

  /** The transcript of the last `turns` assistant turns. */
  transcriptAt(upTo: number, turns: number): { entries: TranscriptEntry[]; isWhole: boolean } {
    const skipped = countBefore(this.#turns, upTo) - turns;
    const transcript = new Transcript();
    for (const entry of this.entries.slice(skipped > 0 ? this.#turns[skipped]?.index : 0, upTo))
      if (entry.type === 'event') transcript.add(entry.event as ExchangeEvent);
    return { entries: transcript.entries(), isWhole: skipped <= 0 };
  }
}

/** An actor's steps so far, as a count. */
export function stepsTaken({ steps }: Actor, { upTo }: Moment): number {
  return countBefore(steps, upTo);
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

function countBefore(items: readonly { index: number }[], limit: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((items[middle] as { index: number }).index < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
