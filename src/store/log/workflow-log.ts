import { patched } from '../../ledger/patch.ts';
import type { WorkflowState } from '../../ledger/workflow.ts';
import type { Connection } from '../connection/connection.ts';
import type { Store } from '../store.ts';
import { type LogRecord, originOf } from './record.ts';
import { applying } from './replay.ts';

/** How many conversations a process remembers for each store. */
const MAX_KEPT = 1000;

/** For each store, by conversation, with the one that was read last at the end. */
const kept = new WeakMap<Store, Map<string, WorkflowLog>>();

/**
 * What a log says of its workflow, without the history. A process keeps this between calls, so that each `sendEvent`
 * loads only the records that have been added since the last.
 */
export class WorkflowLog {
  workflow: WorkflowState | null = null;
  origin: string | undefined;
  /** The record that starts the latest Exchange. */
  start: LogRecord | undefined;
  last: LogRecord | undefined;
  /** For the id of each of the host's events: false if it was refused, and true if it was taken or still waits. */
  readonly accepted = new Map<string, boolean>();

  static async load(connection: Connection): Promise<WorkflowLog> {
    const { store, id } = connection;
    const logs = kept.get(store) ?? new Map<string, WorkflowLog>();
    kept.set(store, logs);
    const known = logs.get(id);
    const last = known?.last;
    // The last known record is loaded again. If it differs, the log was deleted, and another has its id.
    const news = last ? await connection.load(last.n) : [];
    const log = known && last && JSON.stringify(news[0]) === JSON.stringify(last) ? known : new WorkflowLog();
    for (const record of log === known ? news : await connection.load()) applying(id, record, () => log.#add(record));
    logs.delete(id);
    logs.set(id, log);
    if (logs.size > MAX_KEPT) logs.delete(logs.keys().next().value as string);
    return log;
  }

  get length(): number {
    return this.last ? this.last.n + 1 : 0;
  }

  #add(record: LogRecord): void {
    // Calls that overlap load the same records.
    if (record.n < this.length) return;
    if (record.type === 'exchange_started') {
      this.origin ??= originOf([record]);
      this.start = record;
    }
    if (record.type === 'workflow_changed') this.workflow = patched(this.workflow, record.patch) as WorkflowState;
    if (record.type.startsWith('workflow_') && 'id' in record && record.id !== undefined)
      this.accepted.set(record.id, record.type !== 'workflow_event_refused');
    this.last = record;
  }
}
