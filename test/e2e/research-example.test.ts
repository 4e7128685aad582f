import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';

const AN_HOUR = '3600000';

/** Runs the example to its end, or kills it as soon as it waits for `killAt`, which then takes an hour. */
async function run(folder, killAt) {
  const waits = ['user', 'job'].flatMap((name) => [`--${name}-ms`, name === killAt ? AN_HOUR : '0']);
  const args = ['--import', 'tsx', 'examples/research/main.ts', '--folder', folder, ...waits];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill('SIGKILL'));
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output += text;
    if (output.includes(`Waiting for the ${killAt}`)) child.kill('SIGKILL');
  });
  const [code, signal] = await once(child, 'close');
  return { end: signal ?? code, output };
}

it('resumes the research example after a kill at each wait, with a history that only grows and one action', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'turnchart-research-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const linesOf = (name) => readFileSync(join(folder, name), 'utf8').trim().split('\n');

  const [first, second, third] = [await run(folder, 'user'), await run(folder, 'job'), await run(folder)];
  expect([first.end, second.end, third.end]).toEqual(['SIGKILL', 'SIGKILL', 0]);
  expect(second.output).toMatch(/Waiting for the user.*rainfall_lisbon: succeeded.*just started/s);
  expect(third.output).toContain('started earlier');
  expect(third.output).not.toContain('Waiting for the user');

  const finding = 'The index rainfall_lisbon goes from 54 to 49 next year.';
  expect(linesOf('published.txt')).toEqual([finding]);
  expect(third.output).toContain(`I published this: ${finding}`);

  const unmarked = (key, value) => (key === 'cache_control' ? undefined : value);
  const requests = linesOf('requests.jsonl').map((line) => JSON.parse(line, unmarked));
  expect(requests.map(({ offered }) => offered.filter((name) => !/^(rainfall|tool_search)_/.test(name)))).toEqual([
    ['write_plan'],
    ['ask_user'],
    ['forecast'],
    ['forecast'],
    ['publish'],
    [],
  ]);
  expect(requests.map(({ deferred }) => deferred.length)).toEqual([150, 140, 140, 140, 140, 140]);
  for (const [index, { system, tools, history, guidance }] of requests.slice(1).entries()) {
    const before = requests[index];
    expect([system, tools, history.slice(0, before.history.length)]).toEqual([
      before.system,
      before.tools,
      before.history,
    ]);
    expect(guidance).toHaveLength(1);
    expect(history[before.history.length].content[0]).toMatchObject({ thinking: `I am told: ${before.guidance}` });
  }
});
