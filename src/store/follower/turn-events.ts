import type { ExchangeEvent } from '../../ledger/events.ts';

type Turn = Pick<ExchangeEvent, 'exchangeId' | 'parentToolCallId'> & { actor: 'assistant' | 'tool' };

/** Puts the starts and ends of assistant and tool turns, which leave no record, among the events of a log. */
export class TurnEvents {
  readonly #emit: (event: ExchangeEvent) => void;
  /** By Exchange, since sub-agents take turns of their own. */
  readonly #open = new Map<string, Turn>();

  constructor(emit: (event: ExchangeEvent) => void) {
    this.#emit = emit;
  }

  add(event: ExchangeEvent): void {
    const { type, exchangeId, parentToolCallId } = event;
    const actor = type === 'llm_call_start' ? 'assistant' : type === 'tool_call' ? 'tool' : undefined;
    const isNewTurn = actor !== undefined && actor !== this.#open.get(exchangeId)?.actor;
    if (isNewTurn || type === 'turn_start' || type === 'exchange_end') this.#end(exchangeId);
    if (isNewTurn) {
      const turn: Turn = { actor, exchangeId, ...(parentToolCallId !== undefined && { parentToolCallId }) };
      this.#open.set(exchangeId, turn);
      this.#emit({ type: 'turn_start', ...turn });
    }
    this.#emit(event);
  }

  endAll(): void {
    for (const exchangeId of [...this.#open.keys()].reverse()) this.#end(exchangeId);
  }

  #end(exchangeId: string): void {
    const turn = this.#open.get(exchangeId);
    this.#open.delete(exchangeId);
    if (turn) this.#emit({ type: 'turn_end', ...turn });
  }
}
