import type { AnyActorRef, AnyMachineSnapshot, AnyTransitionDefinition } from 'xstate';
import { activeNodesOf, parentOf } from '../../src/inspection/index.ts';
import { messageOf } from '../../src/thrown.ts';
import type { ChartGraph } from '../chart/graph.ts';
import { transitionKey } from '../chart/transition-key.ts';
import { changesBetween } from './changes.ts';
import { redacted } from './redact.ts';
import type { TrackWriter } from './track-writer.ts';
import { loopChartOf, visibleContext } from './visible.ts';

/** A machine's place among a trace's charts. */
export interface IndexedChart {
  index: number;
  graph: ChartGraph;
}

interface Followed {
  number: number;
  graph: ChartGraph;
  last?: AnyMachineSnapshot;
  context?: unknown;
  subject?: string;
}

/** Records the machines at or below one root actor, microstep by microstep. */
export class StepRecorder {
  readonly #writer: TrackWriter;
  readonly #chartOf: (snapshot: AnyMachineSnapshot) => IndexedChart;
  readonly #actors = new WeakMap<AnyActorRef, Followed>();

  constructor(writer: TrackWriter, chartOf: (snapshot: AnyMachineSnapshot) => IndexedChart) {
    this.#writer = writer;
    this.#chartOf = chartOf;
  }

  follows(actor: AnyActorRef): boolean {
    return this.#actors.has(actor);
  }

  numberOf(actor: AnyActorRef): number | undefined {
    return this.#actors.get(actor)?.number;
  }

  /** Writes a step, unless it changes nothing: XState reports a macrostep's last snapshot twice. */
  step(actor: AnyActorRef, snapshot: AnyMachineSnapshot, event: string, transitions: AnyTransitionDefinition[]): void {
    const followed = this.#actors.get(actor) ?? this.#follow(actor, snapshot);
    const { last, graph } = followed;
    const { status } = snapshot;
    const nodes = activeNodesOf(snapshot);
    const isSame = last && last.context === snapshot.context && activeNodesOf(last) === nodes && last.status === status;
    if (isSame && transitions.length === 0) return;
    const context = visibleContext(snapshot);
    const subject = subjectOf(snapshot);
    this.#writer.write(
      {
        type: 'step',
        actor: followed.number,
        event: redacted(event),
        active: nodes.map((node) => graph.states.findIndex(({ id }) => id === node.id)),
        taken: transitions.map(transitionKey).map((taken) => graph.transitions.findIndex(({ key }) => key === taken)),
        changes: changesBetween(followed.context, context, redacted),
        subject: subject === followed.subject ? undefined : subject,
        status: status === 'active' ? undefined : status,
        error: status === 'error' ? redacted(messageOf(snapshot.error)) : undefined,
      },
      Date.now(),
    );
    if (loopChartOf(snapshot) === 'llmCall' && snapshot.output && !last?.output) {
      const blocks = redacted(snapshot.output.report.blocks);
      this.#writer.write({ type: 'reply', llmCallId: snapshot.context.llmCallId, blocks }, Date.now());
    }
    Object.assign(followed, { last: snapshot, context, subject });
  }

  #follow(actor: AnyActorRef, snapshot: AnyMachineSnapshot): Followed {
    let parent = parentOf(actor);
    while (parent && !this.#actors.has(parent)) parent = parentOf(parent);
    const { index, graph } = this.#chartOf(snapshot);
    const name = loopChartOf(snapshot) === 'toolExecution' ? redacted(snapshot.context.call.name) : graph.id;
    const entry = { name, parent: parent && this.#actors.get(parent)?.number, chart: index };
    const followed = { number: this.#writer.actor(entry, Date.now()), graph };
    this.#actors.set(actor, followed);
    return followed;
  }
}

export function subjectOf(snapshot: AnyMachineSnapshot): string | undefined {
  const { context } = snapshot;
  switch (loopChartOf(snapshot)) {
    case 'exchange':
      return context.ledger.exchangeId || undefined;
    case 'llmCall':
      return context.llmCallId;
    case 'toolExecution':
      return context.call.id;
    default:
      return undefined;
  }
}
