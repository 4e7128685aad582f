import { fakeApi } from 'turnchart/testing';
import { expect, test, vi } from 'vitest';
import { liveCheck } from '../scripts/live-check/command.ts';
import { REHEARSAL } from '../scripts/live-check/rehearsal.ts';
import { CODE, TICKET } from '../scripts/live-check/task.ts';

/** Runs the command. Its "real" API is a fake that plays `steps`. */
async function run(args, steps = []) {
  const lines = [];
  const connect = vi.fn(() => fakeApi(steps, { countTokens: true }).client);
  const code = await liveCheck(args, { connect, print: (line) => lines.push(line) });
  return { code, lines, connect };
}

test('with --fake every check passes, the tokens add up, and no real client is made', async () => {
  const { code, lines, connect } = await run(['--fake']);
  expect(lines.filter((line) => line.startsWith('pass'))).toHaveLength(21);
  const counts = lines.slice(1).map((line) =>
    line
      .match(/(\d+) in \((\d+) cached\) \/ (\d+) out$/)
      .slice(1)
      .map(Number),
  );
  const total = counts.pop();
  expect(total).toEqual(counts.reduce((sums, row) => sums.map((sum, column) => sum + row[column])));
  // The long paste is never sent at a size that the API would take, and bill.
  expect(total[0]).toBeLessThan(30_000);
  expect(lines.at(-1)).toMatch(/^21 of 21 passed/);
  expect(code).toBe(0);
  expect(connect).not.toHaveBeenCalled();
});

test.each([
  [[], 2],
  [['--live', '--fake'], 2],
  [['--live=false'], 2],
  [['--live', '--fkae'], 2],
  [['--model', '--live'], 2],
  [['live'], 2],
  [['--live', '--help'], 0],
])('the arguments %j print the usage and make no client', async (args, expected) => {
  const { code, lines, connect } = await run(args);
  expect([code, connect.mock.calls.length]).toEqual([expected, 0]);
  expect(lines.join()).toContain('Usage:');
});

const [call, answer] = REHEARSAL['tool turn'];
const uncached = (content) => ({ content, usage: { cache_creation_input_tokens: 0, cache_read_input_tokens: 0 } });
const [, guided] = REHEARSAL['guidance on a thread'];
const [ranCode] = REHEARSAL.container;
const [stalled] = REHEARSAL['abort and follow-up'];
const refused = { status: 400, message: 'Not here' };

test.each([
  ['tool turn', 'the tool goes uncalled', ['I cannot say.'], `lacks ${CODE}`],
  ['tool turn', 'the model never stops', [call, call, call], 'max_turns'],
  ['thinking', 'none comes', [call, answer], 'no signed thinking'],
  ['thinking', 'it is refused when sent back', [REHEARSAL.thinking[0], refused], 'Not here'],
  ['abort and follow-up', 'no text streams', [{ content: [], stop: 'refusal' }], 'not aborted'],
  ['abort and follow-up', 'the follow-up is refused', [stalled, refused], 'Not here'],
  ['caching', 'nothing is written', [uncached('10')], 'wrote 0 tokens'],
  ['caching', 'nothing is read', ['10', uncached('47')], 'read 0 of the'],
  [
    'threads',
    'the loop falls back to the whole history',
    [call, { status: 404, errorCode: 'thread_not_found' }, answer],
    'sent again',
  ],
  ['threads', 'the server forgets the prompt', [call, CODE], `lacks ${TICKET}`],
  ['compaction', 'the summary is empty', [call, [], answer], 'no summary'],
  ['compaction', 'the summary loses the facts', [call, 'A summary.', 'No idea.'], `lacks ${TICKET}`],
  ['summary instructions', 'they are ignored', REHEARSAL.compaction, 'followed the instructions'],
  ['summary, forced tool', 'the summary is refused', [call, refused, call], 'Not here'],
  [
    'thread with wrap-up',
    'it has to be sent again',
    [call, { status: 529, headers: { 'retry-after-ms': '0' } }, answer],
    'sent again',
  ],
  ['strict schemas', 'one is refused', [refused], 'Not here'],
  ['cache after a wide turn', 'nothing is read', [REHEARSAL['cache after a wide turn'][0], uncached(CODE)], 'read 0'],
  ['container', 'no code runs', ['No.', 'No.'], 'without the container'],
  ['container', 'the file is gone', [ranCode, `It held ${CODE}.`], 'was gone'],
  ['web search', 'the model does not search', ['330 metres.'], 'no server_tool_call'],
  ['web search', 'nothing is cited', [[REHEARSAL['web search'][0][0], '330 metres.']], 'was no citation'],
  ['guidance and tools', 'the guidance is ignored', REHEARSAL.thinking, 'lacks WREN'],
  ['guidance and tools', 'the change costs the cache', [REHEARSAL.thinking[0], uncached(guided)], 'read 0'],
  ['guidance on a thread', 'it is lost', [call, { status: 404, errorCode: 'thread_not_found' }, guided], 'sent again'],
  ['guidance after a summary', 'the guidance is lost', REHEARSAL.compaction, 'lacks WREN'],
  ['guidance, older model', 'the guidance is ignored', [call, answer], 'lacks WREN'],
  ['mend: signature', 'there is no thinking to damage', [call, answer, CODE], 'no mend'],
  ['mend: image', 'the mended history is refused', [refused], 'Not here'],
  ['mend: overflow', 'the mended history is refused', [refused], 'Not here'],
  ['mend: refusal', 'the refusals go on', [{ content: [], stop: 'refusal' }], 'was refusal'],
])('the check of %s fails, alone, when %s', async (name, _, steps, words) => {
  const { code, lines } = await run(['--live'], Object.values({ ...REHEARSAL, [name]: steps }).flat());
  const failures = lines.flatMap((line, index) => (line.startsWith('FAIL') ? [line + lines[index + 1]] : []));
  expect(failures).toEqual([expect.stringContaining(name)]);
  expect(failures[0]).toContain(words);
  expect(code).toBe(1);
});
