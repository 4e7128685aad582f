import type { ToolUse } from '../../history/message.ts';
import { canonical } from '../../json/text.ts';
import type { KeptResult } from '../../ledger/tool-outcome.ts';
import type { Entry, LogRecord } from '../../store/log/record.ts';
import { type Replay, replay } from '../../store/log/replay.ts';

type Call = Pick<ToolUse, 'id' | 'name' | 'input'>;

/** The results that tools gave in an Exchange after the place at which it was cut. Each serves one call like its own. */
export class RecordedResults {
  /** The calls whose sub-agents had begun by the cut. */
  readonly underWay = new Set<string>();
  readonly #unused = new Map<string, KeptResult[]>();
  readonly #claims = new Map<string, KeptResult | undefined>();

  /** What `fork` has already is not kept, nor is the result of a sub-agent that it was cut inside. */
  constructor(exchangeId: string, original: readonly LogRecord[], fork: readonly LogRecord[]) {
    const past = new Set(resultsIn(exchangeId, fork).map(([{ id }]) => id));
    for (let entry of fork as readonly Entry[])
      for (; entry.type === 'sub_agent'; entry = entry.entry) this.underWay.add(entry.toolCallId);
    for (const [call, result] of resultsIn(exchangeId, original))
      if (!past.has(call.id) && !this.underWay.has(call.id))
        this.#unused.set(keyOf(call), [...(this.#unused.get(keyOf(call)) ?? []), result]);
  }

  /** The same call always gets the same answer. */
  claim(call: Call): KeptResult | undefined {
    if (!this.#claims.has(call.id)) this.#claims.set(call.id, this.#unused.get(keyOf(call))?.shift());
    return this.#claims.get(call.id);
  }

  claimedBy(toolCallId: string): KeptResult | undefined {
    return this.#claims.get(toolCallId);
  }
}

function keyOf({ name, input }: Call): string {
  return canonical([name, input]);
}

/** Those of sub-agents too. A call that was denied or interrupted has no result of its tool's. */
function resultsIn(exchangeId: string, records: readonly LogRecord[]): [Call, KeptResult][] {
  const results: [Call, KeptResult][] = [];
  function visit(entry: Entry, state: Replay): void {
    if (entry.type === 'sub_agent') visit(entry.entry, state.subAgent(entry.toolCallId));
    if (entry.type === 'tool_ended' && (entry.outcome === 'succeeded' || entry.outcome === 'failed'))
      results.push([state.ledger.round.calls[entry.index] as Call, entry]);
  }
  replay(exchangeId, records, (record, state) => state.ledger.exchangeId === exchangeId && visit(record, state));
  return results;
}
