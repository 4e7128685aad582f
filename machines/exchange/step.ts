import { type AnyActorRef, assign } from 'xstate';
import { eventsOf } from '../../src/ledger/announce.ts';
import type { EventBody } from '../../src/ledger/events.ts';
import type { Fact } from '../../src/ledger/fact.ts';
import { LedgerFold } from '../../src/ledger/fold.ts';
import type { Governor } from '../../src/workflow/governor.ts';
import { governorOf, type Letter, type Outbox, outboxOf } from '../outbox.ts';
import type { ExchangeChartEvent, ExchangeContext } from './context.ts';
import type { Slots } from './slots.ts';

type Spawn = (src: 'llmCall' | 'toolExecution', options: { id: string; input: unknown }) => unknown;

export type EventOf<Type> = Extract<ExchangeChartEvent, { type: Type }>;

/** One action of the Exchange at work. It edits its own copy of the context, and lists the rest in the outbox. */
export class Step {
  readonly context: ExchangeContext;
  readonly spawn: Spawn;
  readonly governor: Governor | undefined;
  readonly #outbox: Outbox;
  #fold: LedgerFold | undefined;
  #slots: Slots | undefined;

  constructor(context: ExchangeContext, outbox: Outbox, governor: Governor | undefined, spawn: Spawn) {
    this.context = { ...context };
    this.#outbox = outbox;
    this.governor = governor;
    this.spawn = spawn;
  }

  /** The step's own copy of the slots. It may replace their lists, which earlier snapshots share. */
  get slots(): Slots {
    this.#slots ??= this.context.slots = { ...this.context.slots };
    return this.#slots;
  }

  /** Adds a fact to the ledger and the store, and announces its events. */
  commit(fact: Fact, events: EventBody[] = eventsOf(fact, this.context.ledger)): void {
    this.#fold ??= new LedgerFold(this.context.ledger);
    this.#fold.add(fact);
    this.context.ledger = this.#fold.ledger;
    this.#outbox.facts.push(fact);
    for (const event of events) this.announce(event);
  }

  announce(event: EventBody): void {
    this.#outbox.events.push(event);
  }

  send(letter: Letter): void {
    this.#outbox.letters.push(letter);
  }
}

// biome-ignore lint/suspicious/noExplicitAny: the types of the actors and of the parameters belong to the chart
type Any = any;

/** Makes a function of a step into an action. The chart pairs it with its event, which is why the cast holds. */
export function action<Trigger, Params = undefined>(body: (step: Step, event: Trigger, params: Params) => void) {
  return assign<ExchangeContext, ExchangeChartEvent, Any, ExchangeChartEvent, Any>(
    ({ context, event, spawn, self }, params) => {
      const step = new Step(context, outboxOf(self), governorOf(self), spawn as Spawn);
      body(step, event as Trigger, params as Params);
      return step.context;
    },
  );
}

/** An action that changes nothing, and only announces an event. */
export function announcement(event: () => EventBody): (args: { self: AnyActorRef }) => void {
  return ({ self }) => void outboxOf(self).events.push(event());
}
