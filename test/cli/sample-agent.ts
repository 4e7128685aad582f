import { execSync } from 'node:child_process';
import { appendFileSync, writeSync } from 'node:fs';
import Anthropic from '@anthropic-ai/sdk';
import { createAgent, defineTool } from 'turnchart';
import { createMachine } from 'xstate';
import * as z from 'zod';

const tool = (name, run, policy = {}) =>
  defineTool({ name, description: name, input: z.looseObject({}), run, ...policy });
const record = (text) => appendFileSync('effects.log', `${text}\n`);

const client = new Anthropic({ apiKey: process.env.TEST_KEY ?? null, baseURL: process.env.TEST_URL });
const common = { client, model: 'claude-sonnet-5-6', retry: { baseDelayMs: 0 } };

if (process.env.TEST_BANNER) console.log(process.env.TEST_BANNER);
// Like an open MCP connection, this would keep the process alive for ever.
setInterval(() => {}, 1000);

const open = tool('open', () => record('opened'));
const machine = createMachine({
  context: ({ input }) => ({ key: input.key }),
  initial: 'locked',
  states: {
    locked: { on: { unlock: { guard: ({ context, event }) => event.key === context.key, target: 'unlocked' } } },
    unlocked: { on: { open: 'opened' } },
    opened: {},
  },
});

export default createAgent({
  workflow: process.env.TEST_WORKFLOW ? { machine, governs: [open] } : undefined,
  ...common,
  system: process.env.TEST_SYSTEM,
  tools: [
    open,
    defineTool({ name: 'count', description: 'Asks for a number', input: z.object({}), output: z.number() }),
    tool('echo', ({ text }) => text),
    tool('pay', () => record('paid'), { needsApproval: true }),
    tool('hang', (_input, { signal, progress }) => {
      signal.addEventListener('abort', () => record('signalled'));
      record(`started ${process.pid}`);
      progress('hanging');
      return new Promise(() => {});
    }),
    tool('log', () => {
      console.log('by console.log');
      process.stdout.write('by stdout.write');
    }),
    tool('shell', () => {
      writeSync(1, 'by descriptor');
      execSync('echo by subprocess; cat', { stdio: 'inherit' });
    }),
    tool('crash', () => new Promise(() => setImmediate(() => Promise.reject(new Error('stray rejection'))))),
    createAgent(common).asTool({ name: 'helper', description: 'A sub-agent' }),
  ],
});
