import type Anthropic from '@anthropic-ai/sdk';
import type * as z from 'zod';
import type { Settings } from '../../machines/exchange/context.ts';
import type { Prefix, RequestBody, RequestOptions } from '../model/request.ts';
import type { Tool } from '../tools/tool.ts';
import type { Hooks, StopWhen } from './hooks.ts';
import type { Instrument } from './instrument.ts';

/** What the loop needs of a client. Anthropic's own has it, and so do those for Bedrock and Vertex. */
export interface Client {
  beta: {
    messages: { create(body: RequestBody, options: Anthropic.RequestOptions): { asResponse(): Promise<Response> } };
  };
  streamIdleTimeout?: number | null;
  credentials?: unknown;
}

/** An agent's options, checked and with their defaults. `settings` is the part that the chart reads. */
export interface Plan {
  client: Client;
  settings: Settings;
  prefix: Prefix;
  request: RequestOptions;
  tools: Map<string, Tool>;
  hooks: Hooks;
  stopWhen: StopWhen | undefined;
  output: z.core.$ZodType | undefined;
  instrument: (() => Instrument) | undefined;
  maxTurns: number;
  stallTimeoutMs: number;
  maxToolResultChars: number;
  /** Gives the host's value for an Exchange that was started without one. */
  contextFor: (scope: unknown) => unknown;
}
