import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, ROOT, startProgram, turnchart } from '../cli/child.ts';

const message = (id) => `${JSON.stringify({ type: 'message', msg_id: id, content: 'Go' })}\n`;
const linesIn = (stdout) => stdout.trimEnd().split('\n').map(JSON.parse);

async function hanging() {
  const made = await project([[{ tool: 'hang' }]]);
  const agent = made.run('--json-stream');
  agent.child.stdin.write(message('m1'));
  await agent.printed('hanging');
  return { ...made, agent };
}

test('nothing that a module, a tool or its subprocess prints or reads can touch the stream', async () => {
  const script = [[{ tool: 'log' }, { tool: 'shell' }], 'One', 'Two'];
  const agent = (await project(script, { TEST_BANNER: 'by the module' })).run('--json-stream');
  agent.child.stdin.write(message('m1'));
  await agent.printed('by subprocess');
  agent.child.stdin.end(message('m2'));
  const { code, stdout, stderr } = await agent.ended;
  expect(linesIn(stdout).flatMap((line) => (line.type === 'stream_end' ? line.text : []))).toEqual(['One', 'Two']);
  for (const by of ['the module', 'console.log', 'stdout.write', 'descriptor']) expect(stderr).toContain(`by ${by}`);
  expect(code).toBe(0);
});

test('a line over the limit is refused, and the process lives', async () => {
  const agent = (await project([])).run('--json-stream');
  agent.child.stdin.end(`${'x'.repeat(33 * 2 ** 20)}\n{"type":"ping"}\n`);
  expect(linesIn((await agent.ended).stdout)).toMatchObject([
    { type: 'ready', capabilities: { max_line_bytes: 32 * 2 ** 20 } },
    { type: 'error', msg_id: null, error: { code: 'protocol_error' } },
    { type: 'pong' },
  ]);
});

test('a large last answer is delivered whole before the process ends', async () => {
  const text = 'word '.repeat(400_000);
  const agent = (await project([text])).run('--json-stream');
  agent.child.stdin.end(message('m1'));
  expect(linesIn((await agent.ended).stdout).at(-1).text.length).toBe(text.length);
});

test('SIGTERM signals the tool and still sends stream_end', async () => {
  const { agent, effects } = await hanging();
  agent.child.kill('SIGTERM');
  const { code, stdout } = await agent.ended;
  expect(linesIn(stdout).at(-1)).toMatchObject({ type: 'stream_end', stop_reason: 'aborted' });
  expect([code, effects().at(-1)]).toEqual([143, 'signalled']);
});

test('SIGKILL leaves no agent behind', async () => {
  const { agent } = await hanging();
  agent.child.kill('SIGKILL');
  // The agent's process shares this stderr, which closes only when both are gone.
  expect((await agent.ended).code).toBe(null);
});

test('a host that stops reading ends the Exchange without a stack trace', async () => {
  const { agent, effects } = await hanging();
  agent.child.stdout.destroy();
  agent.child.stdin.write('{"type":"ping"}\n');
  expect(await agent.ended).toMatchObject({ code: 141, stderr: '' });
  expect(effects().at(-1)).toBe('signalled');
});

test("a tool's stray rejection ends the process, after a stream_end", async () => {
  const agent = (await project([[{ tool: 'crash' }]])).run('--json-stream');
  agent.child.stdin.write(message('m1'));
  const { code, stdout, stderr } = await agent.ended;
  expect([code, linesIn(stdout).at(-1).type]).toEqual([1, 'stream_end']);
  expect(stderr).toContain('stray rejection');
});

test('a module that does not load is a config_error line', async () => {
  const { code, stdout } = await turnchart(['run', '--agent', 'none.ts', '--json-stream']).ended;
  expect(linesIn(stdout)).toMatchObject([{ type: 'error', error: { code: 'config_error' } }]);
  expect(code).toBe(1);
});

test('a second process continues a stored conversation', async () => {
  const { run, api } = await project(['One', 'Two']);
  for (const id of ['m1', 'm1']) {
    const agent = run('--json-stream', '--store', 'chat.db', '--conversation', 'c1');
    agent.child.stdin.end(message(id));
    await agent.ended;
  }
  expect(api.requests[1].messages).toHaveLength(3);
});

test('the example host shows a retried reply once, approves one call and denies another', async () => {
  const { code, stdout } = await startProgram(process.execPath, [join(ROOT, 'examples/stdio-host/host.mjs')]).ended;
  expect(stdout.match(/^Restarting the .*/gm)).toEqual(['Restarting the cache.', 'Restarting the database.']);
  expect(stdout).toContain('restart: cache is up again');
  expect(stdout).toContain('Only the cache may be restarted.');
  expect(code).toBe(0);
});
