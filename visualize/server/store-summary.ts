import { textOf } from '../../src/history/message.ts';
import type { LogRecord } from '../../src/store/log/record.ts';
import type { StoredExchange } from '../protocol.ts';
import { redacted } from '../trace/redact.ts';

const MAX_PROMPT = 2000;

/** What the list shows of one conversation. It keeps no history, since a store may have thousands. */
export class StoreSummary {
  /** How many records have been read. */
  length = 0;
  readonly #exchanges: StoredExchange[] = [];
  /** By the id of each call that waits: what for. */
  readonly #waits = new Map<string, string>();

  /** Takes the records that come next. */
  add(records: readonly LogRecord[]): void {
    for (const record of records) this.#add(record);
    this.length += records.length;
  }

  exchanges(isLeased: boolean): StoredExchange[] {
    const [wait = 'running'] = this.#waits.values();
    const running = isLeased ? wait : 'orphaned';
    return this.#exchanges.map((each) => ({ ...each, status: each.status === 'running' ? running : each.status }));
  }

  #add(record: LogRecord): void {
    if (record.type === 'exchange_started') {
      const prompt = redacted(textOf(record.content)).slice(0, MAX_PROMPT);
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
