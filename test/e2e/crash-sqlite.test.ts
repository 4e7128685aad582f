import { execFileSync, spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sqliteStore } from 'turnchart/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { killSuite } from '../store/kill-suite.ts';
import { newFolder, newSqlitePath } from '../store/scratch.ts';
import { call } from '../store/scripts.ts';
import { spawnWriter } from '../store/shared-by-processes.ts';
import { scripted, spyTool } from '../support/agent.ts';

killSuite(newSqlitePath, sqliteStore);

test('a full disk stops the Exchange before its effect, and it resumes once there is room', async ({ skip }) => {
  const disk = newFolder();
  const mount = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', disk]);
  if (mount.status !== 0) skip('this user may not mount a tmpfs');
  onTestFinished(() => void execFileSync('umount', ['-l', disk]));
  const ballast = join(disk, 'ballast');
  const fillDisk = () => {
    expect(() => writeFileSync(ballast, Buffer.alloc(2e6))).toThrow('ENOSPC');
    return [call('pay')];
  };
  const pay = spyTool('pay');
  const { agent } = scripted([fillDisk, [call('pay')], 'Paid.'], {
    tools: [pay],
    store: sqliteStore(join(disk, 'store.db')),
    leaseMs: 200,
  });
  await expect(agent.run('Go', { conversationId: 'c' })).rejects.toMatchObject({
    code: 'store_failed',
    message: expect.stringContaining('the disk is full'),
  });
  expect(pay.runs).toEqual([]);
  rmSync(ballast);
  expect((await agent.resume('c').result).text).toBe('Paid.');
  expect(pay.runs).toHaveLength(1);
});

test('a file that cannot grow stops the Exchange before its effect, and another process resumes it', async () => {
  const path = newSqlitePath();
  const imports = `
    import { fakeApi } from './src/testing/index.ts';
    import { editorAgent } from './test/store/editor-agent.ts';`;
  const body = `
    const { client } = fakeApi([['x'.repeat(3e6), { tool: 'edit', input: { path: 'a' } }]]);
    await editorAgent(client, store, () => console.log('effect'), { leaseMs: 200 }).run('Go', { conversationId: 'c' })
      .catch((error) => console.log(error.code, error.message));`;
  const { lines, closed, go } = await spawnWriter(path, body, { imports, limits: 'ulimit -f 2000;' });
  go();
  expect(await closed).toEqual([0, null]);
  expect(lines).toEqual([expect.stringMatching(/^store_failed .*the disk/)]);
  expect((await scripted(['Done.'], { store: sqliteStore(path) }).agent.resume('c').result).text).toBe('Done.');
});
