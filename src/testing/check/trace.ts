import type { ExchangeEvent } from '../../ledger/events.ts';
import type { Tool } from '../../tools/tool.ts';

/** What the checker itself saw or did. It does not rest on what the loop reports. */
export type Observation =
  | { type: 'ran'; toolCallId: string; tool: Pick<Tool, 'name' | 'readOnly' | 'idempotent' | 'needsApproval'> }
  | { type: 'threw'; name: string; error: unknown }
  | { type: 'requested' }
  | { type: 'approved'; toolCallId: string }
  | { type: 'aborted' }
  | { type: 'steered' };

/** All that happened in one variant, in order, across its crashes. */
export class Trace {
  readonly entries: (ExchangeEvent | Observation)[] = [];
  readonly events: ExchangeEvent[] = [];
  readonly #calls = new Map<string, { place: number; name: string }>();
  readonly #parents = new Map<string, string | undefined>();

  note(observation: Observation): void {
    this.entries.push(observation);
  }

  hear(event: ExchangeEvent): void {
    this.entries.push(event);
    this.events.push(event);
    this.#parents.set(event.exchangeId, event.parentToolCallId);
    if (event.type === 'tool_call' && !this.#calls.has(event.toolCallId)) {
      this.#calls.set(event.toolCallId, { place: this.#calls.size, name: event.name });
    }
  }

  /** Where the model put a tool call, which unlike the order of arrival does not depend on how long a hook took. */
  placeOf(toolCallId: string): number {
    return this.#calls.get(toolCallId)?.place ?? 0;
  }

  /** The name of the tool that an Exchange runs as, if it is a sub-agent's. */
  subAgentOf(exchangeId: string): string | undefined {
    return this.#calls.get(this.#parents.get(exchangeId) ?? '')?.name;
  }
}
