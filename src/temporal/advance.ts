import type { Context } from '@temporalio/activity';
import {
  type Agent,
  ConversationError,
  type Decision,
  type Exchange,
  type ExchangeError,
  type ExchangeEvent,
  type ExchangeResult,
  type Store,
} from '../index.ts';
import { ORDERS_QUERY, type Orders, type Report } from './protocol.ts';
import { readStaged, type StagedInput } from './staging.ts';
import { readStanding, type Standing } from './standing.ts';

/** How often a running Exchange asks its workflow for new orders, since a signal cannot reach an activity. */
const POLL_MS = 1000;

type Act = (exchange: Exchange) => unknown;

/** One attempt of the activity. What it does follows from the log, so any number of attempts do the work once. */
export class Advance {
  readonly #activity: Context;
  readonly #store: Store;
  readonly #orders: Orders;
  readonly #obeyed = new Set<string>();
  readonly #steering: Orders['steering'] = [];
  #isOver = false;

  constructor(activity: Context, store: Store, orders: Orders) {
    this.#activity = activity;
    this.#store = store;
    this.#orders = orders;
  }

  async run(agent: Agent, onEvent: ((event: ExchangeEvent) => unknown) | undefined): Promise<Report> {
    const { conversationId, input } = this.#orders;
    const before = await readStanding(this.#store, conversationId);
    const isNew = input && !before.isUnfinished && !before.entered.has(input.id);
    const staged = isNew ? await readStaged<StagedInput>(this.#store, input.key) : undefined;
    if (!staged && !before.isUnfinished) return { awaiting: [], spent: input ? [input.key] : [], last: before.last };

    const acts = await this.#read(this.#orders, before);
    const onApproval = 'suspend';
    const exchange = staged
      ? agent.start(staged.prompt, { conversationId, exchangeId: input?.id, kind: staged.kind, onApproval })
      : agent.resume(conversationId, { onApproval });
    if (onEvent) exchange.on('*', onEvent);
    for (const act of acts) act(exchange);
    const { stopReason, pendingApprovals } = await this.#attend(exchange, before);
    if (stopReason === 'suspended' && this.#activity.cancellationSignal.aborted)
      throw new Error(`Conversation ${JSON.stringify(conversationId)} was suspended, for another worker to resume.`);

    const { entered, last } = await readStanding(this.#store, conversationId);
    const offered = input ? [input, ...this.#steering] : this.#steering;
    return {
      awaiting: pendingApprovals.map(({ toolCallId }) => toolCallId),
      spent: offered.filter(({ id }) => entered.has(id)).map(({ key }) => key),
      last,
    };
  }

  /** Waits for the result. An API's error is an outcome like any other; only the store's are worth another attempt. */
  async #attend(exchange: Exchange, standing: Standing): Promise<ExchangeResult> {
    const activity = this.#activity;
    // A shutdown, a missed heartbeat and a paused activity cancel it too, and none of those means "abort".
    activity.cancelled.catch(() =>
      activity.cancellationDetails?.cancelRequested ? exchange.abort() : exchange.suspend(),
    );
    void this.#follow(exchange, standing);
    try {
      await exchange.accepted;
      return await exchange.result.catch((error: ExchangeError) => {
        if (error.cause instanceof ConversationError) throw error;
        return error.result;
      });
    } finally {
      this.#isOver = true;
    }
  }

  /** A poll that fails loses nothing: the workflow keeps each order until a report accounts for it. */
  async #follow(exchange: Exchange, standing: Standing): Promise<void> {
    const { info, log } = this.#activity;
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS).unref());
      if (this.#isOver) return;
      try {
        const { workflowId = '', runId } = info.workflowExecution ?? {};
        const orders = await this.#activity.client.workflow.getHandle(workflowId, runId).query<Orders>(ORDERS_QUERY);
        if (orders.input?.key !== this.#orders.input?.key) continue;
        for (const act of await this.#read(orders, standing)) act(exchange);
      } catch (error) {
        if (!this.#isOver) log.warn('Could not fetch steering and decisions. Trying again.', { error });
      }
    }
  }

  /** Fetches what the new orders need, so that all can be given in one tick, before the Exchange takes a step. */
  async #read({ steering, decisions, abort }: Orders, { entered }: Standing): Promise<Act[]> {
    const fresh = [...decisions, ...steering].filter(({ key }) => !this.#obeyed.has(key));
    const acts: Act[] = abort ? [(exchange) => exchange.abort()] : [];
    for (const order of fresh) {
      if (order.type === 'decide') {
        const decision = await readStaged<Decision>(this.#store, order.key);
        if (decision) acts.push((exchange) => decide(exchange, decision));
      } else if (!entered.has(order.id) && order.id !== this.#orders.input?.id) {
        const input = await readStaged<StagedInput>(this.#store, order.key);
        if (input) acts.push((exchange) => exchange.steer(input.prompt, { id: order.id }));
      }
    }
    for (const order of fresh) {
      this.#obeyed.add(order.key);
      if (order.type !== 'decide') this.#steering.push(order);
    }
    return acts;
  }
}

function decide(exchange: Exchange, { toolCallId, approved, reason, by }: Decision): Promise<boolean> {
  return approved ? exchange.approve(toolCallId, { by }) : exchange.deny(toolCallId, reason, { by });
}
