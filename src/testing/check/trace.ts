import type { ExchangeEvent } from '../../ledger/events.ts';
import type { ResultBody } from '../../ledger/result.ts';
import type { Tool } from '../../tools/tool.ts';

/** What the checker itself saw or did. It does not rest on what the loop reports. */
type Observation =
  | { type: 'requested'; exchangeId: string; llmCallId: string }
  | { type: 'asked'; exchangeId: string; offered: readonly string[]; calls: { id: string; tool: string }[] }
  | { type: 'hooked'; toolCallId: string; hook: string; isError?: boolean }
  | { type: 'approved'; toolCallId: string }
  | { type: 'ran'; toolCallId: string; tool: Pick<Tool, 'name' | 'readOnly' | 'idempotent' | 'needsApproval'> }
  | { type: 'threw'; name: string; error: unknown }
  | { type: 'returned'; toolCallId: string; content: unknown }
  | { type: 'provided'; toolCallId: string; result: ResultBody }
  | { type: 'took'; toolCallId: string; result: 'invalid' | 'second' }
  | { type: 'aborted' | 'steered' | 'crashed' };

/** The name of the tool that an agent runs as, or nothing for the agent under check. */
export type Owner = string | undefined;

/** A tool call, and the types of the entries about it so far. */
export interface Call {
  id: string;
  owner: Owner;
  name: string;
  input: unknown;
  /** Where the model put it, which unlike the order of arrival does not depend on how long a hook took. */
  place: number;
  steps: string[];
}

/** All that happened in one variant, in order, across its crashes. */
export class Trace {
  readonly entries: (ExchangeEvent | Observation)[] = [];
  readonly events: ExchangeEvent[] = [];
  readonly #calls = new Map<string, Call>();
  readonly #parents = new Map<string, string | undefined>();
  readonly #askers = new Map<string, string>();
  /** By each Exchange that has not ended: the replies that it has had, and what is on offer while its model chooses. */
  readonly #open = new Map<string, { turns: number; offer?: readonly string[] }>();

  note(observation: Observation): void {
    this.#add(observation);
    if (observation.type === 'requested') this.#askers.set(observation.llmCallId, observation.exchangeId);
  }

  hear(event: ExchangeEvent): void {
    const { exchangeId } = event;
    this.events.push(event);
    this.#parents.set(exchangeId, event.parentToolCallId);
    const turns = this.#open.get(exchangeId)?.turns ?? 0;
    if (event.type === 'exchange_start') this.#open.set(exchangeId, { turns });
    if (event.type === 'llm_call_end')
      this.#open.set(exchangeId, { turns: turns + Number(event.outcome === 'completed') });
    if (event.type === 'exchange_end' && event.result.stopReason !== 'suspended') this.#open.delete(exchangeId);
    if (event.type === 'tool_call' && !this.#calls.has(event.toolCallId)) {
      const { toolCallId: id, name, input } = event;
      this.#calls.set(id, { id, owner: this.ownerOf(exchangeId), name, input, place: this.#calls.size, steps: [] });
    }
    this.#add(event);
  }

  #add(entry: ExchangeEvent | Observation): void {
    this.entries.push(entry);
    const isPassing = entry.type === 'tool_progress' || ('outcome' in entry && entry.outcome === 'suspended');
    const steps = 'toolCallId' in entry && !isPassing ? this.#calls.get(entry.toolCallId)?.steps : undefined;
    if (steps && !steps.includes(entry.type)) steps.push(entry.type);
  }

  noteOffer(exchangeId: string, offer: readonly string[]): void {
    this.#open.set(exchangeId, { turns: 0, ...this.#open.get(exchangeId), offer });
  }

  callOf(toolCallId: string): Call | undefined {
    return this.#calls.get(toolCallId);
  }

  openCalls(): Call[] {
    return [...this.#calls.values()].filter(({ steps }) => !steps.includes('tool_end'));
  }

  offers(): unknown[] {
    return [...this.#open.values()].map(({ offer }) => offer);
  }

  openTurns(): [owner: Owner, turns: number][] {
    return [...this.#open].map(([exchangeId, { turns }]) => [this.ownerOf(exchangeId), turns]);
  }

  /** Which of the open Exchanges makes an LlmCall. */
  askerOf(llmCallId: string): number {
    return [...this.#open.keys()].indexOf(this.#askers.get(llmCallId) ?? '');
  }

  ownerOf(exchangeId: string): Owner {
    return this.#calls.get(this.#parents.get(exchangeId) ?? '')?.name;
  }
}
