import { memoryStore } from 'turnchart';
import { exploreMachine } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { assign, createMachine, forwardTo } from 'xstate';
import { spyTool } from '../support/agent.ts';
import { agentOn } from './hosts/agents.ts';
import { END, hostOf } from './hosts/build.ts';
import { playAll } from './hosts/play-all.ts';

const TICKET = { conversationId: 'ticket-7', prompt: 'Pay.' };
const events = (_, pending) => pending.map(({ toolCallId }) => ({ type: 'approve', toolCallId }));

function hostOn(client, input = TICKET, options = { tools: [spyTool('pay', { needsApproval: true })] }) {
  const keep = assign(({ event: { output } }) => ({ id: output.conversationId, stopReason: output.stopReason }));
  const invoke = { id: 'agent', src: 'agent', input, onDone: { target: 'over', actions: keep } };
  return hostOf(
    { agent: agentOn(client, { ...options, store: memoryStore() }).storedMachine },
    { working: { invoke, on: { approve: { actions: forwardTo('agent') } } }, over: END },
  );
}

test.each(['outcomes', 'steps'])('agent.storedMachine ends in each way, and asks for approval: %s', (agents) => {
  const invariants = { answered: (s) => !s.matches('over') || s.context.stopReason === 'end_turn' };
  const bounds = { calls: 1, turns: 1 };

  expect(() => exploreMachine(hostOn(), { agents, bounds, events, invariants })).toThrow('Broken: answered');
  expect(() => exploreMachine(hostOn(), { agents, bounds })).toThrow('every Exchange can finish');
});

test('a live agent with a store follows the paths of agent.storedMachine', async () => {
  const { paths } = exploreMachine(hostOn(), { events, bounds: { calls: 1, turns: 1 } });
  const seen = ({ context, children }) => [context, children.agent?.getSnapshot().hasTag('awaitingApproval')];

  expect(paths.filter(({ name }) => name.includes('approve'))).not.toEqual([]);
  await playAll({ paths }, hostOn, seen);
});

test('one that depends on what the store holds is refused, with the mend', () => {
  const tools = [spyTool('pay')];
  const machine = createMachine({ initial: 'open', states: { open: { on: { pay: 'open' } } } });
  const governed = hostOn(undefined, TICKET, { tools, workflow: { machine, governs: tools } });

  expect(() => exploreMachine(hostOn(undefined, { conversationId: 'ticket-7' }))).toThrow(
    /no prompt.*invokes agent.machine/,
  );
  expect(() => exploreMachine(governed)).toThrow(/"agent" has a workflow.*invokes agent.machine/);
});
