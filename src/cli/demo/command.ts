import { join } from 'node:path';
import { choose, readArguments } from '../arguments.ts';
import { INSPECTOR_FLAGS, inspectorOptions } from '../inspector.ts';
import { runAtTerminal } from '../terminal/run-exchange.ts';
import type { Screen } from '../terminal/screen.ts';
import { changesIn, createDemo, scenarios } from './index.ts';

export async function demo(args: string[]): Promise<number> {
  const { values, operand = 'reference' } = readArguments(args, INSPECTOR_FLAGS);
  const scenario = scenarios[choose('scenario', operand, scenarios)];
  const inspector = inspectorOptions(values);
  const { agent, prompt, folder } = await createDemo(scenario);
  process.stderr.write(
    'The model is scripted: no key is used, and nothing leaves this machine.\n' +
      `The loop and the tools are real, and work on a scratch copy in ${folder}\n\n> ${prompt}\n\n`,
  );
  return runAtTerminal({
    agent,
    inspector,
    start: (inspected, options) => inspected.start(prompt, options),
    async beforeSummary(screen, { toolRounds, toolCalls }) {
      await showChanges(screen, folder);
      screen.note(`\n[tool rounds: ${toolRounds} | tool calls: ${toolCalls}]`, 'dim');
    },
  });
}

async function showChanges(screen: Screen, folder: string): Promise<void> {
  const changes = await changesIn(folder);
  if (changes.length === 0) screen.note('\nNo file changed.');
  for (const { path, line, before, after } of changes) {
    screen.note(`\nChanged on disk: ${join(folder, path)}:${line}`);
    screen.note(`- ${before}`, 'red');
    screen.note(`+ ${after}`, 'green');
  }
}
