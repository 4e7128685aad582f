import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { gate } from 'turnchart/testing';
import { startInspector } from 'turnchart/visualize';
import { describe, expect, test } from 'vitest';
import { AGENT, BIN, project, ROOT, scratch, startProgram, turnchart } from '../cli/child.ts';
import { scripted } from '../support/agent.ts';
import { command, shows } from '../visualize/inspecting.ts';

const MANIFEST = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const STORED = ['--store', 'chat.db', '--conversation', 'c1'];

/** A user's project that has this checkout as its turnchart. */
function userProject(files) {
  const cwd = scratch();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/turnchart'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return { cwd };
}

describe('arguments', () => {
  test('--version prints the version of the package', async () => {
    expect(await turnchart(['--version']).ended).toMatchObject({ code: 0, stdout: `${MANIFEST.version}\n` });
  });

  test.each(['demo', 'run', 'chart', 'inspect'])('%s has help of its own', async (name) => {
    const { code, stdout } = await turnchart([name, '--help']).ended;
    expect(stdout).toContain(`Usage: turnchart ${name}`);
    expect(code).toBe(0);
  });

  test.each([
    ['rnu', 'no command "rnu"'],
    ['demo fast', 'reference, paced'],
    ['demo --inspect --port 70000', '0 to 65535'],
    ['run Hi', '--agent'],
    ['run --agent a.ts', 'Give a prompt'],
    ['run a.ts Hi', '--agent ./agent.ts'],
    ['run --agent a.ts --adopt Hi', '--adopt needs --conversation'],
    ['run --agent a.ts two words', 'quotes'],
    ['run --agent a.ts --max-turn 2 Hi', '--max-turn'],
    ['run --agent a.ts --max-turns 1.5 Hi', 'whole number'],
    ['run --agent a.ts --store= Hi', 'blank'],
    ['run --agent a.ts --resume', '--conversation'],
    ['run --agent a.ts --json-stream Hi', 'no prompt'],
    ['chart', 'toolExecution'],
    ['chart exchange --format png', 'svg, mermaid, json'],
  ])('"%s" is wrong usage, and is told why', async (line, cause) => {
    const ended = await turnchart(line.split(' ')).ended;
    expect(ended).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });
  });
});

test('the demo stays scripted even with a key, changes the file, and ends with the totals', async () => {
  const { api, options } = await project([]);
  const env = { ANTHROPIC_API_KEY: 'dummy', ANTHROPIC_BASE_URL: options.env.TEST_URL };
  const { code, stdout, stderr } = await turnchart(['demo'], { env }).ended;
  expect(stderr).toContain('The model is scripted');
  expect(api.requests).toEqual([]);
  expect(stderr.trimEnd().split('\n').at(-1)).toBe('[turns: 3 | tokens: 1500 in (800 cached) / 320 out]');
  expect(readFileSync(/Changed on disk: (.*):\d+/.exec(stderr)[1], 'utf8')).toContain('* item.quantity');
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^Fixed: .*\n$/)]);
});

