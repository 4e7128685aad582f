import { once } from 'node:events';
import type { Inspector, InspectorOptions } from '../../visualize/index.ts';
import type { Agent } from '../index.ts';
import { wholeNumber } from './arguments.ts';
import { usageError } from './exit.ts';

export const INSPECTOR_FLAGS = { inspect: { type: 'boolean' }, port: { type: 'string' } } as const;

export function readPort(port: string | undefined): number | undefined {
  return wholeNumber('--port', port, 65_535);
}

export function inspectorOptions(flags: { inspect?: boolean; port?: string }): InspectorOptions | undefined {
  if (!flags.inspect && flags.port !== undefined) throw usageError("--port is the inspector's. Add --inspect.");
  return flags.inspect ? { port: readPort(flags.port) } : undefined;
}

/** Starts an inspector, which lasts as long as the process, and prints its address. */
export async function openInspector(options: InspectorOptions): Promise<Inspector> {
  const inspector = await (await import('../../visualize/index.ts')).startInspector(options);
  process.stderr.write(`Inspector: ${inspector.url}\n`);
  if (options.paused) process.stderr.write('The run waits until you open that and continue. Press Ctrl-C to quit.\n');
  return inspector;
}

/** The agent, reporting to a new inspector if one was asked for. */
export async function inspected(agent: Agent, options: InspectorOptions | undefined): Promise<Agent> {
  return options ? agent.with({ inspect: (await openInspector(options)).inspect }) : agent;
}

export async function serveUntil(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  process.stderr.write('The inspector stays open. Press Ctrl-C to quit.\n');
  await once(signal, 'abort');
}
