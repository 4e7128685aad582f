import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';

function run(command, ...args) {
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

it('routes each ticket of the triage example by its verdict, and credits only the small sum', () => {
  const { status, output } = run('npm', 'run', '-s', 'example:triage');
  expect(output.match(/credit: \w+|→ \w+/g)).toEqual([
    'credit: succeeded',
    '→ answered',
    'credit: denied',
    '→ queued',
    '→ paged',
    '→ leftToStaff',
  ]);
  expect(status).toBe(0);
});
