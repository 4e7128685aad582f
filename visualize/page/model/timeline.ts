import type { ExchangeEvent, TranscriptEntry } from '../../../src/index.ts';
import { Transcript } from '../../../src/inspection/index.ts';
import type { ChartGraph } from '../../chart/graph.ts';
import type { BrokenEntry, Entry, RerunEntry, StepEntry } from '../../trace/trace.ts';
import { type Actor, type Step, stepAt } from './actor.ts';
import { Calls } from './calls.ts';
import { countBefore, NOW, type Span } from './span.ts';
import { Spans } from './spans.ts';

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
  readonly calls = new Calls();
  /** The steps at which an actor threw. */
  readonly throws: Step[] = [];
  /** Set if the track is a fork that the inspector ran. */
  rerun: (RerunEntry & { time: number }) | undefined;
  /** Set if the track comes from a check that failed. */
  broken: BrokenEntry | undefined;
  isCut = false;
  /** The page has had all that the server held of it, at least once. */
  isLoaded = false;
  readonly #charts: readonly ChartGraph[];
  readonly #subjects = new Map<string, Actor[]>();
  /** Where each assistant turn begins, sub-agents aside. */
  readonly #turns: { index: number }[] = [];

  constructor(id: number, charts: readonly ChartGraph[]) {
    this.id = id;
    this.#charts = charts;
  }

  /** Whether its latest root actor is still at work. */
  get isActive(): boolean {
    return this.actors.findLast(({ parent }) => !parent)?.steps.at(-1)?.status === undefined;
  }

  add(entry: Entry): void {
    const index = this.entries.push(entry) - 1;
    if (entry.type === 'actor') {
      const { name, parent = -1, chart } = entry;
      const graph = this.#charts[chart] as ChartGraph;
      const actor = { number: this.actors.length, name, parent: this.actors[parent], chart, graph, steps: [] };
      this.actors.push(actor);
      if (entry.isWorkflow && actor.parent) actor.parent.workflow = actor;
    } else if (entry.type === 'step') {
      this.#addStep(entry, index);
    } else if (entry.type === 'event') {
      const { event, time } = entry;
      this.spans.add(event, { index, time });
      if (event.type === 'turn_start' && event.actor === 'assistant' && !event.parentToolCallId)
        this.#turns.push({ index });
    } else if (entry.type === 'rerun') {
      this.rerun = entry;
    } else if (entry.type === 'broken') {
      this.broken = entry;
    } else if (entry.type === 'crash') {
      this.spans.crash({ index, time: entry.time });
    } else if (entry.type === 'cut') {
      this.isCut = true;
    } else {
      this.calls.add(entry);
    }
  }

  #addStep(entry: StepEntry & { time: number }, place: number): void {
    const actor = this.actors[entry.actor] as Actor;
    if (actor.parent?.workflow === actor) {
      actor.steps.push({ ...entry, actor, number: this.steps.length - 1, index: place });
      return;
    }
    let index = place;
    // An Exchange that is stopped from outside, or throws, announces its end just before the step that shows it.
    if (entry.status === 'stopped' || entry.status === 'error')
      while (isEndIn(this.entries[index - 1], actor.subject)) index--;
    const step = { ...entry, actor, number: this.steps.length, index };
    this.steps.push(step);
    actor.steps.push(step);
    if (step.error) this.throws.push(step);
    if (!step.subject) return;
    actor.subject = step.subject;
    this.#subjects.set(step.subject, [...(this.#subjects.get(step.subject) ?? []), actor]);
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

  /** The actor that stands for a span at a moment. What is resumed keeps its id, and gets a new actor. */
  actorOf({ subject, start, end }: Span, upTo: number): Actor | undefined {
    const own = (this.#subjects.get(subject) ?? []).filter(({ steps }) => {
      const [first, last] = [steps[0] as Step, steps.at(-1) as Step];
      return first.index <= (end?.index ?? NOW) && (!last.status || last.number >= this.stepOf(start.index));
    });
    return own.findLast((actor) => stepAt(actor, upTo)) ?? own[0];
  }

  /** A sub-agent and its calls go by the name of its tool. */
  nameOf({ name, subject = '', parent }: Actor): string {
    const own = this.spans.exchanges.get(subject);
    const above = this.spans.exchanges.get(parent?.subject ?? '')?.agent;
    return own ? (own.agent ?? name) : above ? `${above} › ${name}` : name;
  }

  /** The actors at work, and the host's own machines even after they have ended. */
  actorsAt({ upTo }: Moment): Actor[] {
    return this.actors.filter((actor) => {
      const { steps, subject } = actor.parent?.workflow === actor ? actor.parent : actor;
      const last = steps.at(-1);
      return last && (steps[0] as Step).index < upTo && (!subject || !last.status || last.index >= upTo);
    });
  }

  /** The transcript of the last `turns` assistant turns. */
  transcriptAt(upTo: number, turns: number): { entries: TranscriptEntry[]; isWhole: boolean } {
    const skipped = countBefore(this.#turns, upTo) - turns;
    return { entries: this.transcript(skipped > 0 ? this.#turns[skipped]?.index : 0, upTo), isWhole: skipped <= 0 };
  }

  transcript(from: number | undefined, upTo: number | undefined): TranscriptEntry[] {
    const transcript = new Transcript();
    for (const entry of this.entries.slice(from, upTo))
      if (entry.type === 'event') transcript.add(entry.event as ExchangeEvent);
    return transcript.entries();
  }
}

function isEndIn(entry: Entry | undefined, exchangeId: string | undefined): boolean {
  return entry?.type === 'event' && entry.event.exchangeId === exchangeId && entry.event.type.endsWith('_end');
}
