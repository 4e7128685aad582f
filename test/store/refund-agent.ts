import { appendFileSync } from 'node:fs';
import { createMachine } from 'xstate';
import * as z from 'zod';
import { createAgent, defineTool } from '../../src/index.ts';
import { fakeApi } from '../../src/testing/index.ts';
import { byTurn, call } from './scripts.ts';

const machine = createMachine({
  initial: 'ready',
  states: {
    ready: { on: { refund: 'refunding' } },
    refunding: { on: { 'refund.done': 'refunded', 'refund.error': 'needsHuman', 'refund.unknown': 'needsHuman' } },
    needsHuman: { on: { settled: 'refunded' } },
    refunded: { type: 'final' },
  },
});

/** Its refund is noted in a file and never returns, and its model asks for the refund twice. */
export function refundAgent(file) {
  const run = () => new Promise(() => appendFileSync(file, 'paid\n'));
  const tools = [defineTool({ name: 'refund', description: 'Refunds', input: z.looseObject({}), run })];
  const { client } = fakeApi(byTurn([[call('refund')], [call('refund', 'again')], 'Someone will check.']));
  return createAgent({
    client,
    model: 'claude-sonnet-5-6',
    tools,
    workflow: { machine, governs: tools },
    leaseMs: 3000,
  });
}
