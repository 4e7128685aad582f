import { execSync } from 'node:child_process';
import { appendFileSync, writeSync } from 'node:fs';
import Anthropic from '@anthropic-ai/sdk';
import { createAgent, defineTool } from 'turnchart';
import * as z from 'zod';

const tool = (name, run, policy = {}) =>
  defineTool({ name, description: name, input: z.looseObject({}), run, ...policy });
const record = (text) => appendFileSync('effects.log', `${text}\n`);

const client = new Anthropic({ apiKey: process.env.TEST_KEY ?? null, baseURL: process.env.TEST_URL });
const common = { client, model: 'claude-sonnet-5-6', retry: { baseDelayMs: 0 } };

if (process.env.TEST_BANNER) console.log(process.env.TEST_BANNER);
// Like an open MCP connection, this would keep the process alive for ever.
setInterval(() => {}, 1000);

export default createAgent({
  ...common,
  system: process.env.TEST_SYSTEM,
  tools: [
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
