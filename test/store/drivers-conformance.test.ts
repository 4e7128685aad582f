import { storeConformance } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { memoryStore } from '../../src/store/memory.ts';
import { type Store, StoreConflictError } from '../../src/store/store.ts';

const sortKeys = (record) => Object.fromEntries(Object.entries(record).sort());
const appendAtEnd = async (store, id, records) => store.append(id, (await store.load(id)).length, records);

const FAULTS: [fault: string, caughtBy: string, plant: (store: Store) => Partial<Store>][] = [
  ['ignores the length', 'wrong length', (s) => ({ append: (id, _, records) => appendAtEnd(s, id, records) })],
  ['skips an empty append', 'empty append', (s) => ({ append: async (...a) => a[2][0] && s.append(...a) })],
  ['sorts keys', 'key order', (s) => ({ load: async (id) => (await s.load(id)).map(sortKeys) })],
  ['loads one page', 'in order', (s) => ({ load: async (id) => (await s.load(id)).slice(0, 1000) })],
  ['ignores the status', 'by status', (s) => ({ list: (filter) => s.list({ prefix: filter?.prefix }) })],
  ['ignores the origin', 'deleted log', (s) => ({ append: (id, length, records) => s.append(id, length, records) })],
  [
    'takes a missing origin for another',
    'missing origin',
    (s) => ({ append: (id, length, records, origin = 'none') => s.append(id, length, records, origin) }),
  ],
  ['loads everything each time', 'from a position', (s) => ({ load: (id) => s.load(id) })],
  ['ignores the limit', 'pages by id', (s) => ({ list: (filter) => s.list({ ...filter, limit: undefined }) })],
  ['ignores the order', 'pages by id', (s) => ({ list: (filter) => s.list({ ...filter, order: 'id' }) })],
  ['ignores an unknown option', 'otherwise ignore', (s) => ({ list: () => s.list() })],
  ['keeps no lease', 'sets a lease', (s) => ({ append: (...a) => s.append(...a.slice(0, 4)) })],
  ['lets anyone take a lease', 'ifLapsed', (s) => ({ append: (...a) => s.append(...a.slice(0, 4), { ms: a[4].ms }) })],
  [
    'renews for a deposed writer',
    'last writer',
    (s) => ({ renew: (leases) => s.renew(leases.map((lease) => ({ ...lease, length: 2 }))) }),
  ],
  ['lists a held lease as orphaned', 'orphaned', (s) => ({ list: () => s.list({ status: 'running' }) })],
  ['polls in order of id', 'order asked', (s) => ({ poll: (ids) => s.poll(ids.toSorted()) })],
  [
    'replaces a message',
    'not added again',
    (s) => ({ post: (id, message) => s.discard(id, [message.key]).then(() => s.post(id, message)) }),
  ],
  [
    'removes what it reads',
    'leaves them there',
    (s) => ({ read: (id, keys) => s.read(id, keys).finally(() => s.discard(id, keys)) }),
  ],
  ['never discards', 'discard removes', () => ({ discard: async () => {} })],
  ['never deletes', 'delete removes', () => ({ delete: async () => {} })],
  [
    'throws a plain error on conflict',
    'wrong length',
    (s) => ({ append: (...a) => s.append(...a).catch(() => Promise.reject(new Error('duplicate key'))) }),
  ],
  [
    'checks and writes in two steps',
    'race',
    (s) => {
      let writes = Promise.resolve();
      return {
        async append(id, length, records) {
          if ((await s.load(id)).length !== length) throw new StoreConflictError(id, length);
          writes = writes.catch(() => {}).then(() => appendAtEnd(s, id, records));
          await writes;
        },
      };
    },
  ],
  [
    'writes record by record',
    'fails partway',
    (s) => ({
      async append(id, length, records) {
        await s.append(id, length, []);
        for (const [index, record] of records.entries()) await s.append(id, length + index, [record]);
      },
    }),
  ],
  [
    'hands out the objects it was given',
    'changing a record',
    (s) => {
      const given = [];
      return {
        append: (...a) => s.append(...a).then(() => void given.push(...a[2])),
        load: async () => [...given],
      };
    },
  ],
  [
    'treats _ in a prefix as a wildcard',
    'literal',
    (s) => ({
      list: async ({ prefix = '', status } = {}) =>
        (await s.list({ status })).filter(({ id }) => prefix.split('').every((c, i) => c === '_' || c === id[i])),
    }),
  ],
  [
    'sorts by locale',
    'code point order',
    (s) => ({ list: async (filter) => (await s.list(filter)).sort((a, b) => a.id.localeCompare(b.id)) }),
  ],
  [
    'cuts an id at NUL',
    'NUL',
    (s) => ({ append: (id, ...a) => s.append(id.split('\0')[0], ...a), load: (id) => s.load(id.split('\0')[0]) }),
  ],
];

test.each(FAULTS)('the conformance suite fails a store that %s', async (_, caughtBy, plant) => {
  const cases = storeConformance(() => {
    const store = memoryStore();
    return { ...store, ...plant(store) };
  });
  const rule = cases.find(({ name }) => name.includes(caughtBy));
  await expect(rule.run()).rejects.toThrow(/^Wrong |^append /);
});
