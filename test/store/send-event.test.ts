import { memoryStore } from 'turnchart';
import { expect, onTestFinished, test, vi } from 'vitest';
import { assign, createActor, createMachine, toPromise } from 'xstate';
import { next, scripted, spyTool } from '../support/agent.ts';
import { call } from './scripts.ts';

const machine = createMachine({
  context: { count: 0 },
  on: { add: { actions: assign({ count: ({ context }) => context.count + 1 }) } },
});
const ADD = { type: 'add' };

/** Two agents that share their data and nothing else, as those of two processes do. */
async function counters() {
  const store = memoryStore();
  const { agent } = scripted(() => 'Hi.', { store, workflow: { machine, governs: [] } });
  await agent.run('Hello', { conversationId: 'c' });
  const count = async () => (await agent.load('c')).workflow.context.count;
  return { store, agent, other: agent.with({ store: { ...store } }), count };
}

test('an event loads only the records that were added since the one before it', async () => {
  const { store, agent, count } = await counters();
  for (let n = 0; n < 50; n++) await agent.sendEvent('c', ADD);
  const load = vi.spyOn(store, 'load');
  await agent.sendEvent('c', ADD);
  await agent.sendEvent('c', ADD, { id: 'mine' });
  const loaded = await Promise.all(load.mock.results.map(({ value }) => value));
  expect(loaded.map(({ length }) => length)).toEqual([2, 2]);
  expect(await count()).toBe(52);
});

test('each event counts once, among the events and Exchanges of other processes', async () => {
  const { agent, other, count } = await counters();
  await agent.sendEvent('c', ADD, { id: 'a' });
  await other.sendEvent('c', ADD, { id: 'b' });
  await other.run('Again', { conversationId: 'c' });
  const sent = [agent, other].flatMap((each) => [...'abcdde'].map((id) => each.sendEvent('c', ADD, { id })));
  expect(new Set(await Promise.all(sent))).toEqual(new Set([true]));
  expect(await count()).toBe(5);
});

test.each([0, 2, 5])(
  'nothing is remembered of a deleted conversation whose successor has %i events',
  async (events) => {
    const { store, agent, other, count } = await counters();
    await agent.fork('c', { to: 'copy' });
    for (const id of 'abc') await agent.sendEvent('c', ADD, { id });
    await store.delete('c');
    await expect(other.sendEvent('c', ADD)).rejects.toMatchObject({ code: 'unknown_conversation' });
    await other.fork('copy', { to: 'c' });
    for (let n = 0; n < events; n++) await other.sendEvent('c', ADD);
    await agent.sendEvent('c', ADD, { id: 'a' });
    expect(await count()).toBe(events + 1);
  },
);

test('an event that a machine sends to a finished Exchange is stored, though another process writes first', async () => {
  const { store, agent, other, count } = await counters();
  const { append } = store;
  vi.spyOn(store, 'append').mockImplementationOnce(async (...write) => {
    await other.sendEvent('c', ADD);
    return append(...write);
  });
  const actor = createActor(agent.storedMachine, { input: { conversationId: 'c' } }).start();
  actor.send({ type: 'workflow', event: ADD });
  expect(await toPromise(actor)).toMatchObject({ stopReason: 'end_turn', workflow: { context: { count: 2 } } });
  expect(await count()).toBe(2);
});

/** A conversation that is idle, or whose Exchange waits for an approval with an owner or without one. */
async function conversationThatIs(status: string, options = {}) {
  const store = memoryStore();
  const tools = [spyTool('pay', { needsApproval: status !== 'idle' })];
  const workflow = { machine, governs: [] };
  const { agent } = scripted([[call('pay', 'p')], 'Done.'], { store, tools, workflow, ...options });
  const exchange = agent.start('Go', { conversationId: 'c', ...(status === 'suspended' && { onApproval: 'suspend' }) });
  onTestFinished(() => void exchange.actor.stop());
  await (status === 'running' ? next(exchange, 'approval_request') : exchange.result);
  const used = { ...store };
  const [load, poll, append] = [vi.spyOn(used, 'load'), vi.spyOn(used, 'poll'), vi.spyOn(used, 'append')];
  return { store, sender: agent.with({ store: used }), load, poll, append };
}

const resultsOf = async (spy) => (await Promise.all(spy.mock.results.map(({ value }) => value))).flat();

test.each(['idle', 'running', 'suspended'])(
  'events that are sent together to a conversation that is %s keep their order, and share their work',
  async (status) => {
    const { store, sender, load, poll, append } = await conversationThatIs(status);
    const events = Array.from({ length: 50 }, (_, place) => ({ ...ADD, place }));
    expect(await Promise.all(events.map((event) => sender.sendEvent('c', event)))).toEqual(events.map(() => true));
    const records = await store.load('c');
    expect(records.filter(({ isHosts }) => isHosts).map(({ event }) => event)).toEqual(events);
    expect(append.mock.calls.length).toBeLessThanOrEqual(events.length);
    expect((await resultsOf(load)).length).toBeLessThan(4 * records.length);
    expect((await resultsOf(poll)).filter(({ inbox }) => inbox.length > 0).length).toBeLessThan(events.length / 2);
  },
);

test('an event for a running Exchange does not read that Exchange from its start', async () => {
  const { sender, load } = await conversationThatIs('running');
  await Promise.all(Array.from({ length: 50 }, () => sender.sendEvent('c', ADD)));
  await sender.sendEvent('c', ADD);
  load.mockClear();
  await sender.sendEvent('c', ADD);
  expect((await resultsOf(load)).length).toBeLessThan(5);
});

test('events that wait for a store that is away fail together, and later ones are tried afresh', async () => {
  const { sender, append } = await conversationThatIs('idle', { leaseMs: 200 });
  append.mockRejectedValue(new Error('Away'));
  const sent = [...'abc'].map((id) => sender.sendEvent('c', ADD, { id }).catch(({ code }) => code));
  await sent[0];
  append.mockReset();
  const later = sender.sendEvent('c', ADD);
  expect(await Promise.all([...sent, later])).toEqual(['store_failed', 'store_failed', 'store_failed', true]);
  expect(append).toHaveBeenCalledOnce();
});
