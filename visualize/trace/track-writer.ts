import type { ExchangeEvent } from '../../src/index.ts';
import type { Brief } from '../../src/inspection/index.ts';
import { changesBetween } from './changes.ts';
import { Keys } from './keys.ts';
import { redacted } from './redact.ts';
import { SecretFilter } from './secrets.ts';
import type { ActorEntry, Entry, EntryBody, RequestBody, RequestEntry } from './trace.ts';

type Delta = Extract<ExchangeEvent, { type: 'text_delta' | 'thinking_delta' }>;

/** A request with its whole history. `sent` is what went out, and a request from a store has none. */
export interface Requested {
  exchangeId: string;
  llmCallId: string;
  request: Partial<RequestBody>;
  sent?: Partial<RequestBody>;
  brief?: Brief | null;
}

/** Turns the events and requests of one track into entries, live or from a store. Nothing gets in unredacted. */
export class TrackWriter {
  readonly #add: (entry: Entry) => void;
  readonly #keys: Keys;
  readonly #requests = new Map<string, unknown>();
  /** By Exchange: its workflow's context, as the last `workflow_changed` left it. */
  readonly #contexts = new Map<string, unknown>();
  /** By LlmCall: the text or the thinking that is streaming. */
  readonly #streams = new Map<string, { delta: Delta; filter: SecretFilter }>();
  #actors = 0;

  constructor(add: (entry: Entry) => void, keys = new Keys()) {
    this.#add = add;
    this.#keys = keys;
  }

  write(body: EntryBody, time: number): void {
    this.#add(this.#keys.hide({ time, ...body }));
  }

  /** Gives the actor's number. */
  actor(actor: Omit<ActorEntry, 'type'>, time: number): number {
    this.write({ type: 'actor', ...actor }, time);
    return this.#actors++;
  }

  event(event: ExchangeEvent, time: number): void {
    switch (event.type) {
      case 'tool_input_delta':
        return;
      case 'text_delta':
      case 'thinking_delta':
        this.#delta(event, time);
        return;
      case 'workflow_changed': {
        const { context, ...workflow } = event.workflow;
        const changes = changesBetween(this.#contexts.get(event.exchangeId), context, redacted);
        this.#contexts.set(event.exchangeId, context);
        this.write({ type: 'event', event: { ...redacted({ ...event, workflow }), changes } }, time);
        return;
      }
      case 'exchange_end': {
        const { stopReason, text, turns, toolCalls, usage, error, stopDetails } = event.result;
        this.#requests.delete(event.exchangeId);
        this.#contexts.delete(event.exchangeId);
        const result = { stopReason, text, turns, toolCalls, usage, error, stopDetails };
        this.write({ type: 'event', event: redacted({ ...event, result }) }, time);
        return;
      }
      default:
        if (event.type === 'llm_call_end') this.#endStream(event.llmCallId, time);
        this.write({ type: 'event', event: redacted(event) }, time);
    }
  }

  request({ exchangeId, llmCallId, request: whole, sent, brief }: Requested, time: number): void {
    const request = withoutAddresses(whole);
    const changes = changesBetween(this.#requests.get(exchangeId), request, redacted);
    this.#requests.set(exchangeId, request);
    const entry: RequestEntry = { type: 'request', exchangeId, llmCallId, changes };
    if (!sent) entry.isRebuilt = true;
    else if (sent !== whole) entry.shortened = changesBetween(request, withoutAddresses(sent), redacted);
    if (brief) entry.brief = redacted({ ...brief, params: brief.params && withoutAddresses(brief.params) });
    this.write(entry, time);
  }

  #delta(delta: Delta, time: number): void {
    const { llmCallId, type } = delta;
    if (this.#streams.get(llmCallId)?.delta.type !== type) this.#endStream(llmCallId, time);
    const stream = this.#streams.get(llmCallId) ?? { delta, filter: new SecretFilter(this.#keys) };
    this.#streams.set(llmCallId, stream);
    this.#say(delta, stream.filter.add(delta.text), time);
  }

  #endStream(llmCallId: string, time: number): void {
    const stream = this.#streams.get(llmCallId);
    this.#streams.delete(llmCallId);
    if (stream) this.#say(stream.delta, stream.filter.add('', true), time);
  }

  #say(delta: Delta, text: string, time: number): void {
    if (text) this.write({ type: 'event', event: { ...delta, text } }, time);
  }
}

/** Many MCP servers take their key in the address. */
function withoutAddresses(request: Partial<RequestBody>): Partial<RequestBody> {
  const mcp_servers = request.mcp_servers?.map((each) => ({ ...each, url: `${URL.parse(each.url)?.origin ?? ''}/…` }));
  return mcp_servers ? { ...request, mcp_servers } : request;
}
