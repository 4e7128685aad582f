import {
  type Agent,
  type Exchange,
  type ExchangeResult,
  type Message,
  memoryStore,
  optionsOf,
  type Prompt,
  type WorkflowEvent,
} from '../../index.ts';
import { messageOf } from '../../thrown.ts';
import { OutsideTools } from '../outside-tools.ts';
import { settled } from '../settled.ts';
import { describeStop } from '../wording.ts';
import { Approvals } from './approvals.ts';
import { endLine, errorLine, eventWriter, type OutgoingLine } from './outgoing.ts';
import { Results } from './results.ts';

const NOTHING_DONE = {
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
  turns: 0,
  text: '',
};

export interface ConversationOptions {
  conversationId?: string;
  maxTurns?: number;
  adopt?: boolean;
  workflowInput?: unknown;
}

/** One conversation with a host: an Exchange for each message, one at a time, whose events go out as lines. */
export class HostConversation {
  readonly approvals = new Approvals();
  readonly results: Results;
  readonly #agent: Agent;
  readonly #isStored: boolean;
  readonly #send: (line: OutgoingLine) => void;
  readonly #options: Omit<ConversationOptions, 'conversationId'>;
  readonly #queue: { msgId: string; start(): Exchange }[] = [];
  #history: { conversationId?: string } | { messages: Message[] };
  #current: Exchange | undefined;
  #working: Promise<void> = Promise.resolve();
  /** The events that went to the stored conversation and have no answer yet. A message waits for them. */
  #sending: Promise<void> | undefined;
  #ran: Promise<unknown> | undefined;
  #isClosed = false;

  constructor(agent: Agent, send: (line: OutgoingLine) => void, options: ConversationOptions) {
    const { conversationId, maxTurns, adopt, workflowInput } = options;
    const { store, workflow } = optionsOf(agent) ?? {};
    this.#isStored = store !== undefined;
    this.results = new Results(this.#isStored);
    // It takes a store to send a workflow an event between two Exchanges.
    this.#agent = workflow && !store ? agent.with({ store: memoryStore() }) : agent;
    this.#send = send;
    this.#options = { maxTurns, adopt, workflowInput };
    this.#history = { conversationId };
  }

  /** How many messages have not ended, the running one included. */
  get backlog(): number {
    return this.#queue.length;
  }

  queueMessage(msgId: string, content: Prompt): void {
    this.#enqueue(msgId, () => this.#agent.start(content, { ...this.#history, ...this.#options }));
  }

  queueResume(msgId: string, conversationId: string, takeOver?: boolean): void {
    this.#enqueue(msgId, () => this.#agent.resume(conversationId, { takeOver }));
  }

  /** Goes to the running message at once, so that it keeps its order among the host's other lines. */
  sendEvent(event: WorkflowEvent, eventId: string | null): void {
    const answer = (fields: object): void =>
      this.#send({ type: 'workflow_event_result', event_id: eventId, ...fields });
    const tell = (verdict: Promise<boolean>): Promise<void> =>
      verdict.then(
        (taken) => answer({ taken }),
        (error: unknown) => answer({ taken: false, problem: messageOf(error) }),
      );
    const exchange = this.#current;
    const snapshot = exchange?.actor.getSnapshot();
    if (exchange && snapshot?.status === 'active' && !snapshot.matches('closing')) {
      void tell(new Promise((resolve) => resolve(exchange.sendEvent(event))));
      return;
    }
    const sending = tell(Promise.allSettled([this.#ran, this.#sending]).then(() => this.#sendBetween(event))).then(
      () => {
        if (this.#sending === sending) this.#sending = undefined;
      },
    );
    this.#sending = sending;
  }

  async #sendBetween(event: WorkflowEvent): Promise<boolean> {
    if (!optionsOf(this.#agent)?.workflow) throw new Error('The agent has no workflow.');
    const { conversationId } = this.#history as { conversationId?: string };
    if (conversationId === undefined) throw new Error('The workflow begins with the first message. Send one first.');
    if (!(await this.#agent.sendEvent(conversationId, event))) return false;
    const { workflow } = await this.#agent.load(conversationId);
    this.#send({ type: 'workflow_changed', msg_id: null, event, workflow });
    return true;
  }

  /** Aborts the running message. Those that wait go on. */
  stop(): void {
    this.#current?.abort();
  }

  /** Aborts the running message, and ends those that wait without running them. */
  close(): void {
    this.#isClosed = true;
    this.stop();
  }

  /** Resolves when every message so far has had its `stream_end`, and every event its answer. */
  async idle(): Promise<void> {
    await this.#working;
    await this.#sending;
  }

  #enqueue(msgId: string, start: () => Exchange): void {
    if (this.#queue.push({ msgId, start }) === 1) this.#working = this.#work();
  }

  async #work(): Promise<void> {
    for (let next = this.#queue[0]; next; next = this.#queue[0]) {
      const { msgId, start } = next;
      while (this.#sending) await this.#sending;
      this.#send({ type: 'stream_start', msg_id: msgId });
      const ran = this.#isClosed
        ? Promise.resolve({ ...NOTHING_DONE, stopReason: 'aborted' as const })
        : this.#run(msgId, start).catch((error: unknown) => {
            this.#send(errorLine(msgId, 'invalid_input', messageOf(error)));
            return { ...NOTHING_DONE, stopReason: 'error' as const };
          });
      this.#ran = ran;
      this.#send(endLine(msgId, { ...(await ran), ...(!this.#isStored && { conversationId: undefined }) }));
      this.#queue.shift();
    }
  }

  async #run(msgId: string, start: () => Exchange): Promise<ExchangeResult> {
    const exchange = start();
    this.#current = exchange;
    const write = eventWriter(msgId, this.#send, new OutsideTools(this.#agent, exchange));
    exchange.on('*', (event) => {
      if (event.type === 'approval_request' && !this.approvals.add(exchange, event)) return;
      if (event.type === 'approval_resolved' || event.type === 'tool_end') this.approvals.remove(event.toolCallId);
      if (event.type === 'tool_end') this.results.remove(event.toolCallId);
      write(event);
      if (event.type === 'result_request') this.results.add(exchange, event.toolCallId);
    });
    const result = await settled(exchange);
    this.#remember(result);
    if (result.error)
      this.#send(errorLine(msgId, result.error.code, describeStop(result) ?? '', isRetryable(exchange)));
    return result;
  }

  #remember({ conversationId, messages, stopReason, turns, toolCalls, llmCalls }: ExchangeResult): void {
    // A message that was too large to be answered would otherwise overflow every later one.
    const wasTooLarge =
      stopReason === 'context_overflow' && turns + toolCalls === 0 && llmCalls.at(-1)?.outcome === 'failed';
    if (conversationId !== undefined) this.#history = { conversationId };
    else if (!wasTooLarge) this.#history = { messages };
  }
}

/** Whether the chart gave up on a failure of the kind that it retries. */
function isRetryable({ actor }: Exchange): boolean {
  const kind: string | undefined = Object(actor.getSnapshot().context.ledger).attempt.failure?.kind;
  return kind === 'transient' || kind === 'stall';
}
