import type { Message } from '../history/message.ts';
import { awaitedResult, type Ledger, pendingApproval, requestOf } from '../ledger/ledger.ts';
import { outcomeOf } from '../ledger/tool-outcome.ts';
import { Transcript, type TranscriptEntry } from './transcript.ts';

export function historyEntries(messages: readonly Message[]): TranscriptEntry[] {
  const transcript = new Transcript();
  transcript.addHistory(messages);
  return transcript.entries();
}

/** The transcript of an Exchange whose events are gone. Its open calls keep its id, so that later events find them. */
export function ledgerEntries(ledger: Ledger): TranscriptEntry[] {
  const { exchangeId, round } = ledger;
  const states = new Map(round.calls.map(({ id }, index) => [id, round.states[index]]));
  return historyEntries(ledger.messages).map((entry): TranscriptEntry => {
    if (entry.type !== 'tool' || entry.status !== 'pending') return entry;
    const state = states.get(entry.toolCallId);
    if (typeof state === 'object') return { ...entry, status: outcomeOf(state), content: state.content ?? '' };
    const approval = pendingApproval(ledger, entry.toolCallId);
    if (approval) return { ...entry, ...requestOf(approval), exchangeId, status: 'awaiting_approval' };
    const awaited = awaitedResult(ledger, entry.toolCallId);
    if (awaited) return { ...entry, ...awaited.request, exchangeId, status: 'awaiting_result' };
    return { ...entry, exchangeId, status: state === 'open' ? 'pending' : 'running' };
  });
}
