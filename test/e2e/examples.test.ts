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

it('refuses each short cut of the model in the returns example, and pays the refund once', () => {
  const { status, output } = run('npm', 'run', '-s', 'example:returns');
  expect(output.match(/\w+: (succeeded|denied|failed)/g)).toEqual([
    'refund: denied',
    'identify: succeeded',
    'choose: denied',
    'choose: succeeded',
    'refund: denied',
    'refund: denied',
    'refund: succeeded',
    'refund: denied',
  ]);
  expect(output.match(/(?<=→ )\w+/g)).toEqual(['identifying', 'choosing', 'confirming', 'refunding', 'refunded']);
  expect(output).toContain('Paid: [{"sku":"hat","cents":2500}]');
  expect(status).toBe(0);
});