describe('run', () => {
  test('stdout gets the answer and nothing else', async () => {
    const script = [['Logging.', { tool: 'log' }], [{ text: ['Hel', { fault: 'cut' }] }], 'Hello'];
    const { code, stdout, stderr } = await (await project(script, { TEST_BANNER: 'Banner' })).run('Go').ended;
    expect([code, stdout]).toEqual([0, 'Hello\n']);
    expect(stderr).toMatch(/Banner.*by console.log.*\[turns: 2 \|/s);
  });

  test('a prompt on stdin reads the same with a BOM and CRLF', async () => {
    const { run, api } = await project(['Hi']);
    const { child, ended } = run('-');
    child.stdin.end('\ufeffOne\r\nTwo\r\n');
    await ended;
    expect(JSON.stringify(api.requests[0].messages)).toContain('"One\\nTwo"');
  });

  test('--max-turns stops the Exchange with exit code 3', async () => {
    const { run, api } = await project(() => [{ tool: 'echo', input: { text: 'again' } }]);
    expect(await run('--max-turns', '2', 'Go').ended).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('max_turns'),
    });
    expect(api.requests).toHaveLength(2);
  });

  test('a missing key gets one line, and no request is sent', async () => {
    const { run, api } = await project([], { TEST_KEY: undefined });
    const stderr = expect.stringMatching(/^turnchart: no API key\. Set ANTHROPIC_API_KEY.*\n$/);
    expect(await run('Go').ended).toEqual({ code: 1, stdout: '', stderr });
    expect(api.requests).toEqual([]);
  });

  test('with no terminal an approval is denied, whatever stdin holds', async () => {
    const { run, effects } = await project([[{ tool: 'pay' }], 'Not paid']);
    const { child, ended } = run('Go');
    child.stdin.end('y\n');
    expect((await ended).stderr).toContain('pay: denied');
    expect(effects()).toEqual([]);
  });

  test('Ctrl-C signals the tool, exits with 130, and leaves a conversation that can go on', async () => {
    const { run, effects } = await project([[{ tool: 'hang' }], 'Going on']);
    const first = run(...STORED, 'Go');
    await first.printed('hanging');
    first.child.kill('SIGINT');
    expect(await first.ended).toMatchObject({ code: 130, stderr: expect.stringContaining('[turns: 1 |') });
    expect(effects().at(-1)).toBe('signalled');
    expect(await run(...STORED, 'More').ended).toMatchObject({ code: 0, stdout: 'Going on\n' });
  });

  test('after a kill a new prompt names --resume, which finishes without running the tool again', async () => {
    const { run, effects } = await project([[{ tool: 'hang' }], 'Recovered']);
    const first = run(...STORED, 'Go');
    await expect.poll(effects, { timeout: 60_000 }).toHaveLength(1);
    first.child.kill('SIGKILL');
    await first.ended;
    expect(await run(...STORED, 'More').ended).toMatchObject({ code: 1, stderr: expect.stringContaining('--resume') });
    const resumed = await run(...STORED, '--resume', '--take-over').ended;
    expect(resumed).toEqual({ code: 0, stdout: 'Recovered\n', stderr: expect.stringContaining('outcome unknown') });
    expect(effects()).toHaveLength(1);
  });

  test('a store with no conversation named gets one, whose id is printed', async () => {
    const { run, api } = await project(['One', 'Two']);
    const [, id] = /\[conversation: (\S+)\]/.exec((await run('--store', 'chat.db', 'Go').ended).stderr);
    await run('--store', 'chat.db', '--conversation', id, 'More').ended;
    expect(api.requests[1].messages).toHaveLength(3);
  });

  test('a conversation moves to the edited system prompt, unless --no-adopt keeps its own', async () => {
    const { run, api, options } = await project(['One', 'Two', 'Three'], { TEST_SYSTEM: 'Old' });
    await run(...STORED, 'Go').ended;
    options.env.TEST_SYSTEM = 'New';
    await run(...STORED, '--no-adopt', 'Go').ended;
    await run(...STORED, 'Go').ended;
    expect(api.requests.map(({ system }) => system[0].text)).toEqual(['Old', 'Old', 'New']);
  });

  test('a store that is missing or not named is said to be, and none is created', async () => {
    const { run, options } = await project([]);
    expect((await run(...STORED, '--resume').ended).stderr).toContain('there is no store at');
    expect((await run('--conversation', 'c1', 'Go').ended).stderr).toContain('Add --store');
    expect(existsSync(join(options.cwd, 'chat.db'))).toBe(false);
  });

  test('a reader that has gone causes no stack trace', async () => {
    const { child, ended } = (await project(['Hello'])).run('Go');
    child.stdout.destroy();
    expect(await ended).toMatchObject({ code: 0, stderr: expect.stringMatching(/^\[turns: 1 .*\]\n$/) });
  });

  test.skipIf(!existsSync('/dev/full'))('an answer that cannot be written is a failure', async () => {
    const { options } = await project(['Hello']);
    const args = ['-c', '"$@" > /dev/full', 'sh', process.execPath, BIN, 'run', '--agent', AGENT, 'Go'];
    const ended = await startProgram('sh', args, options).ended;
    expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining('ENOSPC') });
  });
});

