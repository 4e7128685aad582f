import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import type { ExchangeInput } from '../../../machines/exchange/context.ts';
import { blocksOf, type Message } from '../../history/message.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import { actorOf } from './actor-tree.ts';
import { advance, begin, choicesIn } from './environment.ts';
import { isOrdinary, type Plan, plansFor } from './plans.ts';
import { namesOf, type PlayedValues } from './played-values.ts';
import { requestsOf } from './state-key.ts';
import { openingFrom } from './stored-machine.ts';
import {
  configOf,
  type ExchangeView,
  type Model,
  type PausedExchange,
  rootOf,
  type Segment,
  type Taken,
  viewOf,
  type World,
} from './world.ts';
import type { Choice } from './world-step.ts';

/** More than any plan takes. A chart that was changed to go on for ever is not followed further. */
const MAX_STEPS = 500;

/**
 * Plays each agent by its outcomes. An Exchange still runs on the real chart, but in a world of its own, and from one
 * thing that its host can see to the next. What it does from each such point is worked out once, however many states
 * of the host have it there.
 */
export function byOutcomes(host: Model): Model {
  const started = new Map<unknown, Map<string, Segment>>();
  const bounds = { ...host.bounds, exchanges: Number.POSITIVE_INFINITY, turns: 0, times: {} };
  const openByOutcomes: Model['openByOutcomes'] = (ref, { serial, held }) => {
    const { logic, options } = actorOf(ref);
    // The history has no say in what the host sees. It is left out, so that a chat's Exchanges are alike, and put back at the end.
    const { messages, carried: _, ...input } = (options.input ?? {}) as ExchangeInput & { carried?: unknown };
    const history = openingFrom(configOf(ref) as ExchangeView['config'], options.input ?? null).ledger.messages;
    const known = started.get(logic) ?? new Map<string, Segment>();
    const key = JSON.stringify([namesOf(ref), serial, input, held]);
    if (!known.has(key)) {
      const own = { machine: logic as AnyStateMachine, input, names: namesOf(ref), bounds, openByOutcomes: undefined };
      const model: Model = { ...host, ...own, events: () => [], invariants: {}, restores: false };
      const start = begin(model, { exchanges: serial - 1, held });
      started.set(logic, known.set(key, new Point(model, host, start.world, 0).settle([start])));
    }
    return { segment: known.get(key) as Segment, finish: (result) => withHistory(result, history) };
  };
  return { ...host, openByOutcomes };
}

class Point implements PausedExchange {
  readonly snapshot: AnyMachineSnapshot;
  readonly #model: Model;
  readonly #host: Model;
  readonly #world: World;
  /** The turns so far in which it has asked its host for something. */
  readonly #asks: number;
  readonly #received = new Map<string, Segment>();
  #outcomes: PausedExchange['outcomes'] | undefined;
  #key: string | undefined;

  constructor(model: Model, host: Model, world: World, asks: number) {
    this.snapshot = rootOf(world.tree).snapshot;
    this.#model = model;
    this.#host = host;
    this.#world = world;
    this.#asks = asks;
  }

