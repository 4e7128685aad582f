import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { resultsIn } from '../support/agent.ts';
import { finish } from './editor-agent.ts';
import { countOf, expectHonestResults, expectNothingLost, expectOnePrefix } from './invariants.ts';
import { newFolder } from './scratch.ts';
import { scenarioFor, WITH_APPROVAL } from './scripts.ts';
import { spawnWriter } from './shared-by-processes.ts';
import { readNotes, witnessedAgent } from './witness.ts';

const KILLS = Number(process.env.TURNCHART_KILLS ?? 12);

const imports = `
  import { finish } from './test/store/editor-agent.ts';
  import { scenarioFor, WITH_APPROVAL } from './test/store/scripts.ts';
  import { note, witnessedAgent } from './test/store/witness.ts';`;

const printed = (lines) => vi.waitUntil(() => lines.length > 0, { timeout: 60_000, interval: 1 });

/** Exchanges in real child processes. `create` gives the target of an empty database, and `open` a store on it. */
export function killSuite(create, open) {
  test(`${KILLS} SIGKILLs at random moments repeat no effect and lose nothing`, {
    timeout: 60_000 + KILLS * 10_000,
  }, async ({ annotate }) => {
    const [target, folder] = [await create(), newFolder()];
    const store = open(target);
    let [latest, midExchange] = [0, 0];
    for (const delay of fc.sample(fc.nat(400), { numRuns: KILLS, seed: 6, unbiased: true })) {
      const body = `
        for (let n = ${latest}; ; n++) {
          console.log(String(n));
          const path = ${JSON.stringify(folder)} + '/' + n;
          await finish(witnessedAgent(path, store, scenarioFor(n), 5), String(n), (exchange) => {
            exchange.on('*', (event) => event.type === 'exchange_end' || note(path, { event }));
            return exchange;
          });
        }`;
      const { child, lines, closed, go } = await spawnWriter(target, body, { imports });
      go();
      await printed(lines);
      await sleep(delay);
      child.kill('SIGKILL');
      expect(await closed).toEqual([null, 'SIGKILL']);
      latest = Number(lines.at(-1));
      midExchange += (await store.list({ status: 'running' })).length;
    }

    let unknown = 0;
    for (let n = 0; n <= latest; n++) {
      const path = join(folder, String(n));
      const result = await finish(witnessedAgent(path, store, scenarioFor(n), 0), String(n));
      const { effects, requests, events } = readNotes(path);
      expect(result).toMatchObject({ stopReason: 'end_turn', text: 'Done.', turns: scenarioFor(n).length });
      expect(result.llmCalls.filter(({ outcome }) => outcome !== 'completed')).toEqual([]);
      expect(result.messages).toHaveLength(2 * result.turns);
      expectOnePrefix(requests);
      expectHonestResults(result.messages, effects);
      expectNothingLost(result.messages, events);
      unknown += resultsIn(result.messages).filter(({ is_error }) => is_error).length;
    }
    expect(midExchange).toBeGreaterThan(0);
    await annotate(
      `${latest + 1} conversations, ${midExchange} kills in a running Exchange, ${unknown} unknown outcomes`,
    );
  });

  test('of three processes that resume each conversation at once, one runs the approved tool and all get its result', async () => {
    const [target, folder] = [await create(), newFolder()];
    const store = open(target);
    const ids = Array.from({ length: 20 }, (_, n) => String(n));
    for (const id of ids)
      await witnessedAgent(join(folder, id), store, WITH_APPROVAL, 0).run('Go', { conversationId: id });
    const body = `
      const decisions = [{ toolCallId: 'deploy', approved: true }];
      await Promise.all(${JSON.stringify(ids)}.map((id) =>
        witnessedAgent(${JSON.stringify(folder)} + '/' + id, store, WITH_APPROVAL, 200).resume(id, { decisions }).result
          .then(({ stopReason }) => console.log(stopReason), ({ code }) => console.log(code))));`;
    const children = await Promise.all([0, 1, 2].map(() => spawnWriter(target, body, { imports })));
    for (const { go } of children) go();
    for (const { closed } of children) expect(await closed).toEqual([0, null]);
    const outcomes = children.flatMap(({ lines }) => lines);
    expect(outcomes).toEqual(Array(60).fill('end_turn'));
    for (const id of ids) expect(countOf(readNotes(join(folder, id)).effects, 'deploy')).toBe(1);
    expect(await store.list({ status: 'idle' })).toHaveLength(20);
  });

  test('stop ends an Exchange in another process', async () => {
    const [target, path] = [await create(), join(newFolder(), 'notes')];
    const body = `
      const exchange = witnessedAgent(${JSON.stringify(path)}, store, WITH_APPROVAL, 600_000).start('Go', { conversationId: 'c' });
      exchange.on('tool_start', () => console.log('running'));
      console.log((await exchange.result).stopReason);
      process.exit(0);`;
    const { lines, closed, go } = await spawnWriter(target, body, { imports });
    go();
    await printed(lines);
    expect((await witnessedAgent(path, open(target), WITH_APPROVAL, 0).stop('c')).stopReason).toBe('aborted');
    await closed;
    expect(lines).toEqual(['running', 'aborted']);
    expect(readNotes(path).effects).not.toContain('deploy');
  });
}
