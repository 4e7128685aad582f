import { messageOf } from '../../history/json.ts';
import type { Agent, Exchange, ExchangeResult, Message, Prompt } from '../../index.ts';
import { NO_USAGE } from '../../ledger/usage.ts';
import { settled } from '../settled.ts';
import { describeStop } from '../wording.ts';
import { Approvals } from './approvals.ts';
import { endLine, errorLine, narrator, type OutgoingLine } from './outgoing.ts';

const NOTHING_DONE = { usage: NO_USAGE, turns: 0, text: '' };

export interface DialogueOptions {
  conversationId?: string;
  maxTurns?: number;
  adopt?: boolean;
}

/** One conversation with a host: an Exchange for each message, one at a time, each told as lines. */
export class Dialogue {
  readonly approvals = new Approvals();
  readonly #agent: Agent;
  readonly #send: (line: OutgoingLine) => void;
  readonly #options: Omit<DialogueOptions, 'conversationId'>;
  readonly #queue: { msgId: string; launch(): Exchange }[] = [];
  #history: { conversationId?: string } | { messages: Message[] };
  #current: Exchange | undefined;
  #working: Promise<void> = Promise.resolve();
  #isClosed = false;

  constructor(agent: Agent, send: (line: OutgoingLine) => void, { conversationId, maxTurns, adopt }: DialogueOptions) {
    this.#agent = agent;
    this.#send = send;
    this.#options = { maxTurns, adopt };
    this.#history = { conversationId };
  }

  /** How many messages have not ended, the running one included. */
  get backlog(): number {
    return this.#queue.length;
  }

  say(msgId: string, content: Prompt): void {
    this.#enqueue(msgId, () => this.#agent.start(content, { ...this.#history, ...this.#options }));
  }

  resume(msgId: string, conversationId: string, takeOver?: boolean): void {
    this.#enqueue(msgId, () => this.#agent.resume(conversationId, { takeOver }));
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

  /** Resolves when every message so far has had its `stream_end`. */
  idle(): Promise<void> {
    return this.#working;
  }

  #enqueue(msgId: string, launch: () => Exchange): void {
    if (this.#queue.push({ msgId, launch }) === 1) this.#working = this.#work();
  }

  async #work(): Promise<void> {
    for (let next = this.#queue[0]; next; next = this.#queue[0]) {
      const { msgId, launch } = next;
      this.#send({ type: 'stream_start', msg_id: msgId });
      const result = this.#isClosed
        ? { ...NOTHING_DONE, stopReason: 'aborted' as const }
        : await this.#run(msgId, launch).catch((error: unknown) => {
            this.#send(errorLine(msgId, 'invalid_input', messageOf(error)));
            return { ...NOTHING_DONE, stopReason: 'error' as const };
          });
      this.#send(endLine(msgId, result));
      this.#queue.shift();
    }
  }

  async #run(msgId: string, launch: () => Exchange): Promise<ExchangeResult> {
    const exchange = launch();
    this.#current = exchange;
    const tell = narrator(msgId, this.#send);
    exchange.on('*', (event) => {
      if (event.type === 'approval_request' && !this.approvals.add(exchange, event)) return;
      if (event.type === 'approval_resolved' || event.type === 'tool_end') this.approvals.remove(event.toolCallId);
      tell(event);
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
  const kind = actor.getSnapshot().context.ledger.attempt.failure?.kind;
  return kind === 'transient' || kind === 'stall';
}
