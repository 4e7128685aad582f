import { once } from 'node:events';
import type { Agent } from '../agent/agent.ts';
import { wholeNumber } from './arguments.ts';
import { usageError } from './exit.ts';

export const INSPECTOR_FLAGS = { inspect: { type: 'boolean' }, port: { type: 'string' } } as const;

export interface InspectorOptions {
  port: number | undefined;
}

export function inspectorOptions({
  inspect,
  port,
}: {
  inspect?: boolean;
  port?: string;
}): InspectorOptions | undefined {
  if (!inspect && port !== undefined) throw usageError("--port is the inspector's. Add --inspect.");
  return inspect ? { port: wholeNumber('--port', port, 65_535) } : undefined;
}

/** The agent, reporting to a new inspector if one was asked for. */
export async function inspected(agent: Agent, options: InspectorOptions | undefined): Promise<Agent> {
  if (options) throw new Error('The inspector is not built.');
  return agent;
}

export async function serveUntil(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  process.stderr.write('The inspector stays open. Press Ctrl-C to quit.\n');
  await once(signal, 'abort');
}
