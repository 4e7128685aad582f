import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { scriptOf, type Workload } from '../cell/workload.ts';
import { prompt } from '../cell/world.ts';
import { environment, type Figure } from './cell-process.ts';
import { benchFolder, installed } from './install.ts';

export const command = join(installed('turnchart'), 'dist/src/cli/main.js');

/** The wall time of a Node process, whose output must match `expected`. */
export function timeNode(args: string[], expected: RegExp): Figure {
  const start = performance.now();
  const output = execFileSync(process.execPath, args, { cwd: benchFolder, env: environment, encoding: 'utf8' });
  const elapsed = performance.now() - start;
  assert.match(output, expected);
  return elapsed;
}

/** The wall time until a fresh `turnchart run --json-stream` is ready, and from there to the end of one Exchange. */
export async function timeJsonStream(
  workload: Workload,
  timeoutSeconds: number,
): Promise<{ ready: Figure; exchange: Figure }> {
  const agent = join(benchFolder, 'interfaces/command-agent.ts');
  const startedAt = performance.now();
  const child = spawn(process.execPath, [command, 'run', '--agent', agent, '--json-stream'], {
    env: { ...environment, WORKLOAD: JSON.stringify(workload) },
    stdio: ['pipe', 'pipe', 'inherit'],
    timeout: timeoutSeconds * 1000,
    killSignal: 'SIGKILL',
  });
  const closed = once(child, 'close');
  const told = { text: '', results: [] as string[], stopReason: '' };
  const elapsed = { ready: Number.POSITIVE_INFINITY, exchange: Number.POSITIVE_INFINITY };
  for await (const json of createInterface({ input: child.stdout })) {
    const line: { type: string; text: string; output: string; stop_reason: string } = JSON.parse(json);
    if (line.type === 'ready') {
      elapsed.ready = performance.now() - startedAt;
      child.stdin.end(`${JSON.stringify({ type: 'message', msg_id: '1', content: prompt })}\n`);
    }
    if (line.type === 'text_delta') told.text += line.text;
    if (line.type === 'tool_result') told.results.push(line.output);
    if (line.type === 'stream_end') {
      elapsed.exchange = performance.now() - startedAt - elapsed.ready;
      told.stopReason = line.stop_reason;
    }
  }
  await closed;
  if (child.killed) return { ...elapsed, exchange: Number.POSITIVE_INFINITY };
  const { texts, results } = scriptOf(workload);
  told.results.sort();
  assert.deepEqual(told, { text: texts.join(''), results: results.sort(), stopReason: 'end_turn' });
  return elapsed;
}
