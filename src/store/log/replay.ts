import type { Prefix } from '../../api/request.ts';
import { LedgerFold } from '../../ledger/fold.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { messageOf } from '../../thrown.ts';
import { damaged, type Entry, type LogRecord } from './record.ts';

/** What a run of entries adds up to: a conversation, or a sub-agent inside one. */
export class Replay {
  readonly #fold = new LedgerFold();
  /** It changes in place with each entry, so whoever keeps a part of it copies that part. */
  readonly ledger: Ledger = this.#fold.ledger;
  prefix: Prefix | undefined;
  /** The Exchange is a fork, and takes the prefix of the agent that first resumes it. */
  isFreshFork = false;
  /** The sub-agents of the current tool turn, by the call that runs each. */
  readonly subAgents = new Map<string, Replay>();

  add(entry: Entry): void {
    switch (entry.type) {
      case 'probe':
      case 'alive':
        break;
      case 'prefix_set':
        this.prefix = { system: entry.system, tools: entry.tools };
        this.isFreshFork = false;
        break;
      case 'sub_agent':
        this.subAgent(entry.toolCallId).add(entry.entry);
        break;
      default:
        if (entry.type === 'tool_turn_ended' || entry.type === 'exchange_started') this.subAgents.clear();
        if (entry.type === 'forked' || entry.type === 'exchange_ended') this.isFreshFork = entry.type === 'forked';
        this.#fold.add(entry);
    }
  }

  subAgent(toolCallId: string): Replay {
    const replay = this.subAgents.get(toolCallId) ?? new Replay();
    this.subAgents.set(toolCallId, replay);
    return replay;
  }
}

/** Replays a log, or more of one onto `state`. `visit` sees each record beside the state that it finds. */
export function replay(
  id: string,
  records: readonly LogRecord[],
  visit?: (record: LogRecord, before: Replay) => void,
  state = new Replay(),
): Replay {
  for (const record of records)
    applying(id, record, () => {
      visit?.(record, state);
      const { v: _, n: __, time: ___, status: ____, ...entry } = record;
      state.add(entry);
    });
  return state;
}

/** A record that is well formed but cannot be applied is damaged too. */
export function applying(id: string, record: LogRecord, apply: () => void): void {
  try {
    apply();
  } catch (error) {
    throw damaged(id, record.n, `it does not follow from the records before it (${messageOf(error)})`);
  }
}
