import type { Entry } from '../log/record.ts';
import type { Journal } from './journal.ts';

/** A sub-agent writes inside its parent's log, so the two are saved, fenced and forked as one. */
export function nestedJournal(parent: Journal, toolCallId: string): Journal {
  const past = parent.past.subAgent(toolCallId);
  parent.past.subAgents.delete(toolCallId);
  const wrapped = (entry: Entry): Entry => ({ type: 'sub_agent', toolCallId, entry });
  return {
    write: (entries) => parent.write(entries.map(wrapped)),
    whenDurable: (callback) => parent.whenDurable(callback),
    keepLateResult: (at, entry) => parent.keepLateResult(at, wrapped(entry)),
    hear: (event) => parent.hear(event),
    nested(id) {
      return nestedJournal(this, id);
    },
    get failure() {
      return parent.failure;
    },
    get length() {
      return parent.length;
    },
    past,
  };
}
