import { HIDDEN, withCheckedArguments } from './driver/arguments.ts';
import { type ConversationStatus, type Store, StoreConflictError } from './store.ts';

interface MemoryLog {
  lines: string[];
  origin: string;
  status: ConversationStatus;
  updatedAt: number;
  leaseUntil: number | undefined;
}

/** Code point order, as databases sort UTF-8. `<` compares UTF-16 units, which puts an emoji before U+FFFD. */
function compareIds(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

const isLeased = (log: MemoryLog | undefined): boolean => (log?.leaseUntil ?? 0) > performance.now();

/** A store that lasts as long as the process or the page. It keeps JSON text, so nothing can change a stored record. */
export function memoryStore(): Store {
  /** In the order of their last appends. */
  const logs = new Map<string, MemoryLog>();
  const inboxes = new Map<string, Map<string, string>>();
  return withCheckedArguments({
    load: async (id, from) => (logs.get(id)?.lines ?? []).slice(from).map((line) => JSON.parse(line)),
    async append(id, expectedLength, records, given = '', lease = undefined) {
      const added = records.map((record) => JSON.stringify(record));
      const log = logs.get(id);
      const { lines = [], origin = given } = log ?? {};
      const isAnother = given && origin && given !== origin;
      if (lines.length !== expectedLength || isAnother || (added.length > 0 && lease?.ifLapsed && isLeased(log)))
        throw new StoreConflictError(id, expectedLength);
      const status = records.at(-1)?.status;
      if (!status) return;
      for (const line of added) lines.push(line);
      logs.delete(id);
      logs.set(id, { lines, origin, status, updatedAt: Date.now(), leaseUntil: lease && performance.now() + lease.ms });
    },
    async renew(leases) {
      for (const { id, length, ms } of leases) {
        const log = logs.get(id);
        if (log?.leaseUntil && log.lines.length === length) log.leaseUntil = performance.now() + ms;
      }
    },
    poll: async (ids) =>
      ids.map((id) => {
        const log = logs.get(id);
        const inbox = [...(inboxes.get(id)?.keys() ?? [])];
        return { length: log?.lines.length ?? 0, origin: log?.origin ?? '', isLeased: isLeased(log), inbox };
      }),
    async post(id, message) {
      const inbox = inboxes.get(id) ?? new Map();
      inboxes.set(id, inbox.set(message.key, inbox.get(message.key) ?? JSON.stringify(message)));
    },
    async read(id, keys) {
      const wanted = new Set(keys);
      return [...(inboxes.get(id) ?? [])].flatMap(([key, line]) => (wanted.has(key) ? JSON.parse(line) : []));
    },
    async discard(id, keys) {
      for (const key of keys) inboxes.get(id)?.delete(key);
    },
    async list({ status, prefix = '', orphaned, order, limit, after }, showsHidden) {
      const isRecent = order === 'recent';
      if (isRecent && after && !logs.has(after)) return undefined;
      const all = isRecent ? [...logs].reverse() : [...logs].sort(([a], [b]) => compareIds(a, b));
      return all
        .slice(isRecent ? all.findIndex(([id]) => id === after) + 1 : 0)
        .filter(
          ([id, log]) =>
            id.startsWith(prefix) &&
            (showsHidden || !id.startsWith(HIDDEN)) &&
            (isRecent || compareIds(id, after ?? '') > 0) &&
            log.status === (status ?? log.status) &&
            orphaned !== (log.status !== 'running' || isLeased(log)),
        )
        .slice(0, limit)
        .map(([id, log]) => ({ id, status: log.status, updatedAt: log.updatedAt }));
    },
    async delete(id) {
      logs.delete(id);
      inboxes.delete(id);
    },
  });
}
