import type { StopReason, Store } from '../index.ts';
import type { Report } from './protocol.ts';

/** What a conversation's log says about the work that a workflow hands out. */
export interface Standing {
  isUnfinished: boolean;
  /** The ids of the prompts and the steering that are in the history. */
  entered: Set<unknown>;
  last: Report['last'];
}

/** The log is the only witness of what an attempt did before its worker died. */
export async function readStanding(store: Store, conversationId: string): Promise<Standing> {
  const standing: Standing = { isUnfinished: false, entered: new Set(), last: null };
  let exchangeId = '';
  let undelivered: unknown[] = [];
  for (const record of await store.load(conversationId)) {
    standing.isUnfinished = record.status !== 'idle';
    if (record.type === 'exchange_started') {
      exchangeId = record.exchangeId as string;
      standing.entered.add(exchangeId);
      undelivered = [exchangeId];
    }
    if (record.type === 'steering_accepted') undelivered.push(record.id);
    if (record.type === 'input_delivered') standing.entered.add(undelivered.shift());
    if (record.type === 'exchange_ended') standing.last = { exchangeId, stopReason: record.stopReason as StopReason };
  }
  return standing;
}
