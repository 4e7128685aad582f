import { expect, test } from 'vitest';
import { readRunOptions } from '../../src/cli/run-options.ts';

test.each([
  ['--workflow-input {shop} Go', '--workflow-input must be JSON'],
  ['--workflow-input {} --conversation c --resume', 'already begun'],
  ['--result a=1 Go', '--result needs --resume'],
  ['--conversation c --resume --result a', '<call id>=<JSON>'],
  ['--conversation c --resume --result a=Blue', 'text is in double quotes'],
  ['--conversation c --resume --result a=1 --json-stream', 'provide_result'],
  ['--event confirmed', '--event needs --conversation'],
  ['--conversation c --event {oops', '--event must be JSON'],
  ['--conversation c --event confirmed --json-stream', 'workflow_event'],
])('run %s is wrong usage', (args, message) => {
  expect(() => readRunOptions(['--agent', 'agent.ts', ...args.split(' ')])).toThrow(message);
});
