import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

test('the OpenTelemetry example prints the trace that the manual shows', () => {
  const shown = /```text\n(invoke_agent[^`]+)```/.exec(readFileSync('docs/bridges.md', 'utf8'))[1];
  expect(execFileSync('npm', ['run', '--silent', 'example:otel'], { encoding: 'utf8' })).toBe(shown);
});
