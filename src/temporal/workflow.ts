// Runs in Temporal's sandbox, so it imports nothing of the agent.
import {
  ActivityCancellationType,
  CancellationScope,
  CancelledFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  patched,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import {
  type ConversationActivities,
  type ConversationState,
  type EventOrder,
  ORDER_SIGNAL,
  type Order,
  type Orders,
  type Report,
  STATUS_QUERY,
  type WorkflowStatus,
} from './protocol.ts';

/** Without a limit on attempts: only the store or a worker can fail an activity, and an outage must lose no input. */
const retry = { initialInterval: '1s', maximumInterval: '30s' } as const;

/** A tool's `timeoutMs` may be longer than any timer of Temporal's. */
const LONGEST_WAIT_MS = 365 * 86_400_000;

const { turnchartDiscard, turnchartInterrupt } = proxyLocalActivities<ConversationActivities>({
  startToCloseTimeout: '1m',
  retry,
});

/**
 * One conversation: runs its inputs in order, an Exchange each, and completes when it has nothing left to do.
 * Export it from your worker's workflows module.
 */
export async function turnchartConversation(initial: ConversationState): Promise<WorkflowStatus> {
  const conversation = new Conversation(initial);
  setHandler(defineSignal<[Order]>(ORDER_SIGNAL), (order) => conversation.take(order));
  setHandler(defineQuery<WorkflowStatus>(STATUS_QUERY), () => conversation.status());

  const root = CancellationScope.current();
  root.cancelRequested.catch(() => conversation.cancel());
  const isTooLong = (): boolean => workflowInfo().continueAsNewSuggested && !root.consideredCancelled;
  await CancellationScope.nonCancellable(async () => {
    void conversation.sendEvents();
    while (!conversation.isIdle()) {
      await conversation.wait(isTooLong);
      if (isTooLong()) await conversation.handOver();
      if (conversation.isDue()) await conversation.advance();
    }
  });
  if (root.consideredCancelled) throw new CancelledFailure('The conversation was aborted.');
  return conversation.status();
}

class Conversation {
  readonly state: Required<ConversationState>;
  #attempt: CancellationScope | undefined;
  #interruption: Promise<void> | undefined;
  #sending: Promise<void> | undefined;
  #isCancelled = false;
  #isHandingOver = false;

  constructor(initial: ConversationState) {
    const waits = { awaiting: [], awaitsResult: false, wakeAt: null };
    this.state = { inputs: [], decisions: [], events: [], ...waits, abortsOther: false, last: null, ...initial };
  }

  take(order: Order): void {
    if (order.type === 'abort') {
      const orders = this.orders();
      const [input] = this.state.inputs;
      if (input) input.isAborted = true;
      else this.state.abortsOther = true;
      this.#attempt?.cancel();
      // A Temporal workflow that release 0.1 began has no interruptions to replay.
      if (this.#attempt && patched('interrupt'))
        this.#interruption ??= CancellationScope.nonCancellable(() => turnchartInterrupt(orders));
    } else if (order.type === 'decide') this.state.decisions.push(order);
    else if (order.type === 'event') this.state.events.push(order);
    else {
      this.state.inputs.push(order);
      // `agent.resume` may have finished the Exchange that waits, and the input would then be held up for ever.
      if (this.#isWaiting && patched('look-on-input')) this.state.wakeAt = Date.now();
    }
  }

  /** Aborts the current Exchange and each that is queued, so that every input still enters the history. */
  cancel(): void {
    this.#isCancelled = true;
    this.take({ type: 'abort' });
  }

  orders(): Orders {
    const { conversationId, decisions, abortsOther } = this.state;
    const [input, ...queued] = abortsOther ? [] : this.state.inputs;
    return {
      conversationId,
      input,
      steering: queued.filter(({ type }) => type === 'steer'),
      decisions: [...decisions],
      abort: abortsOther || input?.isAborted === true || this.#isCancelled,
    };
  }

  status(): WorkflowStatus {
    const { inputs, awaiting, last } = this.state;
    const waiting = awaiting.length > 0 ? 'awaiting_approval' : 'awaiting_result';
    const state = this.isIdle() ? 'idle' : this.isDue() || !this.#isWaiting ? 'running' : waiting;
    return { state, inputs: inputs.map(({ id }) => id), awaiting, last };
  }

  get #isWaiting(): boolean {
    return this.state.awaiting.length > 0 || this.state.awaitsResult;
  }

  isIdle(): boolean {
    return !this.isDue() && !this.#isWaiting && this.state.events.length === 0;
  }

  isDue(): boolean {
    const { inputs, decisions, wakeAt, abortsOther } = this.state;
    if (abortsOther || decisions.length > 0 || (wakeAt !== null && wakeAt <= Date.now())) return true;
    return this.#isWaiting ? this.orders().abort : inputs.length > 0;
  }

  /** While a call waits for a result with a deadline, this is a durable timer. */
  async wait(isTooLong: () => boolean): Promise<void> {
    const { wakeAt } = this.state;
    const hasNews = (): boolean => this.isDue() || this.isIdle() || isTooLong();
    if (wakeAt === null || hasNews()) await condition(hasNews);
    else await condition(hasNews, Math.min(wakeAt - Date.now(), LONGEST_WAIT_MS));
  }

  async handOver(): Promise<never> {
    this.#isHandingOver = true;
    if (this.#sending) await this.#sending;
    return continueAsNew<typeof turnchartConversation>(this.state);
  }

  /** Events go in order, and beside the current Exchange, which they neither wait for nor wake. */
  async sendEvents(): Promise<never> {
    for (;;) {
      await condition(() => this.state.events.length > 0 && !this.#isHandingOver);
      this.#sending = this.#send(this.state.events[0] as EventOrder);
      await this.#sending;
    }
  }

  async #send({ key }: EventOrder): Promise<void> {
    const { conversationId, inputs, events } = this.state;
    if (!(await this.#activities.turnchartSendEvent(key, conversationId, inputs.length > 0))) return sleep('1s');
    await turnchartDiscard([key], conversationId);
    events.shift();
  }

  get #activities(): ConversationActivities {
    return proxyActivities<ConversationActivities>({
      startToCloseTimeout: '365 days',
      heartbeatTimeout: this.state.heartbeatTimeoutMs,
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
      retry,
    });
  }

  async advance(): Promise<void> {
    const { state } = this;
    const orders = this.orders();
    const report = await this.#run(orders);
    if (!report) return;
    state.awaiting = report.awaiting;
    state.awaitsResult = report.awaitsResult === true;
    state.wakeAt = report.waitMs === undefined ? null : Date.now() + report.waitMs;
    const isOver = !this.#isWaiting;
    // What came while the activity ran may have missed it, so it is kept for as long as its Exchange is unfinished.
    const decided = isOver ? state.decisions : orders.decisions;
    const spent = new Set([...decided.map(({ key }) => key), ...(isOver ? report.spent : [])]);
    state.inputs = state.inputs.filter(({ key }) => !spent.has(key));
    state.decisions = state.decisions.filter(({ key }) => !spent.has(key));
    state.abortsOther &&= !isOver;
    state.last = report.last;
    if (spent.size > 0) await turnchartDiscard([...spent], state.conversationId);
  }

  /** Gives nothing if an abort cancelled the activity before it could report. The next one then does the aborting. */
  async #run(orders: Orders): Promise<Report | undefined> {
    const attempt = new CancellationScope();
    this.#attempt = orders.abort ? undefined : attempt;
    try {
      return await attempt.run(() => this.#activities.turnchartAdvance(orders));
    } catch (error) {
      if (attempt.consideredCancelled) return undefined;
      throw error;
    } finally {
      this.#attempt = undefined;
      // It aborts whatever is unfinished, so the next Exchange must not begin before it.
      if (this.#interruption) await this.#interruption;
      this.#interruption = undefined;
    }
  }
}
