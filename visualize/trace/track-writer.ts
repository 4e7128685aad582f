import type { ExchangeEvent } from '../../src/ledger/events.ts';
import type { RequestBody } from '../../src/model/request.ts';
import { changesBetween } from './changes.ts';
import { redacted, unfinishedKeyAt } from './redact.ts';
import type { Entry, EntryBody } from './trace.ts';

type Delta = Extract<ExchangeEvent, { type: 'text_delta' | 'thinking_delta' }>;

/** Turns the events and requests of one track into entries, live or from a store. Nothing gets in unredacted. */
export class TrackWriter {
  readonly #add: (entry: Entry) => void;
  readonly #requests = new Map<string, unknown>();
  /** By LlmCall: streamed text that is held back until it is clear whether it is a key. */
  readonly #held = new Map<string, Delta>();

  constructor(add: (entry: Entry) => void) {
    this.#add = add;
  }

  write(body: EntryBody, time: number): void {
    this.#add({ time, ...body });
  }

  event(event: ExchangeEvent, time: number): void {
    switch (event.type) {
      case 'tool_input_delta':
        return;
      case 'text_delta':
      case 'thinking_delta':
        this.#delta(event, time);
        return;
      case 'exchange_end': {
        const { stopReason, text, turns, toolCalls, usage, error } = event.result;
        this.#requests.delete(event.exchangeId);
        const result = { stopReason, text, turns, toolCalls, usage, error };
        this.write({ type: 'event', event: redacted({ ...event, result }) }, time);
        return;
      }
      default:
        if (event.type === 'llm_call_end') this.#release(event.llmCallId, time);
        this.write({ type: 'event', event: redacted(event) }, time);
    }
  }

  request(exchangeId: string, llmCallId: string, sent: Partial<RequestBody>, time: number): void {
    // Many MCP servers take their key in the address.
    const servers = sent.mcp_servers?.map((server) => ({ ...server, url: `${URL.parse(server.url)?.origin ?? ''}/…` }));
    const request = { ...sent, mcp_servers: servers };
    const previous = this.#requests.get(exchangeId);
    this.#requests.set(exchangeId, request);
    this.write({ type: 'request', exchangeId, llmCallId, changes: changesBetween(previous, request, redacted) }, time);
  }

  #delta(delta: Delta, time: number): void {
    const { llmCallId, type } = delta;
    if (this.#held.get(llmCallId)?.type !== type) this.#release(llmCallId, time);
    const text = (this.#held.get(llmCallId)?.text ?? '') + delta.text;
    const end = unfinishedKeyAt(text);
    this.#held.set(llmCallId, { ...delta, text: text.slice(end) });
    if (end > 0) this.write({ type: 'event', event: redacted({ ...delta, text: text.slice(0, end) }) }, time);
  }

  #release(llmCallId: string, time: number): void {
    const held = this.#held.get(llmCallId);
    this.#held.delete(llmCallId);
    if (held?.text) this.write({ type: 'event', event: redacted(held) }, time);
  }
}
