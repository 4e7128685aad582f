import { memoryStore } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { assign, createMachine, emit, enqueueActions, fromPromise, not, raise, spawnChild } from 'xstate';
import { next, resultsIn, scripted, settled, spyTool } from '../support/agent.ts';
import { CHOOSE, IDENTIFY, READY, REFUND, returnsAgent } from './returns.ts';

const child = fromPromise(async () => {});
const GO = [[{ tool: 'go' }, { tool: 'other' }], 'Done.'];

function make(config, { script = GO, tools = [], ...options } = {}) {
  const [go, other] = [spyTool('go'), spyTool('other', { exclusive: true })];
  const workflow = { machine: createMachine(config), governs: [go] };
  return { ...scripted(script, { tools: [go, other, ...tools], workflow, ...options }), go, other };
}

describe('createAgent refuses, with the mend,', () => {
  const helper = () => scripted([], { tools: [spyTool('approve')] }).agent.asTool({ name: 'helper', description: '' });
  it.each([
    [
      { on: { go: {} }, initial: 'a', states: { a: { invoke: { src: child } } } },
      /"a" has an `invoke`.*in a governed tool/,
    ],
    [{ on: { go: {} }, after: { 5: {} } }, /has an `after`.*call sendEvent/],
    [{ on: { go: {}, '*': {} } }, /wildcard event "\*".*Name each event/],
    [{ on: { go: {}, 'go.*': {} } }, /wildcard/],
    [{ on: { stop: {} } }, /no state has a transition for the governed tool "go".*take it out of `governs`/],
    [{ on: { go: {}, other: {} } }, /"other" is not governed.*Add it to `governs`/],
    [{ on: { go: {}, 'other.done': {} } }, /"other" is not governed/],
    [{ on: { go: {}, approve: {} } }, /"approve" is not governed.*sub-agent's tool must be renamed/],
    [{ on: { go: {}, 'go.done': {}, 'go.error': {} } }, /Add a transition for "go.unknown"/],
  ])('%j', (config, message) => {
    expect(() => make(config, { tools: [helper()] })).toThrow(message);
  });

  it('what is not a workflow of its own tools, and a governed sub-agent', () => {
    const machine = createMachine({ on: { go: {} } });
    expect(() => scripted([], { workflow: { machine, governs: [spyTool('go')] } })).toThrow(/add it to `tools` too/);
    expect(() => scripted([], { workflow: machine })).toThrow(/`workflow` must be { machine, governs }/);
    expect(() => scripted([], { workflow: { machine: {}, governs: [] } })).toThrow(/an XState 5 machine/);
    expect(() => scripted([], { workflow: { machine, governs: [], input: 1 } })).toThrow(/no option `input`/);
    expect(() => returnsAgent([]).agent.asTool({ name: 'a', description: '' })).toThrow(
      /Give the workflow to the agent above/,
    );
    expect(() => scripted([]).agent.start('Go', { workflowInput: {} })).toThrow(/needs a workflow/);
  });

  it('but takes outcomes that a parent state handles', () => {
    const states = { a: { on: { go: {}, 'go.done': {} } } };
    expect(() => make({ initial: 'a', states, on: { 'go.error': {}, 'go.unknown': {} } })).not.toThrow();
  });
});

it('a sub-agent that a tool wraps cannot run a tool that the machine names either', async () => {
  const inner = scripted([], { tools: [spyTool('go')] });
  const plain = inner.agent.asTool({ name: 'helper', description: '' });
  const tools = [{ ...plain, run: (input, options) => plain.run(input, options) }];
  const { agent } = make({ on: { go: {} } }, { tools, script: [[{ tool: 'helper', input: { prompt: 'Go' } }]] });
  await expect(agent.run('Go')).rejects.toMatchObject({
    code: 'workflow_error',
    message: expect.stringMatching(/"go" is not governed/),
  });
  expect(inner.api.requests).toEqual([]);
});

it.each(['refund', 'refund.done', 'faq', 'xstate.stop'])('a host cannot send %s', async (type) => {
  const { agent } = returnsAgent(['Hi.'], { store: memoryStore() });
  const exchange = agent.start('Go');
  expect(() => exchange.sendEvent({ type })).toThrow(/Give the event a name of its own/);
  expect(() => agent.sendEvent('c', { type })).toThrow(/Give the event a name of its own/);
  exchange.actor.send({ type: 'workflow', event: { type } });
  await expect(exchange.result).rejects.toMatchObject({ code: 'workflow_error' });
});

const FAULTS = [
  ['a guard that throws', { guard: () => JSON.parse('{') }, /JSON/],
  ['an async guard', { guard: not(not(async () => false)) }, /is async/],
  ['an async assign', { actions: assign(async () => ({ list: [1] })) }, /is async/],
  ['an action', { actions: function pay() {} }, /runs the action "pay".*Do that in a tool/],
  ['an emit', { actions: emit({ type: 'x' }) }, /xstate.emit/],
  ['a hidden effect', { actions: enqueueActions(({ enqueue }) => enqueue(() => {})) }, /runs the action/],
  ['a delayed raise', { actions: raise({ type: 'x' }, { delay: 1 }) }, /xstate.raise/],
  ['a spawn', { actions: spawnChild(child) }, /spawns/],
  ['a spawn in an assign', { actions: assign({ ref: ({ spawn }) => spawn(child) }) }, /spawns/],
  ['a Date in context', { actions: assign({ at: () => ({ when: new Date() }) }) }, /context.at.when is a Date/],
  ['NaN in context', { actions: assign({ list: [Number.NaN] }) }, /NaN/],
  ['an edit in place', { actions: assign(({ context }) => ({ n: context.list.push(1) })) }, /not extensible/],
  ['an endless loop', { target: '.b' }, /Infinite loop/],
];
const withFault = (on) => ({
  context: { list: [] },
  initial: 'a',
  states: { a: {}, b: { always: 'c' }, c: { always: 'b' } },
  on,
});
const STAYED = { value: 'a', context: { list: [] } };

describe.each(FAULTS)('%s is a workflow_error', (_, transition, message) => {
  const error = { code: 'workflow_error', message: expect.stringMatching(message) };

  it('on a call: the state stays, and nothing starts', async () => {
    const { agent, go, other } = make(withFault({ go: transition }));
    expect(await settled(agent.run('Go'))).toMatchObject({ error, workflow: STAYED });
    expect([go.runs, other.runs]).toEqual([[], []]);
  });

  it('on an outcome, whose result is still stored', async () => {
    const on = { go: {}, 'go.done': transition, 'go.error': {}, 'go.unknown': {} };
    const { agent, api, other } = make(withFault(on), { store: memoryStore() });
    expect(await settled(agent.run('Go', { conversationId: 'c' }))).toMatchObject({ error, workflow: STAYED });
    expect(resultsIn((await agent.load('c')).messages)[0].content).toBe('go done');
    expect([other.runs, api.requests.length]).toEqual([[], 1]);
  });

  it("on a host's event, in mid-run or between Exchanges", async () => {
    const { agent } = make(withFault({ go: {}, poke: transition }), {
      store: memoryStore(),
      script: [[{ fault: 'stall' }]],
    });
    const exchange = agent.start('Go', { conversationId: 'c' });
    await next(exchange, 'llm_call_start');
    await expect(exchange.sendEvent({ type: 'poke' })).rejects.toMatchObject(error);
    expect(await settled(exchange.result)).toMatchObject({ error, workflow: STAYED });
    await expect(agent.sendEvent('c', { type: 'poke' })).rejects.toMatchObject({ name: 'ExchangeError', ...error });
  });
});

describe('a conversation and an agent that do not fit', () => {
  it('leave the stored conversation as it was, for a start, a resume or an event', async () => {
    const store = memoryStore();
    const { agent, refund } = returnsAgent([[REFUND], 'Done.'], { store }, { needsApproval: true });
    const { conversationId } = await agent.run('Go', { workflow: READY });
    const before = await store.load(conversationId);
    const renamed = createMachine({ initial: 'set', states: { set: { on: { refund: {}, withdrawn: {} } } } });
    const deployed = agent.with({ workflow: { machine: renamed, governs: [refund] } });
    for (const [other, message] of [
      [deployed, /in "ready", which this agent's machine does not have/],
      [agent.with({ workflow: undefined }), /this agent has none/],
    ]) {
      const error = { code: 'workflow_error', message: expect.stringMatching(message) };
      await expect(other.resume(conversationId).result).rejects.toMatchObject(error);
      await expect(other.run('On', { conversationId, supersede: true })).rejects.toMatchObject(error);
    }
    await expect(deployed.sendEvent(conversationId, { type: 'withdrawn' })).rejects.toMatchObject({
      code: 'workflow_error',
    });
    expect(await store.load(conversationId)).toEqual(before);
    expect((await agent.resume(conversationId, { onApproval: () => true }).result).workflow.value).toBe('refunded');
  });

  it('send nothing when `messages` come without their `workflow`, or it without its machine', async () => {
    const { agent, api } = returnsAgent([[IDENTIFY, CHOOSE], 'Confirm?']);
    const { messages, workflow } = await agent.run('Go');
    await expect(agent.run('On', { messages })).rejects.toThrow(/Pass `{ messages, workflow }`/);
    await expect(agent.with({ workflow: undefined }).run('On', { messages, workflow })).rejects.toThrow(/has none/);
    expect(api.requests).toHaveLength(2);
  });

  it('say so when the machine cannot begin without its input', async () => {
    const { agent } = make({ context: ({ input }) => ({ id: input.id }), on: { go: {} } });
    await expect(agent.run('Go')).rejects.toThrow(/could not begin.*pass `workflowInput`/);
  });
});