describe("the agent's module", () => {
  const source = `\ufeffimport { createAgent, watch } from 'turnchart';\r
import { fakeApi } from 'turnchart/testing';\r
import { Word } from './word';\r
const reply = async () => ((await import('turnchart')).watch === watch ? Word.One : 'Two copies');\r
export default createAgent({ client: fakeApi([reply]).client, model: 'm' });\r\n`;

  test.each(['module', 'commonjs'])(
    'TypeScript in a %s project loads, and shares our copy of turnchart',
    async (type) => {
      const word = "export enum Word { One = 'One copy' }";
      const options = userProject({ 'package.json': JSON.stringify({ type }), 'agent.ts': source, 'word.ts': word });
      const ended = await turnchart(['run', '--agent', 'agent.ts', 'Go'], options).ended;
      expect(ended).toMatchObject({ code: 0, stdout: 'One copy\n' });
    },
  );

  test.each([
    ['export const agent = 1;', 'export default createAgent'],
    ['const = 1;', 'agent.ts:1'],
    ["\nthrow new Error('No config');", /No config\n.*agent\.ts:2/],
    ["import 'left-out';", 'left-out'],
    ['await 1; export default 1;', '.mts'],
  ])('%j fails with its cause', async (text, cause) => {
    const options = userProject({ 'package.json': '{}', 'agent.ts': text });
    const { code, stderr } = await turnchart(['run', '--agent', 'agent.ts', 'Go'], options).ended;
    expect(stderr).toMatch(cause);
    expect(stderr).not.toContain('node:internal');
    expect(code).toBe(1);
  });
});

describe('with no terminal, a call that waits for its result', () => {
  const script = [
    [
      { tool: 'count', id: 'n' },
      { tool: 'echo', input: { text: 'Sibling' } },
    ],
    'Counted',
  ];

  test('fails, and names the mend', async () => {
    const { code, stderr } = await (await project(script)).run('Go').ended;
    expect(stderr).toMatch(/✓ echo: Sibling.*give a result for:\n {2}n: count.*--store/s);
    expect(code).toBe(1);
  });

  test('suspends a stored conversation, which goes on with a valid --result', async () => {
    const { run } = await project(script);
    const stored = (...args) => run('--store', 'chat.db', '--conversation', 'c', ...args).ended;
    expect(await stored('Go')).toMatchObject({ code: 3, stderr: expect.stringContaining('--result <id>=<JSON>') });
    const invalid = await stored('--resume', '--result', 'n="many"');
    expect(invalid).toMatchObject({ code: 1, stderr: expect.stringContaining('expected number') });
    expect(await stored('--resume', '--result', 'n=3')).toMatchObject({ code: 0, stdout: 'Counted\n' });
  });
});

test('a workflow begins with --workflow-input, and --event moves it before the prompt runs', async () => {
  const { run, effects } = await project(['Locked', [{ tool: 'open' }], 'Open'], { TEST_WORKFLOW: '1' });
  const stored = (...args) => run('--store', 'chat.db', '--conversation', 'c', ...args).ended;
  expect(await stored('Go')).toMatchObject({ code: 1, stderr: expect.stringContaining('--workflow-input') });
  expect((await stored('--workflow-input', '{"key":7}', 'Go')).code).toBe(0);
  const refused = await stored('--event', 'unlock', 'Open it');
  expect(refused).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('in locked, which does not take "unlock"'),
  });
  const taken = await stored('--event', '{"type":"unlock","key":7}', 'Open it');
  expect(taken.stderr).toMatch(/\[workflow: unlocked].*Workflow: open → opened/s);
  expect([taken.code, effects()]).toEqual([0, ['opened']]);
});

const hasScript = String(spawnSync('script', ['--version']).stdout).includes('util-linux');

