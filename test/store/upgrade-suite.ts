import { readFileSync } from 'node:fs';
import { fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { resultsIn } from '../support/agent.ts';
import { editorAgent } from './editor-agent.ts';
import { byTurn, REFERENCE, WITH_APPROVAL } from './scripts.ts';
import { spawnWriter } from './shared-by-processes.ts';

/** Databases that release 0.1 made. `restore` gives the target of a new one from a dump, and `open` a store on it. */
export function upgradeSuite(dialect, restore, open) {
  const dump = readFileSync(new URL(`../fixtures/tables-v1.${dialect}.sql`, import.meta.url), 'utf8');
  const stored = Array.from(
    dump.matchAll(/turnchart_records"? VALUES ?\('(.+?)', ?\d+, ?'(.*)'\);/g),
    ([, id, text]) => ({
      id,
      record: JSON.parse(text.replaceAll("''", "'")),
    }),
  );
  const recordsOf = (wanted) => stored.flatMap(({ id, record }) => (id === wanted ? record : []));

  test('released tables are upgraded once by servers that start together, and every conversation goes on', async () => {
    const target = await restore(dump);
    const body = "console.log((await store.list({ order: 'recent' })).map(({ id }) => id).join());";
    const servers = await Promise.all([1, 2, 3, 4].map(() => spawnWriter(target, body)));
    for (const { go } of servers) go();
    for (const { closed, lines } of servers)
      expect([await closed, lines]).toEqual([[0, null], ['running,idle,suspended']]);

    const store = open(target);
    for (const { id, updatedAt } of await store.list()) {
      expect(JSON.stringify(await store.load(id))).toBe(JSON.stringify(recordsOf(id)));
      expect(updatedAt).toBe(recordsOf(id).at(-1).time);
    }
    expect(await store.list({ orphaned: true })).toMatchObject([{ id: 'running' }]);
    expect(await store.load('.turnchart/staged/1')).toMatchObject([{ content: { prompt: 'Later' } }]);

    const effects = [];
    const agent = (steps) => editorAgent(fakeApi(byTurn(steps)).client, store, (id) => effects.push(id));
    const decisions = [{ toolCallId: 'deploy', approved: true }];
    expect((await agent(WITH_APPROVAL).resume('suspended', { decisions }).result).text).toBe('Done.');
    const { messages } = await agent(WITH_APPROVAL).resume('running').result;
    expect(resultsIn(messages)[1].content).toContain('outcome unknown');
    expect((await agent([...REFERENCE, 'Again.']).run('More', { conversationId: 'idle' })).text).toBe('Again.');
    expect(effects).toEqual(['deploy', 'upsert', 'upsert']);
  });
}
