import type { StoredRecord } from '../../store/store.ts';
import {
  expectConflict,
  expectListed,
  expectLog,
  expectSame,
  first,
  type Rules,
  record,
  second,
  succeeds,
  third,
  wins,
} from './expectations.ts';

// In code point order.
export const AWKWARD_IDS = [
  ...[' a', '"', '%', "'; --", '*', '../a', '01', '1', 'A', 'B', '[a]', '\\', '_', '__proto__', 'a', 'a ', 'a%', 'a%b'],
  ...['a/b', 'a\\b', 'a_b', 'ab', 'e\u0301', 'x'.repeat(512), '\u00e9', '\ufeffa', '\uffff', '😀', '😀a', '\u{10ffff}'],
];

export const LOG_RULES: Rules = {
  async 'an unknown conversation loads as empty, and loading does not create it'(store) {
    await expectLog(store, 'a', []);
    await expectListed(store, undefined, []);
  },

  async 'records come back in order, within and across appends'(store) {
    const records = Array.from({ length: 1200 }, (_, index) => record(index));
    await store.append('a', 0, records.slice(0, 1));
    await store.append('a', 1, records.slice(1, 1199));
    await store.append('a', 1199, records.slice(1199));
    await expectLog(store, 'a', records);
  },

  async 'load from a position gives the records from there on'(store) {
    const records = [0, 1, 2, 3, 4].map((index) => record(index));
    await store.append('a', 0, records.slice(0, 3));
    await store.append('a', 3, records.slice(3));
    for (let from = 0; from <= 6; from++)
      expectSame(`records from load("a", ${from})`, await store.load('a', from), records.slice(from));
    expectSame('records from load("unknown", 2)', await store.load('unknown', 2), []);
  },

  async 'a record keeps its key order and every JSON value'(store) {
    const records = [
      record({ zebra: 1, a: { yy: null, b: [] }, mm: [true, 0.1, 1e21, -5e-324, 2 ** 53] }),
      record(['\0', '\\u0000', '\ud800', '\udfff', '😀', '\r\n\t', '\u2028', `"'\\`, '$1 ?', '']),
      record(JSON.parse('{"__proto__":{"a":1},"":0,"$a.b":1}')),
      record('é'.repeat(1_000_000)),
    ];
    await store.append('a', 0, records);
    await expectLog(store, 'a', records);
  },

  async 'changing a record after append or load does not change the log'(store) {
    const text = { words: 'kept' };
    await store.append('a', 0, [record(text)]);
    text.words = 'changed after append';
    const loaded = await store.load('a');
    Object.assign(loaded[0]?.text ?? {}, { words: 'changed after load' });
    loaded.push(second);
    await expectLog(store, 'a', [record({ words: 'kept' })]);
  },

  async 'an append with the wrong length is a conflict and changes nothing'(store) {
    await store.append('a', 0, [first, second]);
    for (const length of [0, 1, 3]) await expectConflict(store, 'a', length, [third, third, record('last', 'idle')]);
    await expectConflict(store, 'unknown', 1, [third]);
    await expectLog(store, 'a', [first, second]);
    await expectListed(store, undefined, ['a']);
    await expectListed(store, { status: 'running' }, ['a']);
  },

  async 'an empty append checks the length and writes nothing'(store) {
    await store.append('a', 0, []);
    await expectConflict(store, 'a', 1, []);
    await expectListed(store, undefined, []);
    await store.append('a', 0, [first]);
    await store.append('a', 1, []);
    for (const length of [0, 2]) await expectConflict(store, 'a', length, []);
    await expectLog(store, 'a', [first]);
    await expectListed(store, { status: 'running' }, ['a']);
  },

  async 'an append that fails partway adds nothing'(store) {
    await store.append('a', 0, [first]);
    await succeeds(store.append('a', 1, [second, record(1n)]));
    await expectLog(store, 'a', [first]);
    await store.append('a', 1, [third]);
  },

  async 'of writers that race, exactly one wins, and a reader never sees half of its append'(store) {
    const log: StoredRecord[] = [];
    for (let round = 0; round < 5; round++) {
      const batches = Array.from({ length: 8 }, (_, writer) => [record([round, writer]), record([writer, round])]);
      const [won, seen] = await Promise.all([
        Promise.all(batches.map((batch) => wins(store.append('a', log.length, batch)))),
        store.load('a'),
      ]);
      expectSame('number of winners among 8 appends at one length', won.filter(Boolean).length, 1);
      log.push(...batches.filter((_, writer) => won[writer]).flat());
      await expectLog(store, 'a', log);
      expectSame('records from a load during an append', seen, seen.length < log.length ? log.slice(0, -2) : log);
    }
  },

  async 'writers to different conversations do not conflict'(store) {
    const ids = Array.from({ length: 20 }, (_, index) => `c${index}`);
    await Promise.all(ids.map((id) => store.append(id, 0, [record(id)])));
    for (const id of ids) await expectLog(store, id, [record(id)]);
  },

  async 'list gives the status of each last record, and filters by status and prefix together'(store) {
    await store.append('b/1', 0, [first, record('waits', 'suspended')]);
    await store.append('a/2', 0, [first]);
    await store.append('a/2', 1, [record('done', 'idle')]);
    await store.append('a/1', 0, [record('waits', 'suspended')]);
    const statuses = (await store.list()).map(({ id, status }) => `${id} ${status}`);
    expectSame('summaries from list()', statuses, ['a/1 suspended', 'a/2 idle', 'b/1 suspended']);
    await expectListed(store, { status: 'suspended' }, ['a/1', 'b/1']);
    await expectListed(store, { status: 'running' }, []);
    await expectListed(store, { status: 'suspended', prefix: 'a/' }, ['a/1']);
  },

  async 'ids and prefixes are literal, case-sensitive text, listed in code point order'(store) {
    for (const id of AWKWARD_IDS.toReversed()) await store.append(id, 0, [record(id)]);
    for (const id of AWKWARD_IDS) await expectLog(store, id, [record(id)]);
    for (const prefix of ['', 'b', 'a\\', 'a_', '?', ...AWKWARD_IDS]) {
      const matches = AWKWARD_IDS.filter((id) => id.startsWith(prefix));
      await expectListed(store, { prefix }, matches);
    }
  },

  async 'an id with a NUL or a lone surrogate, or a very long one, is kept exactly or refused'(store) {
    const kept: string[] = [];
    for (const id of ['a\0b', 'a\ud800', 'a'.repeat(5000)]) {
      if (await succeeds(store.append(id, 0, [record(id)]))) kept.push(id);
    }
    for (const id of kept) await expectLog(store, id, [record(id)]);
    for (const id of ['a', 'a\ufffd']) await expectLog(store, id, []);
    expectSame('ids from list()', (await store.list()).map(({ id }) => id).sort(), kept.sort());
  },

  async 'delete removes one conversation, stops its writer and frees its id'(store) {
    await store.delete('unknown');
    for (const id of ['a', 'ab']) await store.append(id, 0, [first, second]);
    await store.delete('a');
    await expectLog(store, 'a', []);
    await expectLog(store, 'ab', [first, second]);
    await expectListed(store, undefined, ['ab']);
    await expectConflict(store, 'a', 2, [third]);
    await store.append('a', 0, [third]);
    await expectLog(store, 'a', [third]);
  },

  async 'the writer of a deleted log cannot append to a new one of the same id and length'(store) {
    await store.append('a', 0, [first], 'old');
    await store.delete('a');
    await store.append('a', 0, [second], 'new');
    for (const records of [[], [third]]) {
      if (await wins(store.append('a', 1, records, 'old'))) {
        throw new Error(`append of ${records.length} records accepted the origin "old" for a log that "new" created.`);
      }
    }
    await store.append('a', 1, [], 'new');
    await store.append('a', 1, [third], 'new');
    await expectLog(store, 'a', [second, third]);
  },

  async 'a missing origin matches any, and only the append that creates a log sets its origin'(store) {
    await store.append('a', 0, [first], 'one');
    await store.append('b', 0, [first]);
    const won = [
      await wins(store.append('a', 1, [second])),
      await wins(store.append('a', 2, [third], 'two')),
      await wins(store.append('b', 1, [second], 'one')),
      await wins(store.append('b', 2, [third], 'two')),
    ];
    expectSame('winners among appends of none and "two" to a log of "one", then "one" and "two" to one of none', won, [
      true,
      false,
      true,
      true,
    ]);
  },
};
