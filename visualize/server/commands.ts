import * as z from 'zod';
import type { OutsideTool, Tool } from '../../src/index.ts';
import type { Command, Reply } from '../protocol.ts';
import type { Breakpoints } from './breakpoints.ts';
import type { Probe } from './probe.ts';
import type { Reruns } from './reruns.ts';
import type { StoreBrowser } from './store-browser.ts';

const aboutCall = { track: z.int(), exchangeId: z.string().min(1), toolCallId: z.string() };
const result = z.union([z.strictObject({ error: z.string().min(1) }), z.strictObject({ output: z.json() })]);

export const commandSchema: z.ZodType<Command> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('breakpoint'), before: z.enum(['llm_call', 'tool']), isSet: z.boolean() }),
  z.object({ type: z.enum(['step', 'continue', 'abort']), track: z.int() }),
  z.object({ type: z.enum(['approve', 'deny']), ...aboutCall, reason: z.string().optional() }),
  z.object({ type: z.literal('provideResult'), ...aboutCall, result, text: z.string().optional() }),
  z.object({
    type: z.literal('rerun'),
    track: z.int(),
    exchangeId: z.string(),
    at: z.string(),
    result: result.optional(),
    prompt: z.string().optional(),
    system: z.string().optional(),
  }),
  z.object({ type: z.literal('open'), conversationId: z.string().min(1) }),
  z.object({ type: z.literal('more') }),
]);

interface Controls {
  probe: Probe;
  reruns: Reruns;
  breakpoints: Breakpoints;
  browser: StoreBrowser | undefined;
}

/** Does what the page asks. Rejects with what the page should say if that cannot be done. */
export async function runCommand(command: Command, { probe, reruns, breakpoints, browser }: Controls): Promise<Reply> {
  switch (command.type) {
    case 'breakpoint':
      breakpoints.set(command.before, command.isSet);
      return {};
    case 'step':
    case 'continue':
      breakpoints[command.type](command.track);
      return {};
    case 'abort':
      probe.track(command.track)?.send({ type: 'abort' });
      return {};
    case 'approve':
    case 'deny': {
      const { track, exchangeId, ...decision } = command;
      probe.track(track)?.send({ ...decision, by: 'inspector' }, exchangeId);
      return {};
    }
    case 'provideResult': {
      const { type, track, exchangeId, toolCallId, result, text } = command;
      const tool = probe.track(track)?.toolOf(exchangeId, toolCallId);
      const isText = text !== undefined && !(await takes(tool, result.output)) && (await takes(tool, text));
      probe.track(track)?.send({ type, toolCallId, ...(isText ? { output: text } : result) }, exchangeId);
      return {};
    }
    case 'rerun':
      return { track: await reruns.start(command) };
    case 'open':
      return { track: await browser?.open(command.conversationId) };
    case 'more':
      await browser?.listMore();
      return {};
  }
}

async function takes(tool: Tool | OutsideTool | undefined, output: unknown): Promise<boolean> {
  return tool !== undefined && 'parseOutput' in tool && (await tool.parseOutput(output)).problem === undefined;
}
