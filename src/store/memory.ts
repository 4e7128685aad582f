import { withCheckedArguments } from './arguments.ts';
import { type ConversationStatus, type ConversationSummary, type Store, StoreConflictError } from './store.ts';

/** Code point order, as databases sort UTF-8. `<` compares UTF-16 units, which puts an emoji before U+FFFD. */
function byId({ id: a }: ConversationSummary, { id: b }: ConversationSummary): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

/** A store that lasts as long as the process or the page. It keeps JSON text, so nothing can change a stored record. */
export function memoryStore(): Store {
  const logs = new Map<string, { status: ConversationStatus; lines: string[] }>();
  return withCheckedArguments({
    async load(id) {
      return logs.get(id)?.lines.map((line) => JSON.parse(line)) ?? [];
    },
    async append(id, expectedLength, records) {
      const added = records.map((record) => JSON.stringify(record));
      const lines = logs.get(id)?.lines ?? [];
      if (lines.length !== expectedLength) throw new StoreConflictError(id, expectedLength);
      const last = records.at(-1);
      if (!last) return;
      for (const line of added) lines.push(line);
      logs.set(id, { status: last.status, lines });
    },
    async list({ status, prefix = '' } = {}) {
      return Array.from(logs, ([id, log]) => ({ id, status: log.status }))
        .filter((summary) => summary.id.startsWith(prefix) && (status === undefined || summary.status === status))
        .sort(byId);
    },
    async delete(id) {
      logs.delete(id);
    },
  });
}
