import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import { outboxOf } from '../../machines/outbox.ts';
import type { EventBody, ExchangeEvent } from '../ledger/events.ts';
import { attachmentOf, subscribe } from '../runtime/attachment.ts';

/**
 * Gives each event once, at the microstep that caused it. A listener hears of it only after the last microstep of the
 * transition, and with a store later still, so a trace in that order would show the chart ahead of everything else.
 */
export class StepEvents {
  readonly #tell: (event: ExchangeEvent) => void;
  readonly #told = new WeakSet<object>();

  constructor(tell: (event: ExchangeEvent) => void) {
    this.#tell = tell;
  }

  /** Takes an event as the runtime hands it out, not a copy. */
  readonly #hear = (event: ExchangeEvent): void => this.#once(event, event);

  /** Hears the events that no microstep causes, such as deltas. */
  listenTo(root: AnyActorRef): void {
    subscribe(root, 'listeners', this.#hear);
  }

  /** Called after each microstep of an Exchange. Gives the events that it caused. */
  collect(actor: AnyActorRef, { context, status, output }: AnyMachineSnapshot): ExchangeEvent[] {
    const live = attachmentOf(actor)?.live;
    // A follower's events come from the owner's log, not from its own chart.
    if (!live || live.relay?.isActive) return [];
    live.earlyListener = this.#hear;
    const place = { exchangeId: context.ledger.exchangeId, parentToolCallId: live.request.parent?.toolCallId };
    const { events } = outboxOf(actor);
    const fresh = events.slice(events.findLastIndex((body) => this.#told.has(body)) + 1);
    if (status === 'done') fresh.push({ type: 'exchange_end', result: output });
    return fresh.map((body) => {
      const event = { ...body, ...place };
      this.#once(body, event);
      return event;
    });
  }

  #once(body: EventBody, event: ExchangeEvent): void {
    const identity = body.type === 'exchange_end' ? body.result : body;
    if (this.#told.has(identity)) return;
    this.#told.add(identity);
    this.#tell(event);
  }
}
