import type { Store } from '../../store/store.ts';
import { expectListed, expectLog, expectSame, first, type Rules } from './expectations.ts';
import { AWKWARD_IDS } from './log.ts';

async function expectKeys(store: Store, id: string, keys: string[]): Promise<void> {
  expectSame(`inbox from poll([${JSON.stringify(id)}])`, (await store.poll([id]))[0]?.inbox, keys);
}

export const INBOX_RULES: Rules = {
  async 'messages wait in the inbox in the order of their arrival, and reading leaves them there'(store) {
    await store.append('a', 0, [first]);
    const messages = ['z', 'a', 'm'].map((key) => ({ key, zebra: ['\0', '\ud800', '\n'], a: 'é'.repeat(100_000) }));
    for (const message of messages) await store.post('a', message);
    expectSame('messages from read()', await store.read('a', ['m', 'z', 'unknown']), [messages[0], messages[2]]);
    await expectKeys(store, 'a', ['z', 'a', 'm']);
    await expectLog(store, 'a', [first]);
  },

  async 'a message whose key is in the inbox is not added again'(store) {
    for (const [key, text] of ['a1', 'b2', 'a3']) await store.post('a', { key: key as string, text });
    await Promise.all([1, 2, 3].map(() => store.post('a', { key: 'c' })));
    await expectKeys(store, 'a', ['a', 'b', 'c']);
    expectSame('messages from read()', await store.read('a', ['a']), [{ key: 'a', text: '1' }]);
  },

  async 'an inbox needs no log, does not create one, and outlasts appends'(store) {
    await store.post('a', { key: 'early' });
    await expectListed(store, undefined, []);
    await store.append('a', 0, [first]);
    await expectKeys(store, 'a', ['early']);
  },

  async 'discard removes the named messages from one inbox'(store) {
    for (const id of ['a', 'b']) for (const key of AWKWARD_IDS) await store.post(id, { key });
    await store.discard('a', [...AWKWARD_IDS.slice(1), 'unknown']);
    await store.discard('b', []);
    await store.discard('unknown', ['a']);
    await expectKeys(store, 'a', AWKWARD_IDS.slice(0, 1));
    await expectKeys(store, 'b', AWKWARD_IDS);
    expectSame('messages from read() after discard()', await store.read('a', ['a']), []);
  },

  async 'delete empties the inbox and ends the lease'(store) {
    await store.append('a', 0, [first], '', { ms: 600_000 });
    for (const id of ['a', 'no log', 'other']) await store.post(id, { key: 'waits' });
    for (const id of ['a', 'no log']) await store.delete(id);
    const found = (await store.poll(['a', 'no log', 'other'])).map(({ isLeased, inbox }) => [isLeased, ...inbox]);
    expectSame('leases and inboxes from poll() after delete()', found, [[false], [false], [false, 'waits']]);
  },
};
