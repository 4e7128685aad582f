import { findViolation } from '../../history/rules.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import type { Trace } from './trace.ts';

/** What the built-in invariants judge. */
export interface Evidence {
  result: ExchangeResult;
  entries: Trace['entries'];
  refusals: readonly string[];
  maxTurns: number;
}

/** What holds for every agent. Each says what went wrong, if anything did. */
export const BUILT_IN: Record<string, (evidence: Evidence) => string | undefined> = {
  'the API accepts every request': ({ refusals }) => refusals[0],

  'no hook throws': ({ result, entries }) =>
    [...entries.flatMap((entry) => (entry.type === 'exchange_end' ? [entry.result] : [])), result].find(
      ({ error }) => error?.code === 'hook_error',
    )?.error?.message,

  'the history can be continued': ({ result }) => {
    const violation = findViolation([...result.messages, { role: 'user', content: 'Go on.' }]);
    return violation && `messages[${violation.index}] ${violation.problem}.`;
  },

  'no more than maxTurns': ({ result, maxTurns }) =>
    maxTurns > 0 && result.turns > maxTurns ? `There were ${result.turns} turns.` : undefined,

  'only a readOnly or idempotent call runs twice': ({ entries }) => {
    const seen = new Set<string>();
    for (const entry of entries) {
      if (entry.type !== 'ran' || entry.tool.readOnly || entry.tool.idempotent) continue;
      if (seen.has(entry.toolCallId)) return `${entry.tool.name} ran twice.`;
      seen.add(entry.toolCallId);
    }
    return undefined;
  },

  'no call that needs approval runs without it': ({ entries }) => {
    const isApproved = new Map<string, boolean>();
    for (const entry of entries) {
      if (entry.type === 'approval_request' && !isApproved.has(entry.toolCallId))
        isApproved.set(entry.toolCallId, false);
      if (entry.type === 'approved') isApproved.set(entry.toolCallId, true);
      if (entry.type === 'ran' && !(isApproved.get(entry.toolCallId) ?? entry.tool.needsApproval !== true)) {
        return `${entry.tool.name} ran.`;
      }
    }
    return undefined;
  },

  'nothing starts after an abort': ({ entries }) => {
    const at = entries.findIndex(({ type }) => type === 'aborted');
    const late = at < 0 ? undefined : entries.slice(at).find(({ type }) => type === 'ran' || type === 'requested');
    return late && (late.type === 'ran' ? `${late.tool.name} ran.` : 'A request was made.');
  },

  'steering is delivered once, or handed back': ({ entries, result }) => {
    const sent = entries.filter(({ type }) => type === 'steered').length;
    const delivered = entries.filter((entry) => 'source' in entry && entry.source === 'steering').length;
    const handedBack = result.undelivered.length;
    return sent === delivered + handedBack
      ? undefined
      : `${sent} sent, ${delivered} delivered, ${handedBack} handed back.`;
  },
};
