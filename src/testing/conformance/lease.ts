import type { Store } from '../../store/store.ts';
import {
  expectListed,
  expectLog,
  expectSame,
  first,
  pause,
  type Rules,
  record,
  second,
  third,
  wins,
} from './expectations.ts';

const LONG = { ms: 600_000 };
const BRIEF = { ms: 1 };
const CLAIM = { ...LONG, ifLapsed: true };

const outlastBrief = (): Promise<void> => pause(20);

async function expectLeased(store: Store, when: string, expected: Record<string, boolean>): Promise<void> {
  const ids = Object.keys(expected);
  const standings = await store.poll(ids);
  const found = Object.fromEntries(ids.map((id, index) => [id, standings[index]?.isLeased]));
  expectSame(`isLeased from poll() ${when}`, found, expected);
}

export const LEASE_RULES: Rules = {
  async 'poll gives the length and origin of each conversation, in the order asked'(store) {
    await store.append('a', 0, [first, second], 'one');
    await store.append('b', 0, [first]);
    const standings = await store.poll(['b', 'unknown', 'a', 'b']);
    const found = standings.map(({ length, origin }) => `${length} ${origin}`);
    expectSame('lengths and origins from poll()', found, ['1 ', '0 ', '2 one', '1 ']);
    expectSame('standings from poll([])', await store.poll([]), []);
  },

  async 'an append sets a lease, which lapses by itself, and an append without one ends it'(store) {
    await store.append('long', 0, [first], '', LONG);
    await store.append('brief', 0, [first], '', BRIEF);
    await store.append('none', 0, [first]);
    await outlastBrief();
    await expectLeased(store, 'after the first appends', { long: true, brief: false, none: false, unknown: false });
    await store.append('long', 1, [second]);
    await store.append('brief', 1, [second], '', LONG);
    await expectLeased(store, 'after the second appends', { long: false, brief: true });
  },

  async 'ifLapsed is a conflict while a lease holds, and without it only the length counts'(store) {
    await store.append('a', 0, [first], '', CLAIM);
    const won = [
      await wins(store.append('a', 1, [third], '', CLAIM)),
      await wins(store.append('a', 1, [second], '', BRIEF)),
    ];
    await outlastBrief();
    won.push(await wins(store.append('a', 2, [third], '', CLAIM)));
    expectSame('winners among a claim on a held lease, a plain append and a claim on a lapsed one', won, [
      false,
      true,
      true,
    ]);
    await expectLog(store, 'a', [first, second, third]);
  },

  async 'an append that loses leaves the lease as it was'(store) {
    await store.append('held', 0, [first], '', LONG);
    await store.append('free', 0, [first]);
    await wins(store.append('held', 2, [second]));
    await wins(store.append('free', 2, [second], '', LONG));
    await expectLeased(store, 'after appends that lost', { held: true, free: false });
  },

  async 'renew extends or gives up only the lease of the last writer'(store) {
    for (const id of ['lapsed', 'moved on']) await store.append(id, 0, [first, second], '', BRIEF);
    for (const id of ['given up', 'kept']) await store.append(id, 0, [first, second], '', LONG);
    await store.append('ended', 0, [first, record('done', 'idle')]);
    await outlastBrief();
    await store.renew([
      ...['lapsed', 'ended', 'unknown'].map((id) => ({ id, length: 2, ...LONG })),
      { id: 'moved on', length: 1, ...LONG },
      { id: 'given up', length: 2, ms: 0 },
      { id: 'kept', length: 1, ms: 0 },
    ]);
    const leased = { lapsed: true, ended: false, unknown: false, 'moved on': false, 'given up': false, kept: true };
    await expectLeased(store, 'after renew()', leased);
  },

  async 'a running conversation whose lease has lapsed is listed as orphaned'(store) {
    await store.append('held', 0, [first], '', LONG);
    await store.append('lapsed', 0, [first], '', BRIEF);
    await store.append('never held', 0, [first]);
    await store.append('suspended', 0, [record('waits', 'suspended')]);
    await outlastBrief();
    await expectListed(store, { status: 'running', orphaned: true }, ['lapsed', 'never held']);
    await expectListed(store, { orphaned: true }, ['lapsed', 'never held']);
    await expectListed(store, { orphaned: false }, ['held', 'suspended']);
  },
};
