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
  const logs = new Map<string, { status: ConversationStatus; lines: string[]; origin?: string }>();
  return withCheckedArguments({
    async load(id) {
      return logs.get(id)?.lines.map((line) => JSON.parse(line)) ?? [];
    },
    async append(id, expectedLength, records, origin) {
      const added = records.map((record) => JSON.stringify(record));
      const log = logs.get(id) ?? { lines: [] as string[], origin };
      const isAnother = origin && log.origin && origin !== log.origin;
      if (log.lines.length !== expectedLength || isAnother) throw new StoreConflictError(id, expectedLength);
      const last = records.at(-1);
      if (!last) return;
      for (const line of added) log.lines.push(line);
      logs.set(id, { ...log, status: last.status });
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
