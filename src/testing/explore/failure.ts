import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import { Charts } from '../../../visualize/server/charts.ts';
import { StepRecorder } from '../../../visualize/trace/recorder.ts';
import { type Entry, type Trace, traceWith } from '../../../visualize/trace/trace.ts';
import { TrackWriter } from '../../../visualize/trace/track-writer.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import { InvariantError } from '../report/invariant-error.ts';
import { advance, begin, choicesIn } from './environment.ts';
import { Violation } from './invariants.ts';
import { choiceFor } from './paths.ts';
import type { Model, StepRecord } from './world.ts';

/** The error for a violation. Its path is played once more, to record it. */
export function failureOf(model: Model, { invariant, message, cause, path }: Violation): InvariantError {
  const steps: StepRecord[] = [];
  const hints = new Set<string | undefined>();
  try {
    let { world } = begin(model, {}, (step) => steps.push(step));
    for (const turn of path) {
      const choice = choiceFor(choicesIn(model, world), turn);
      hints.add(choice.hint);
      ({ world } = advance(model, world, choice, (step) => steps.push(step)));
    }
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
  }
  const trace = path.map(({ move }) => move.words);
  const lines = [
    `Broken: ${invariant}. ${message}`,
    trace.length > 0 ? 'Shortest path:' : 'It needs no move at all.',
    ...trace.map((words, index) => `  ${index + 1}. ${words}`),
    ...[...hints].filter(Boolean),
  ];
  const recording = new Recording(steps).trace;
  return new InvariantError(lines.join('\n'), { invariant, detail: message, trace, recording, cause });
}

/** Steps of the model as the inspector would have seen them. The model has no clock, so each entry takes a millisecond. */
class Recording {
  readonly trace: Trace;
  readonly #charts = new Charts();
  readonly #entries: Entry[] = [];
  readonly #origin = Date.now();
  readonly #writer = new TrackWriter((entry) =>
    this.#entries.push({ ...entry, time: this.#origin + this.#entries.length }),
  );
  readonly #recorder = new StepRecorder(this.#writer, ({ machine }) => this.#charts.of(machine));
  readonly #snapshots = new Map<AnyActorRef, AnyMachineSnapshot>();
  /** By the host's ref for an Exchange that ran in a world of its own: the actors of that world, as its children. */
  readonly #adopted = new Map<AnyActorRef, Map<AnyActorRef, AnyActorRef>>();

  constructor(steps: StepRecord[]) {
    for (const step of steps) this.#add(step, (ref) => ref);
    this.trace = traceWith(this.#charts.all, [this.#entries]);
  }

  #add({ microsteps, asides }: StepRecord, actorFor: (ref: AnyActorRef) => AnyActorRef): void {
    for (let at = 0; at <= microsteps.length; at++) {
      for (const aside of asides.filter((each) => each.at === at)) {
        if ('events' in aside) this.#announce(actorFor(aside.ref), aside.events);
        else for (const { step } of aside.segment.steps) this.#add(step, (ref) => this.#adopt(aside.ref, ref));
      }
      const microstep = microsteps[at];
      if (!microstep) return;
      const [actor, snapshot] = [actorFor(microstep.actorRef as AnyActorRef), microstep.snapshot as AnyMachineSnapshot];
      this.#snapshots.set(actor, snapshot);
      this.#recorder.step(actor, snapshot, microstep.event.type, microstep._transitions);
    }
  }

  #announce(exchange: AnyActorRef, events: readonly object[]): void {
    const { context, output: result } = this.#snapshots.get(exchange) as AnyMachineSnapshot;
    for (const event of result ? [...events, { type: 'exchange_end', result }] : events)
      this.#writer.event({ ...event, exchangeId: context.ledger.exchangeId } as ExchangeEvent, 0);
  }

  #adopt(exchange: AnyActorRef, ref: AnyActorRef): AnyActorRef {
    if (!ref._parent) return exchange;
    const adopted = this.#adopted.get(exchange) ?? new Map<AnyActorRef, AnyActorRef>();
    if (!adopted.has(ref)) this.#adopted.set(exchange, adopted.set(ref, { _parent: exchange } as AnyActorRef));
    return adopted.get(ref) as AnyActorRef;
  }
}
