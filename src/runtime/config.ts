import type * as z from 'zod';
import type { Settings } from '../../machines/exchange/context.ts';
import type { Client } from '../api/client.ts';
import type { Prefix, RequestOptions } from '../api/request.ts';
import type { LoopTool } from '../tools/tool.ts';
import type { Governor } from '../workflow/governor.ts';
import type { Hooks, StopWhen } from './hooks.ts';
import type { Instrument } from './instrument.ts';

/** An agent's options, checked and with their defaults. `settings` is the part that the chart reads. */
export interface AgentConfig {
  client: Client;
  settings: Settings;
  prefix: Prefix;
  request: RequestOptions;
  tools: Map<string, LoopTool>;
  governor: Governor | undefined;
  hooks: Hooks;
  stopWhen: StopWhen | undefined;
  output: z.core.$ZodType | undefined;
  instrument: (() => Instrument) | undefined;
  maxTurns: number;
  stallTimeoutMs: number;
  leaseMs: number;
  maxToolResultChars: number;
  /** Gives the host's value for an Exchange that was started without one. */
  contextFor: (scope: unknown) => unknown;
}

export function isGoverned({ governor }: Pick<AgentConfig, 'governor'>, tool: string): boolean {
  return governor?.tools.includes(tool) === true;
}
