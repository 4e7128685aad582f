import type { ConversationFilter, Store } from '../../store/store.ts';
import { expectListed, expectSame, first, pause, type Rules, record, succeeds } from './expectations.ts';

const DAY_MS = 86_400_000;

async function expectPages(store: Store, filter: ConversationFilter, expected: string[]): Promise<void> {
  const pages: string[] = [];
  let after: string | undefined;
  while (pages.length <= expected.length) {
    const ids = (await store.list({ ...filter, after })).map(({ id }) => id);
    if (ids.length === 0) break;
    pages.push(ids.join(' '));
    after = ids.at(-1);
  }
  expectSame(`pages from list(${JSON.stringify(filter)})`, pages, expected);
}

export const PAGE_RULES: Rules = {
  async 'list pages by id or by the latest append, within its filter'(store) {
    for (const id of ['c', 'a', '.turnchart/x', 'e', 'b', 'd']) {
      await store.append(id, 0, [record(id, id < 'c' ? 'idle' : 'running')]);
      await pause(2);
    }
    await store.append('a', 1, [record('again', 'idle')]);
    await expectPages(store, { limit: 2 }, ['a b', 'c d', 'e']);
    await expectPages(store, { limit: 2, status: 'running' }, ['c d', 'e']);
    await expectPages(store, { limit: 2, order: 'recent' }, ['a d', 'b e', 'c']);
    await expectPages(store, { limit: 1, order: 'recent', status: 'idle' }, ['a', 'b']);
    await expectListed(store, { after: 'cc' }, ['d', 'e']);
  },

  async 'conversations that were written at one moment each appear on one page'(store) {
    const ids = Array.from({ length: 12 }, (_, index) => `c${index}`);
    await Promise.all(ids.map((id) => store.append(id, 0, [record(id, 'idle')])));
    const all = (await store.list({ order: 'recent' })).map(({ id }) => id);
    expectSame('ids from list({"order":"recent"})', all.toSorted(), ids.toSorted());
    await expectPages(store, { order: 'recent', limit: 1 }, all);
  },

  async 'updatedAt is the time of the last append, which renew and post leave alone'(store) {
    const updatedAt = async (): Promise<number> => (await store.list())[0]?.updatedAt as number;
    await store.append('a', 0, [first], '', { ms: 600_000 });
    const created = await updatedAt();
    expectSame('kind of updatedAt', typeof created === 'number' && Math.abs(created - Date.now()) < DAY_MS, true);
    await pause(5);
    await store.renew([{ id: 'a', length: 1, ms: 600_000 }]);
    await store.post('a', { key: 'a' });
    expectSame('updatedAt after renew() and post()', await updatedAt(), created);
    await store.append('a', 1, [first]);
    expectSame('verdict on whether an append moved updatedAt', (await updatedAt()) > created, true);
  },

  async 'list refuses an option that it would otherwise ignore'(store) {
    await store.append('a', 0, [first]);
    const filters = [{ colour: 'red' }, { status: 'done' }, { limit: 0 }, { order: 'recent', after: 'deleted' }];
    for (const filter of filters) {
      const isAccepted = await succeeds(store.list(filter as ConversationFilter));
      expectSame(`verdict on whether list(${JSON.stringify(filter)}) is accepted`, isAccepted, false);
    }
  },
};