  get key(): string {
    if (this.#key) return this.#key;
    const { ledger } = this.snapshot.context;
    const { owed, stop } = this.#view(this.#world).monitor;
    // The first of two alike to be found has had the fewer turns, so those count only once they are about to run out.
    const turns = [
      this.#asks < this.#host.bounds.turns,
      ledger.maxTurns > 0 && Math.min(ledger.maxTurns - ledger.turns, 2),
    ];
    this.#key = JSON.stringify([requestsOf(this.snapshot), turns, Math.min(owed, 2), stop]);
    return this.#key;
  }

  receive(event: AnyEventObject): Segment {
    const key = JSON.stringify(event);
    const make: Choice['make'] = (step) => step.send(this.#ref, event);
    if (!this.#received.has(key))
      this.#received.set(key, this.#after({ move: { type: 'host', words: '', event }, make }));
    return this.#received.get(key) as Segment;
  }

  restore(): Segment | undefined {
    const restoring = choicesIn({ ...this.#model, restores: true }, this.#world).at(-1);
    return restoring?.move.type === 'process.restore' ? this.#after(restoring) : undefined;
  }

  /** Each distinct thing that the host can see the Exchange do next. */
  get outcomes(): PausedExchange['outcomes'] {
    if (this.#outcomes) return this.#outcomes;
    const { bounds } = this.#host;
    const mayAsk = this.#asks < bounds.turns;
    const plans = plansFor(this.#view(this.#world), { bounds, mayAsk, choices: this.#choicesIn(this.#world) });
    const distinct = new Map<string, PausedExchange['outcomes'][number]>();
    for (const plan of plans) {
      const segment = this.#follow(plan);
      const told = segment && plan.tell(segment);
      if (!told) continue;
      const isPlayable = told.isPlayable !== false && segment.steps.every((each) => each.isPlayable);
      const seen = JSON.stringify([
        segment.letters,
        signatureOf(segment.to.snapshot.output, this.#host.values) ?? segment.to.key,
      ]);
      if (!distinct.has(seen)) distinct.set(seen, { ...told, isPlayable, segment });
    }
    this.#outcomes = [...distinct.values()];
    return this.#outcomes;
  }

  /** Goes on through all that happens by itself, and that the host does not see. */
  settle(steps: Taken[], asks = this.#asks): Segment {
    for (let world = steps.at(-1)?.world ?? this.#world; ; { world } = steps.at(-1) as Taken) {
      const next = this.#choicesIn(world).find(isOrdinary);
      if (!next || steps.length > MAX_STEPS) {
        const letters = steps.flatMap(({ step }) => step.letters);
        return { to: new Point(this.#model, this.#host, world, asks), letters, steps };
      }
      steps.push(advance(this.#model, world, next));
    }
  }

  #after(choice: Choice): Segment {
    const segment = this.settle([advance(this.#model, this.#world, choice)]);
    const { to, letters } = segment;
    // An event that was for another agent must not cost this one all that has been worked out for it.
    const isIgnored =
      letters.length === 0 && to.snapshot.context.ledger === this.snapshot.context.ledger && to.key === this.key;
    return isIgnored && choice.move.type === 'host' && to.snapshot.context.provided.length === 0
      ? { ...segment, to: this }
      : segment;
  }

  #follow(plan: Plan): Segment | undefined {
    const steps: Taken[] = [];
    for (let world = this.#world; steps.length < MAX_STEPS; { world } = steps.at(-1) as Taken) {
      const next = plan.next(world, this.#choicesIn(world), steps);
      if (!next) return steps.length > 0 ? this.settle(steps, this.#asks + Number(plan.isAsk === true)) : undefined;
      steps.push(advance(this.#model, world, next));
    }
    return undefined;
  }

  #choicesIn(world: World): Choice[] {
    return choicesIn(this.#model, world);
  }

  get #ref(): AnyActorRef {
    return rootOf(this.#world.tree).ref;
  }

  #view({ tree }: World): ExchangeView {
    return viewOf(tree, this.#ref) as ExchangeView;
  }
}

function signatureOf(result: ExchangeResult | undefined, { dictionary }: PlayedValues): unknown {
  return (
    result && [
      result.stopReason,
      result.error?.code,
      result.stopReason === 'end_turn' && result.text,
      dictionary.interests.has('counts') && result.toolCalls > 0,
    ]
  );
}

/** A summary stands for all that came before it. */
function withHistory(result: ExchangeResult, history: Message[]): ExchangeResult {
  const isSummary = blocksOf(result.messages[0]?.content)[0]?.type === 'compaction';
  return isSummary || history.length === 0 ? result : { ...result, messages: [...history, ...result.messages] };
}
