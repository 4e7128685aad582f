import type Anthropic from '@anthropic-ai/sdk';
import {
  type Agent,
  type AgentOptions,
  createAgent,
  defineTool,
  type Exchange,
  type ExchangeResult,
  type WorkflowEvents,
} from 'turnchart';
import { chatResponse, toUIMessageStream } from 'turnchart/ui';
import { expectTypeOf } from 'vitest';
import { createMachine, type OutputFrom, setup } from 'xstate';
import * as z from 'zod';

declare const client: Anthropic;
declare const options: AgentOptions;

interface Confirmed {
  type: 'confirmed';
  by: string;
}
type Value = 'waiting' | { open: 'ready' | 'paid' };

const pay = defineTool({ name: 'pay', description: 'Pays', input: z.object({ cents: z.int() }), run: () => 'Paid.' });
const governs = [pay];
const machine = setup({
  types: {
    context: {} as { limit: number },
    input: {} as { limit: number },
    events: {} as WorkflowEvents<typeof governs> | Confirmed,
  },
}).createMachine({
  context: ({ input }) => input,
  initial: 'waiting',
  states: {
    waiting: { on: { confirmed: 'open' } },
    open: { initial: 'ready', states: { ready: { on: { pay: 'paid' } }, paid: {} } },
  },
});
const agent = createAgent({ client, model: 'm', tools: governs, workflow: { machine, governs } });
const exchange = agent.with({ maxTurns: 3 }).start('Go', { workflowInput: { limit: 5 } });

// The state has the machine's types, wherever it appears.
const result = await exchange.result;
expectTypeOf(result.workflow?.value).toEqualTypeOf<Value | undefined>();
expectTypeOf(result.workflow?.context).toEqualTypeOf<{ limit: number } | undefined>();
expectTypeOf((await agent.load('c')).workflow).toEqualTypeOf(result.workflow);
expectTypeOf<OutputFrom<typeof agent.machine>['workflow']>().toEqualTypeOf(result.workflow);
expectTypeOf((await createAgent(options).with({ workflow: { machine, governs } }).run('Go')).workflow).toEqualTypeOf(
  result.workflow,
);
exchange.on('workflow_changed', ({ workflow }) => expectTypeOf(workflow.value).toEqualTypeOf<Value>());
agent.run('More', { messages: result.messages, workflow: result.workflow });

// So have the host's events and the machine's input.
agent.sendEvent('c', { type: 'confirmed', by: 'Ann' });
exchange.sendEvent({ type: 'confirmed', by: 'Ann' });
// @ts-expect-error: no such event
agent.sendEvent('c', { type: 'confrimed', by: 'Ann' });
// @ts-expect-error: the event says by whom
exchange.sendEvent({ type: 'confirmed' });
// @ts-expect-error: only a call sends a tool's event
agent.sendEvent('c', { type: 'pay', input: { cents: 1 }, toolCallId: 't' });
// @ts-expect-error: a limit is a number
agent.run('Go', { workflowInput: { limit: '5' } });

// A typed agent goes wherever a plain one does.
export const plain: [Agent, Agent<unknown, undefined>, Exchange, ExchangeResult] = [agent, agent, exchange, result];
chatResponse(agent, {}, { conversationId: 'c' });
toUIMessageStream(exchange);

// A machine without types takes any event, and an agent without a machine has the plain type.
const untyped = createMachine({ on: { pay: {} } });
createAgent({ ...options, workflow: { machine: untyped, governs } }).sendEvent('c', { type: 'any', n: 1 });
expectTypeOf(createAgent({ client, model: 'm' })).toEqualTypeOf<Agent<unknown, undefined>>();
expectTypeOf(createAgent(options)).toEqualTypeOf<Agent<unknown, undefined>>();
