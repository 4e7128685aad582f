import type { Store } from '../index.ts';
import { enteredIds } from '../store/log/log.ts';
import type { LogRecord } from '../store/log/record.ts';
import type { Report } from './protocol.ts';

/** What a conversation's log says about the work that a Temporal workflow hands out. */
export interface Progress {
  /** The id of the Exchange that is unfinished. */
  unfinished: string | undefined;
  /** The ids of the prompts and the steering that are in the history. */
  entered: Set<string | undefined>;
  hasWorkflow: boolean;
  last: Report['last'];
}

/** An earlier attempt may have died before it could report, so each begins by reading the log. */
export async function readProgress(store: Store, conversationId: string): Promise<Progress> {
  const records = (await store.load(conversationId)) as LogRecord[];
  let unfinished: string | undefined;
  let last: Report['last'] = null;
  for (const record of records) {
    if (record.type === 'exchange_started') unfinished = record.exchangeId;
    if (record.type !== 'exchange_ended') continue;
    last = { exchangeId: unfinished as string, stopReason: record.stopReason };
    unfinished = undefined;
  }
  const hasWorkflow = records.some(({ type }) => type === 'workflow_changed');
  return { unfinished, entered: enteredIds(records), hasWorkflow, last };
}
