import { findViolation } from '../../history/rules.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import type { WorkflowEvent } from '../../ledger/workflow.ts';
import { toolBehind } from '../../workflow/vet.ts';
import type { Trace } from './trace.ts';

/** What the built-in invariants judge. */
interface Evidence {
  result: ExchangeResult;
  entries: Trace['entries'];
  refusals: readonly string[];
  maxTurns: number;
  /** The tools that a workflow governs. */
  governed?: readonly string[];
}

export const ENDS = 'the Exchange comes to an end';

/** What holds for every agent. Each says what went wrong, if anything did. */
export const BUILT_IN: Record<string, (evidence: Evidence) => string | undefined> = {
  'the API accepts every request': ({ refusals }) =>
    // The loop can only learn from a refusal that a model takes no system messages.
    refusals.find((refusal) => !refusal.includes("role 'system' is not supported")),

  'no hook throws': (evidence) => errorWith('hook_error', evidence),

  'the workflow never fails': (evidence) => errorWith('workflow_error', evidence),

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

  'a tool that is not on offer does not run': ({ entries, governed }) => {
    const withheld = new Set<string>();
    for (const entry of entries) {
      // An earlier call of the same reply may move the workflow on, so a governed call is judged by the next rule.
      if (entry.type === 'asked')
        for (const { id, tool } of entry.calls)
          if (!entry.offered.includes(tool) && !governed?.includes(tool)) withheld.add(id);
      if (entry.type === 'ran' && withheld.has(entry.toolCallId)) return `${entry.tool.name} ran.`;
    }
    return undefined;
  },

  'the workflow hears of a governed call before it runs, and then of one outcome at most': ({ entries, governed }) => {
    let inFlight: WorkflowEvent | undefined;
    const ended = new Set<unknown>();
    for (const entry of entries) {
      if (entry.type === 'ran' && governed?.includes(entry.tool.name) && entry.toolCallId !== inFlight?.toolCallId)
        return `${entry.tool.name} ran unheard.`;
      if (entry.type === 'tool_end' && entry.outcome !== 'suspended' && entry.toolCallId === inFlight?.toolCallId)
        inFlight = undefined;
      // An outcome for which the machine has no transition is not announced.
      if (entry.type !== 'workflow_changed' || !governed?.includes(toolBehind(entry.event.type))) continue;
      const { type, toolCallId } = entry.event;
      if (governed.includes(type) ? inFlight : ended.has(toolCallId)) return `It heard of ${type} out of turn.`;
      if (governed.includes(type)) inFlight = entry.event;
      else ended.add(toolCallId);
    }
    return inFlight && `${inFlight.type} never ended.`;
  },

  'a call takes its first valid result, and no other': ({ entries }) => {
    const taken = entries.find((entry) => entry.type === 'took');
    return taken && `${taken.result === 'second' ? 'A second' : 'An invalid'} result was taken.`;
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

function errorWith(code: string, { entries, result }: Evidence): string | undefined {
  const results = [...entries.flatMap((entry) => (entry.type === 'exchange_end' ? [entry.result] : [])), result];
  return results.find(({ error }) => error?.code === code)?.error?.message;
}
