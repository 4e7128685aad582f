import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('the Temporal example finishes a refund in its second worker', async () => {
  const { stdout } = await promisify(execFile)('npm', ['run', '--silent', 'example:temporal']);
  const workers = Array.from(stdout.matchAll(/Started a worker, process (\d+)/g), ([, pid]) => pid);
  expect(workers).toHaveLength(2);
  expect(stdout).toContain('Awaiting approval: refund {"order":7}');
  expect(stdout).toContain(`tool: Order 7 was refunded by process ${workers[1]}.`);
  expect(stdout).toContain('reply: Your refund is on its way.');
});
