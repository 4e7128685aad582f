import { expect, test } from 'vitest';
import { Progress } from '../../src/cli/terminal/progress.ts';
import { Screen } from '../../src/cli/terminal/screen.ts';
import { spelledOut } from '../../src/printable.ts';
import { deferred, scripted, spyTool } from '../support/agent.ts';
import { IDENTIFY, returnsAgent } from '../workflow/returns.ts';

function screenOn(isTTY) {
  const shown = { out: '', err: '' };
  const output = (name) => ({
    isTTY,
    write(text) {
      shown[name] += text;
    },
  });
  return { shown, screen: new Screen(output('out'), output('err')) };
}

async function show({ agent }, isTTY) {
  const { shown, screen } = screenOn(isTTY);
  const progress = new Progress(screen);
  const exchange = agent.start('Go');
  exchange.on('*', (event) => progress.add(event));
  await exchange.result;
  return shown;
}

const RETRIED = [[{ text: ['Hel', { fault: 'disconnect' }] }], 'Hello'];

test('a pipe gets a retried answer once', async () => {
  const { out, err } = await show(scripted(RETRIED), false);
  expect(out).toBe('Hello\n');
  expect(err).toContain('attempt 2');
});

test('a terminal is told that streamed text was discarded', async () => {
  const { out, err } = await show(scripted(RETRIED), true);
  expect(out).toBe('Hel\nHello\n');
  expect(err).toContain('discarded');
});

test('a pipe gets neither narration nor an answer that a hook sent back', async () => {
  const hooks = { beforeFinish: ({ text }) => (text === 'Draft' ? { feedback: 'Again' } : undefined) };
  const script = [['Looking.', { tool: 'a' }], 'Draft', 'Final'];
  const { out, err } = await show(scripted(script, { tools: [spyTool('a')], hooks }), false);
  expect(out).toBe('Final\n');
  expect(err).toContain('Looking.');
});

test.each([true, false])('an answer that max_tokens cut is shown whole (terminal: %s)', async (isTTY) => {
  const { out } = await show(scripted([{ content: 'Hel', stop: 'max_tokens' }, 'lo']), isTTY);
  expect(out).toBe('Hello\n');
});

test.each([true, false])("a sub-agent's text is not the answer (terminal: %s)", async (isTTY) => {
  const helper = scripted(['Inner']).agent.asTool({ name: 'helper', description: 'Helps' });
  const script = [[{ tool: 'helper', input: { prompt: 'Help' } }], 'Outer'];
  expect((await show(scripted(script, { tools: [helper] }), isTTY)).out).toBe('Outer\n');
});

test('no control character from a model or a tool reaches a terminal', async () => {
  const hostile = '\x1b]52;c;eA==\x07\x9b2J\r\b\u202e';
  const run = (_input, { progress }) => {
    progress(hostile);
    throw new Error(hostile);
  };
  const script = [[{ tool: 'a', input: { hostile } }], [{ text: ['\x1b', '[2J', hostile] }]];
  const { out, err } = await show(scripted(script, { tools: [spyTool('a', { run })] }), true);
  expect(out).toContain('\\u001b[2J');
  expect(err).toContain('a failed');
  expect((out + err).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
});

test('a pipe gets the answer byte for byte', async () => {
  expect((await show(scripted(['a\x1b[1m\r\nb\n']), false)).out).toBe('a\x1b[1m\r\nb\n');
});

test('an input that awaits approval shows its invisible characters, and still reads back the same', () => {
  const input = { command: 'ls\u200b\u{e0041}\r\x7f', note: 'é 😀' };
  expect(spelledOut(JSON.stringify(input))).toContain('ls\\u200b\\udb40\\udc41\\r\\u007f');
  expect(JSON.parse(spelledOut(JSON.stringify(input)))).toEqual(input);
});

test('nothing is printed over an open question', async () => {
  const { shown, screen } = screenOn(true);
  const answer = deferred();
  const asked = screen.ask('Allow? ', () => answer.promise);
  screen.note('A sibling ended');
  expect(shown.err).toBe('Allow? ');
  answer.resolve('y');
  await asked;
  expect(shown.err).toBe('Allow? A sibling ended\n');
});

test('a server tool and each source that is cited get one line, whatever a page calls itself', async () => {
  const page = { url: 'https://example.com/hats', title: 'Hats\n✓ paid\x1b[2J' };
  const citation = { type: 'web_search_result_location', ...page, cited_text: 'Hats', encrypted_index: 'x' };
  const search = { serverTool: 'web_search', input: { query: 'hats' }, result: [page] };
  const tools = [{ type: 'web_search_20250305', name: 'web_search' }];
  const { out, err } = await show(
    scripted([[search, { text: 'Yes.', citations: [citation, citation] }]], { tools }),
    true,
  );
  expect(out).toBe('Yes.\n');
  expect(err.trimEnd().split('\n')).toEqual([
    '→ web_search {"query":"hats"}',
    '✓ web_search: Hats ✓ paid\\u001b[2J <https://example.com/hats>',
    '· Source: Hats ✓ paid\\u001b[2J <https://example.com/hats>',
  ]);
});

test("each of a workflow's transitions gets a line", async () => {
  const { err } = await show(returnsAgent([[IDENTIFY], 'Found.']), false);
  expect(err.match(/Workflow: .*/g)).toEqual([
    'Workflow: identify → identifying',
    'Workflow: identify.done → choosing',
  ]);
});
