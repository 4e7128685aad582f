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
  workflowInfo,
} from '@temporalio/workflow';
import {
  type ConversationActivities,
  ORDER_SIGNAL,
  type Order,
  type Orders,
  type Report,
  STATUS_QUERY,
  type WorkflowState,
  type WorkflowStatus,
} from './protocol.ts';

/** Without a limit on attempts: only the store or a worker can fail an activity, and an outage must lose no input. */
const retry = { initialInterval: '1s', maximumInterval: '30s' } as const;

const { turnchartDiscard, turnchartInterrupt } = proxyLocalActivities<ConversationActivities>({
  startToCloseTimeout: '1m',
  retry,
});

/**
 * One conversation: runs its inputs in order, an Exchange each, and completes when it has nothing left to do.
 * Export it from your worker's workflows module.
 */
export async function turnchartConversation(carried: WorkflowState): Promise<WorkflowStatus> {
  const conversation = new Conversation(carried);
  setHandler(defineSignal<[Order]>(ORDER_SIGNAL), (order) => conversation.take(order));
  setHandler(defineQuery<WorkflowStatus>(STATUS_QUERY), () => conversation.status());

  const root = CancellationScope.current();
  root.cancelRequested.catch(() => conversation.cancel());
  const isTooLong = (): boolean => workflowInfo().continueAsNewSuggested && !root.consideredCancelled;
  await CancellationScope.nonCancellable(async () => {
    while (conversation.status().state !== 'idle') {
      await condition(() => conversation.isDue() || isTooLong());
      if (isTooLong()) await continueAsNew<typeof turnchartConversation>(conversation.state);
      await conversation.advance();
    }
  });
  if (root.consideredCancelled) throw new CancelledFailure('The conversation was aborted.');
  return conversation.status();
}

class Conversation {
  readonly state: Required<WorkflowState>;
  #attempt: CancellationScope | undefined;
  #interruption: Promise<void> | undefined;
  #isCancelled = false;

  constructor(carried: WorkflowState) {
    this.state = { inputs: [], decisions: [], awaiting: [], abortsOther: false, last: null, ...carried };
  }

  take(order: Order): void {
    if (order.type === 'abort') {
      const orders = this.orders();
      const [input] = this.state.inputs;
      if (input) input.isAborted = true;
      else this.state.abortsOther = true;
      this.#attempt?.cancel();
      // The history of a workflow that release 0.1 began has no interruptions to replay.
      if (this.#attempt && patched('interrupt'))
        this.#interruption ??= CancellationScope.nonCancellable(() => turnchartInterrupt(orders));
    } else if (order.type === 'decide') this.state.decisions.push(order);
    else this.state.inputs.push(order);
  }

  /** Aborts the Exchange in hand and each that is queued, so that every input still enters the history. */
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
    const state = this.isDue() ? 'running' : awaiting.length > 0 ? 'awaiting_approval' : 'idle';
    return { state, inputs: inputs.map(({ id }) => id), awaiting, last };
  }

  isDue(): boolean {
    const { inputs, decisions, awaiting, abortsOther } = this.state;
    if (abortsOther || decisions.length > 0) return true;
    return awaiting.length === 0 ? inputs.length > 0 : this.orders().abort;
  }

  async advance(): Promise<void> {
    const { state } = this;
    const orders = this.orders();
    const report = await this.#run(orders);
    if (!report) return;
    const isOver = report.awaiting.length === 0;
    // What came while the activity ran may have missed it, so it is kept for as long as its Exchange is unfinished.
    const decided = isOver ? state.decisions : orders.decisions;
    const spent = new Set([...decided.map(({ key }) => key), ...(isOver ? report.spent : [])]);
    state.inputs = state.inputs.filter(({ key }) => !spent.has(key));
    state.decisions = state.decisions.filter(({ key }) => !spent.has(key));
    state.abortsOther &&= !isOver;
    state.awaiting = report.awaiting;
    state.last = report.last;
    if (spent.size > 0) await turnchartDiscard([...spent], state.conversationId);
  }

  /** Gives nothing if an abort cancelled the activity before it could report. The next one then does the aborting. */
  async #run(orders: Orders): Promise<Report | undefined> {
    const { turnchartAdvance } = proxyActivities<ConversationActivities>({
      startToCloseTimeout: '365 days',
      heartbeatTimeout: this.state.heartbeatTimeoutMs,
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
      retry,
    });
    const attempt = new CancellationScope();
    this.#attempt = orders.abort ? undefined : attempt;
    try {
      return await attempt.run(() => turnchartAdvance(orders));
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