describe.skipIf(!hasScript)('at a terminal (needs script from util-linux)', () => {
  async function atTerminal(script) {
    const made = await project(script, { NODE: process.execPath, BIN, AGENT });
    const line = 'exec "$NODE" "$BIN" run --agent "$AGENT" Go';
    const terminal = startProgram('script', ['-qec', line, '/dev/null'], made.options);
    return { ...made, ...terminal, type: (keys) => terminal.child.stdin.write(keys) };
  }

  test('the whole input is shown, and "y" runs the tool', async () => {
    const input = { memo: `${'long '.repeat(400)}END\x1b[2J` };
    const { printed, type, ended, effects } = await atTerminal([[{ tool: 'pay', input }], 'Paid']);
    await printed('[y/N]');
    type('y\n');
    const { code, stdout } = await ended;
    expect(stdout).toContain(JSON.stringify(input.memo));
    expect([code, effects()]).toEqual([0, ['paid']]);
  });

  test.each([
    ['Enter', '\n', 0],
    ['Ctrl-D', '\x04', 0],
    ['Ctrl-C', '\x03', 130],
  ])('%s at the question runs nothing', async (_, keys, code) => {
    const { printed, type, ended, effects } = await atTerminal([[{ tool: 'pay' }], 'Not paid']);
    await printed('[y/N]');
    type(keys);
    expect([(await ended).code, effects()]).toEqual([code, []]);
  });

  test('a result is asked for until it is valid, and Ctrl-D leaves it unanswered', async () => {
    const { printed, type, ended, api, output } = await atTerminal([[{ tool: 'count' }], [{ tool: 'count' }]]);
    const asked = (times) =>
      expect.poll(() => output.stdout.split('must fit').length, { timeout: 60_000 }).toBe(times + 1);
    await asked(1);
    type('many\n');
    await printed('expected number');
    await asked(2);
    type('3\n');
    await asked(3);
    type('\x04');
    expect((await ended).code).toBe(1);
    expect(api.requests[1].messages.at(-1).content).toMatchObject([{ content: '3' }]);
  });

  test('text streams, and keys typed before the question do not answer it', async () => {
    const held = gate();
    const { printed, type, ended, effects } = await atTerminal([['Streamed', held, { tool: 'pay' }], 'Not paid']);
    await printed('Streamed');
    type('yes\n');
    await printed('yes');
    held.open();
    await printed('[y/N]');
    type('n\n');
    expect([(await ended).code, effects()]).toEqual([0, []]);
  });
});

test('chart prints each format', async () => {
  const print = async (...args) => (await turnchart(['chart', ...args]).ended).stdout;
  expect(await print('exchange')).toMatch(/<svg.*isFinalText.*<\/svg>\n$/s);
  expect(await print('llmCall', '--format', 'mermaid')).toMatch(/stateDiagram.*streaming/s);
  expect(JSON.parse(await print('toolExecution', '--format', 'json')).id).toBe('toolExecution');
});

describe('the inspector', () => {
  async function goOn(run) {
    await shows(run, '"holds":[{');
    const url = /Inspector: (\S+)/.exec(run.output.stderr)[1];
    await command({ url }, { type: 'continue', track: 0 });
  }

  test('demo --inspect waits for the page, and serves the finished Exchange until Ctrl-C', async () => {
    const demo = turnchart(['demo', '--inspect']);
    await goOn(demo);
    await demo.printed('The inspector stays open');
    await shows(demo, 'item.quantity');
    demo.child.kill('SIGINT');
    expect((await demo.ended).code).toBe(0);
  });

  test('with no terminal, run --inspect leaves an approval to the page', async () => {
    const run = (await project([[{ tool: 'pay' }]])).run('--inspect', 'Go');
    await goOn(run);
    await run.printed('waits for approval in the inspector');
    await shows(run, 'approval_request');
    run.child.kill('SIGINT');
    expect((await run.ended).code).toBe(130);
  });

  test('inspect opens a saved trace, with a BOM too, and names the fault of a damaged one', async () => {
    const inspector = await startInspector();
    await scripted(['A saved answer'], { inspect: inspector.inspect }).agent.run('Go');
    const saved = JSON.stringify(inspector.trace());
    await inspector.close();
    const options = userProject({ 'trace.json': `\ufeff${saved}\r\n`, 'cut.json': saved.slice(0, 500) });
    await shows(turnchart(['inspect', 'trace.json'], options), 'A saved answer');
    const stderr = expect.stringMatching(/cut\.json.*damaged/);
    expect(await turnchart(['inspect', 'cut.json'], options).ended).toMatchObject({ code: 1, stderr });
  });

  test('inspect opens the latest stored conversation or the one that is named, and lists the others', async () => {
    const { run, options } = await project(['First answer', 'Second answer']);
    const inspect = (...args) => turnchart(['inspect', 'chat.db', ...args], options);
    await run(...STORED, 'Go').ended;
    await shows(inspect(), 'First answer');
    await run('--store', 'chat.db', '--conversation', 'c2', 'Go').ended;
    const second = inspect('--conversation', 'c1');
    await shows(second, 'First answer');
    await shows(second, '"id":"c2"');
    expect(await inspect('--conversation', 'c3').ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no conversation "c3"'),
    });
  });

  test("inspect leaves another program's database as it is", async () => {
    const file = join(scratch(), 'app.db');
    new Database(file).exec('CREATE TABLE users (name TEXT)');
    const before = readFileSync(file);
    expect((await turnchart(['inspect', file]).ended).stderr).toContain('holds no conversations');
    expect(readFileSync(file)).toEqual(before);
  });
});
