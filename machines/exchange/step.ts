import { type AnyEventObject, assign, emit, enqueueActions, sendTo } from 'xstate';
import { apply } from '../../src/ledger/apply.ts';
import type { EventBody } from '../../src/ledger/events.ts';
import type { Fact } from '../../src/ledger/fact.ts';
import type { ApprovalRequest } from '../../src/ledger/result.ts';
import type { ExchangeChartEvent, ExchangeContext } from './context.ts';

/** What the machine that invoked an Exchange receives when a call needs approval. */
export type ApprovalRequestEvent = { type: 'approval_request'; exchangeId: string } & ApprovalRequest;

/** What a step has for the world. The chart emits it, and the effects store the facts and deliver the events. */
export interface Published {
  type: 'published';
  facts: Fact[];
  events: EventBody[];
}

type Command =
  | { type: 'spawn'; src: string; id: string; input: unknown }
  | { type: 'stop'; id: string }
  | { type: 'send'; id: string; event: AnyEventObject };

/** What one action of the Exchange does. It edits its own copy of the context, and lists the rest. */
export class Step {
  readonly context: ExchangeContext;
  readonly facts: Fact[] = [];
  readonly events: EventBody[] = [];
  readonly commands: Command[] = [];

  constructor(context: ExchangeContext) {
    this.context = { ...context };
  }

  /** Applies a fact to the ledger, and queues it for the store. */
  commit(fact: Fact): void {
    this.context.ledger = apply(this.context.ledger, fact);
    this.facts.push(fact);
  }

  announce(...events: EventBody[]): void {
    this.events.push(...events);
  }

  spawn(src: string, id: string, input: unknown): void {
    this.commands.push({ type: 'spawn', src, id, input });
  }

  stop(id: string): void {
    this.commands.push({ type: 'stop', id });
  }

  send(id: string, event: AnyEventObject): void {
    this.commands.push({ type: 'send', id, event });
  }

  tellParent(event: ApprovalRequestEvent): void {
    this.send(PARENT, event);
  }
}

export type EventOf<Type> = Extract<ExchangeChartEvent, { type: Type }>;

const PARENT = '#_parent';

// biome-ignore lint/suspicious/noExplicitAny: the actor, action, guard and delay types belong to the chart
type Any = any;
type Context = ExchangeContext;
type Event = ExchangeChartEvent;

/** The built-in actions that steps are made of, created once. */
export const stepActions = {
  update: assign<Context, Event, Context, Event, Any>((_, context) => context),
  publish: emit<Context, Event, Published, Event, Published>((_, published) => published),
  send: sendTo<Context, Event, { id: string; event: AnyEventObject }, Any, Event>(
    (_: unknown, { id }: { id: string }) => id,
    (_, { event }) => event,
  ),
};

/** Makes a pure function of a step into an action. The chart pairs it with its event, which is why the cast holds. */
export function action<Trigger, Params = undefined>(body: (step: Step, event: Trigger, params: Params) => void) {
  return enqueueActions<Context, Event, Any, Event, Any, Any, Any, Any, Any>(
    ({ context, event, enqueue, self }, params) => {
      const step = new Step(context);
      body(step, event as Trigger, params as Params);
      const { facts, events, commands } = step;
      enqueue({ type: 'update', params: step.context });
      // Before the commands, so that a fact is queued for the store before the effect that it allows can begin.
      if (facts.length + events.length > 0) enqueue({ type: 'publish', params: { type: 'published', facts, events } });
      for (const command of commands) {
        if (command.type === 'spawn') enqueue.spawnChild(command.src, { id: command.id, input: command.input });
        else if (command.type === 'stop') enqueue.stopChild(command.id);
        else if (command.id !== PARENT || self._parent) enqueue({ type: 'send', params: command });
      }
    },
  );
}

/** An action that changes nothing, and only has events. */
export function announcement(eventsIn: (context: Context) => EventBody[]) {
  return emit<Context, Event, undefined, Event, Published>(({ context }) => ({
    type: 'published',
    facts: [],
    events: eventsIn(context),
  }));
}
