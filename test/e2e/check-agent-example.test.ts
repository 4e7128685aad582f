import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const root = new URL('../../', import.meta.url);

test('the example finds the double refund, passes the mended tool, and prints what docs/check-agent.md shows', async () => {
  const { stdout } = await promisify(execFile)('npm', ['run', '--silent', 'example:check-agent'], { cwd: root });
  expect(stdout).toMatch(/Broken: a refund is never issued twice.*The process crashes.*All \d+ variants pass/s);
  expect(readFileSync(new URL('docs/check-agent.md', root), 'utf8')).toContain(`\`\`\`text\n${stdout}\`\`\``);
});

test('the example of anyModel finds the retried refund, passes the mended workflow, and prints what the guide shows', async () => {
  const { stdout } = await promisify(execFile)('npm', ['run', '--silent', 'example:any-model'], { cwd: root });
  expect(stdout).toMatch(/Broken: a refund is never issued twice.*The process crashes.*the search was exhaustive/s);
  expect(readFileSync(new URL('docs/check-agent.md', root), 'utf8')).toContain(`\`\`\`text\n${stdout}\`\`\``);
});
