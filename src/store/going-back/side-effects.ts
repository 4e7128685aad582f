import { type Block, isServerCall, type ToolUse } from '../../history/message.ts';
import type { KeptResult } from '../../ledger/tool-outcome.ts';
import type { Entry, LogRecord } from '../log/record.ts';
import { type Replay, replay } from '../log/replay.ts';

/** The API's own tools that only read. */
const READS_ONLY = /^(web_search|web_fetch|advisor|tool_search_\w+)$/;

/** A call that has started, and may have changed something. */
export interface Effect {
  name: string;
  input: unknown;
  /** The positions in the log of its start, and of its result if it has one. */
  from: number;
  to: number;
  ended?: KeptResult;
}

/** Whether calls of a tool can change nothing. It is named by the tools that run sub-agents above it, then by its own name. */
export type IsHarmless = (path: string[]) => boolean;

/** Every effect in a log, those of sub-agents too. */
export function effectsIn(id: string, records: readonly LogRecord[], isHarmless: IsHarmless): Effect[] {
  const effects = new Map<ToolUse | Block, Effect>();
  function visit(entry: Entry, state: Replay, n: number, path: string[]): void {
    const { calls } = state.ledger.round;
    if (entry.type === 'sub_agent') {
      const name = calls.find((call) => call.id === entry.toolCallId)?.name ?? '';
      visit(entry.entry, state.subAgent(entry.toolCallId), n, [...path, name]);
    } else if (entry.type === 'tool_started') {
      const call = calls[entry.index] as ToolUse;
      const { name, input } = call;
      if (!isHarmless([...path, name])) effects.set(call, { name, input, from: n, to: Number.POSITIVE_INFINITY });
    } else if (entry.type === 'tool_ended') {
      Object.assign(effects.get(calls[entry.index] as ToolUse) ?? {}, { to: n, ended: entry });
    } else if (entry.type === 'llm_call_ended') {
      for (const block of entry.reply?.content.filter(isServerCall) ?? []) {
        const { name, input } = Object(block);
        if (block.type === 'mcp_tool_use' || !READS_ONLY.test(name))
          effects.set(block, { name, input, from: n, to: n });
      }
    }
  }
  replay(id, records, (record, state) => visit(record, state, record.n, []));
  return [...effects.values()];
}
