import { textOf } from '../history/message.ts';
import type { LogRecord } from '../store/log/record.ts';

/** An Exchange in a store, as a list shows it. */
export interface ExchangeSummary {
  exchangeId: string;
  prompt: string;
  time: number;
  status: string;
}

/** The Exchanges of one conversation. It keeps no history, since a store may have thousands. */
export class LogSummary {
  /** How many records have been read. */
  length = 0;
  readonly #exchanges: ExchangeSummary[] = [];
  /** By the id of each call that waits: what for. */
  readonly #waits = new Map<string, string>();
  readonly #shorten: (prompt: string) => string;

  /** `shorten` gives what to keep of a prompt. */
  constructor(shorten: (prompt: string) => string) {
    this.#shorten = shorten;
  }

  /** Takes the records that come next. */
  add(records: readonly LogRecord[]): void {
    for (const record of records) this.#add(record);
    this.length += records.length;
  }

  exchanges(isLeased: boolean): ExchangeSummary[] {
    const [wait = 'running'] = this.#waits.values();
    const running = isLeased ? wait : 'orphaned';
    return this.#exchanges.map((each) => ({ ...each, status: each.status === 'running' ? running : each.status }));
  }

  #add(record: LogRecord): void {
    if (record.type === 'exchange_started') {
      const prompt = this.#shorten(textOf(record.content));
      this.#exchanges.push({ exchangeId: record.exchangeId, prompt, time: record.time, status: 'running' });
    }
    if (record.type === 'approval_requested') this.#waits.set(record.request.toolCallId, 'awaiting_approval');
    if (record.type === 'approval_decided') this.#waits.delete(record.decision.toolCallId);
    if (record.type === 'result_requested') this.#waits.set(record.request.toolCallId, 'awaiting_result');
    if (record.type === 'result_judged' && record.verdict !== 'invalid') this.#waits.delete(record.toolCallId);
    if (record.type === 'tool_turn_ended' || record.type === 'exchange_ended') this.#waits.clear();
    const last = this.#exchanges.at(-1);
    if (last && record.status !== 'idle') last.status = record.status;
    if (last && record.type === 'exchange_ended') last.status = record.stopReason;
  }
}
