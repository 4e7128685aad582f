import { defineTool, memoryStore, watch } from 'turnchart';
import { gate } from 'turnchart/testing';
import { describe, expect, it, vi } from 'vitest';
import { createActor, toPromise, waitFor } from 'xstate';
import * as z from 'zod';
import { deferred, never, resultsIn, scripted, spyTool, tick } from '../support/agent.ts';
import { heard, hostOf, throughJson } from './host.ts';

const isIdle = (snapshot) => snapshot.matches('idle') && snapshot.context.result !== null;

describe('agent.machine in a host', () => {
  it('takes its input from the parent, and gives back the parsed answer', async () => {
    const { api, agent } = scripted(['{"team":"billing"}'], { output: z.object({ team: z.string() }) });
    const messages = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: 'Hello' },
    ];
    const result = await toPromise(createActor(hostOf(agent.machine, { prompt: 'Route it', messages })).start());
    expect(result).toMatchObject({ stopReason: 'end_turn', output: { team: 'billing' } });
    expect(api.requests[0].messages).toMatchObject([...messages, { role: 'user' }]);
  });

  it.each([
    ['a blank prompt', { prompt: ' ' }, /prompt is blank/],
    ['a misspelt field', { prompt: 'Hi', mesages: [] }, /mesages/],
    ['no input', undefined, /input of agent\.machine/],
  ])('ends with an error that names the cause when given %s', async (_, input, message) => {
    const { api, agent } = scripted([]);
    const result = await toPromise(createActor(hostOf(agent.machine, input)).start());
    expect(result.error).toEqual({ code: 'invalid_input', message: expect.stringMatching(message) });
    expect(api.requests).toEqual([]);
  });

  it('hands back steering that a subscriber sends on the last busy snapshot', async () => {
    const actor = createActor(scripted(['Done']).agent.machine, { input: { prompt: 'Go' } });
    const { unsubscribe } = actor.subscribe((snapshot) => {
      if (!snapshot.matches('closing')) return;
      unsubscribe();
      actor.send({ type: 'steer', prompt: 'Hurry' });
    });
    expect((await toPromise(actor.start())).undelivered).toEqual(['Hurry']);
  });

  it('lets provide override a guard, and leaves the agent as it was', async () => {
    const step = spyTool('step');
    const { agent } = scripted((request) => (request.messages.length < 7 ? [{ tool: 'step' }] : 'Done'), {
      tools: [step],
    });
    const strict = agent.machine.provide({ guards: { maxTurnsReached: ({ context }) => context.ledger.turns >= 2 } });
    const run = (machine) => toPromise(createActor(hostOf(machine, { prompt: 'Go' })).start());
    expect(await run(strict)).toMatchObject({ stopReason: 'max_turns', turns: 2 });
    expect(await run(agent.machine)).toMatchObject({ stopReason: 'end_turn', turns: 4 });
  });

  it.each([
    ['maxTurnsReached', 'max_turns'],
    ['isStuck', 'no_progress'],
    ['stopConditionMet', 'stop_condition'],
  ])('stops when an override of %s holds, and shows it the stable fields', async (guard, stopReason) => {
    const { agent } = scripted(() => [{ tool: 'step' }], { tools: [spyTool('step')], maxTurns: 9 });
    let seen: unknown;
    const holds = ({ context }) => {
      seen = context;
      return context.ledger.turns === 2;
    };
    const machine = agent.machine.provide({ guards: { [guard]: holds } });
    const result = await toPromise(createActor(hostOf(machine, { prompt: 'Go', scope: { id: 7 } })).start());
    const { exchangeId, messages, llmCalls, usage } = result;
    const counts = { turns: 2, toolRounds: 2, toolCalls: 2, maxTurns: 9 };
    expect(result.stopReason).toBe(stopReason);
    expect(seen).toMatchObject({
      conversationId: null,
      scope: { id: 7 },
      ledger: { ...counts, exchangeId, kind: 'user', messages, llmCalls, usage, workflow: null },
    });
  });

  it('derives each Exchange its own context from its scope, and keeps it out of the snapshot', async () => {
    const whoami = spyTool('whoami', { needsApproval: true, run: (_, { context }) => context.user });
    const { agent } = scripted((request) => (request.messages.length === 1 ? [{ tool: 'whoami' }] : 'Done'), {
      tools: [whoami],
    });
    const { machine } = agent.with({ context: ({ id }) => ({ user: `user-${id}`, password: 'hunter2' }) });
    const hosts = [1, 2].map((id) => createActor(hostOf(machine, { prompt: 'Who?', scope: { id } })).start());
    for (const [index, host] of hosts.entries()) {
      const { context } = await waitFor(host, (snapshot) => snapshot.context.asked.length > 0);
      expect(JSON.stringify(host.getPersistedSnapshot())).not.toMatch(/hunter2|fake-key/);
      host.send({ type: 'approve', toolCallId: context.asked[0].toolCallId });
      expect(resultsIn((await toPromise(host)).messages)).toMatchObject([{ content: `user-${index + 1}` }]);
    }
  });

  it('fires the signals of its request and its tools when the parent leaves the state', async () => {
    const held = gate();
    const look = spyTool('look', { readOnly: true, run: never });
    const { api, agent } = scripted([[{ tool: 'look' }, { text: ['Hm', held, 'm'] }]], { tools: [look] });
    const host = createActor(hostOf(agent.machine, { prompt: 'Go' })).start();
    const events = heard(host);
    await vi.waitFor(() => expect(look.runs).toHaveLength(1));
    host.send({ type: 'leave' });
    held.open();
    await tick();
    expect(look.runs[0].signal.aborted).toBe(true);
    expect(events.at(-1)).toMatchObject({ type: 'exchange_end', result: { stopReason: 'aborted' } });
    const count = (type) => events.filter((event) => event.type === type).length;
    expect([count('turn_end'), count('llm_call_end'), count('tool_end')]).toEqual([2, 1, 1]);
    expect(api.requests).toHaveLength(1);
  });

  it('settles with nothing left running when a hook throws beside a running tool', async () => {
    const started = deferred();
    const slow = spyTool('slow', { run: () => started.resolve() ?? never() });
    const beforeToolCall = async ({ name }) => {
      if (name === 'slow') return;
      await started.promise;
      throw new Error('The policy service is down');
    };
    const { agent } = scripted([[{ tool: 'slow' }, { tool: 'other' }]], {
      tools: [slow, spyTool('other')],
      hooks: { beforeToolCall },
    });
    const actors = new Set();
    const host = createActor(hostOf(agent.machine, { prompt: 'Go' }), {
      inspect: (event) => event.type === '@xstate.actor' && actors.add(event.actorRef),
    }).start();
    expect((await toPromise(host)).error.message).toMatch(/policy service is down/);
    expect(slow.runs[0].signal.aborted).toBe(true);
    expect(actors.size).toBeGreaterThan(5);
    expect([...actors].filter((actor) => actor.getSnapshot().status === 'active').map(({ id }) => id)).toEqual([]);
  });
});

describe.each([
  ['machine', (agent) => hostOf(agent.machine, { prompt: 'Pay' })],
  ['storedMachine', (agent) => hostOf(agent.storedMachine, { conversationId: 'c', prompt: 'Pay' })],
])('approvals through agent.%s', (_, host) => {
  it('reach the parent with their input, and its answers come back', async () => {
    const pay = spyTool('pay', { needsApproval: true });
    const calls = [1, 2].map((amount) => ({ tool: 'pay', id: `pay${amount}`, input: { amount } }));
    const { agent } = scripted([calls, 'Done'], { tools: [pay], store: memoryStore() });
    const actor = createActor(host(agent)).start();
    const { context } = await waitFor(actor, (snapshot) => snapshot.context.asked.length === 2);
    expect(context.asked).toMatchObject(calls.map(({ id, input }) => ({ toolCallId: id, name: 'pay', input })));
    expect(pay.runs).toEqual([]);
    actor.send({ type: 'deny', toolCallId: 'pay1', reason: 'Too little' });
    actor.send({ type: 'approve', toolCallId: 'pay2' });
    const { messages } = await toPromise(actor);
    expect(pay.runs.map(({ input }) => input)).toEqual([{ amount: 2 }]);
    expect(resultsIn(messages)[0]).toMatchObject({ is_error: true, content: expect.stringContaining('Too little') });
  });

  it("reach the parent from a sub-agent, as the sub-agent's own call", async () => {
    const pay = spyTool('pay', { needsApproval: true });
    const clerk = scripted([[{ tool: 'pay', input: { amount: 5 } }], 'Paid'], { tools: [pay] }).agent;
    const { agent } = scripted([[{ tool: 'clerk', input: { prompt: 'Pay 5' } }], 'Done'], {
      tools: [clerk.asTool({ name: 'clerk', description: 'Pays' })],
      store: memoryStore(),
    });
    const actor = createActor(host(agent)).start();
    const { context } = await waitFor(actor, (snapshot) => snapshot.context.asked.length > 0);
    actor.send({ type: 'approve', toolCallId: context.asked[0].toolCallId });
    expect((await toPromise(actor)).text).toBe('Done');
    expect(actor.getSnapshot().context.asked).toMatchObject([{ name: 'pay', input: { amount: 5 } }]);
    expect(pay.runs).toHaveLength(1);
  });

  it('take an answer that is sent the moment the host is restored', async () => {
    const pay = spyTool('pay', { needsApproval: true });
    const { agent } = scripted([[{ tool: 'pay', id: 'p' }], 'Done'], { tools: [pay], store: memoryStore() });
    const machine = host(agent);
    const first = createActor(machine).start();
    await new Promise((resolve) => watch(first, ({ type }) => type === 'approval_request' && resolve()));
    const snapshot = throughJson(first);
    first.stop();
    const second = createActor(machine, { snapshot }).start();
    second.send({ type: 'approve', toolCallId: 'p' });
    expect((await toPromise(second)).text).toBe('Done');
    expect(pay.runs).toHaveLength(1);
  });
});

describe('agent.conversationMachine', () => {
  it('sends nothing until it has input, then runs queued input in order on one history', async () => {
    const { api, agent } = scripted(['One', 'Two']);
    const actor = createActor(agent.conversationMachine).start();
    await tick();
    expect(api.requests).toEqual([]);
    actor.send({ type: 'input', prompt: 'First' });
    actor.send({ type: 'input', prompt: 'Second' });
    const { context } = await waitFor(actor, isIdle);
    expect(context.messages.map(({ content }) => content[0].text ?? content)).toEqual([
      'First',
      'One',
      'Second',
      'Two',
    ]);
  });

  it('keeps its history through a blank prompt, an API error and an abort', async () => {
    const held = gate();
    const { agent } = scripted(['One', { status: 400 }, [{ text: ['Par', held] }], 'Four']);
    const actor = createActor(agent.conversationMachine).start();
    const events = heard(actor);
    for (const prompt of ['First', ' ', 'Second', 'Third', 'Fourth']) actor.send({ type: 'input', prompt });
    await vi.waitFor(() => expect(events.at(-1).text).toBe('Par'));
    actor.send({ type: 'abort' });
    const { context } = await waitFor(actor, isIdle);
    const ends = events.flatMap(({ result }) => result?.stopReason ?? []);
    expect(ends).toEqual(['end_turn', 'error', 'error', 'aborted', 'end_turn']);
    expect(JSON.stringify(context.messages)).toMatch(/First.*One.*Third.*Par.*Fourth.*Four/);
  });

  it('passes an approval request up to its own parent, and the answer down', async () => {
    const pay = spyTool('pay', { needsApproval: true });
    const { agent } = scripted([[{ tool: 'pay', id: 'p' }], 'Done'], { tools: [pay] });
    const host = createActor(hostOf(agent.conversationMachine)).start();
    host.send({ type: 'input', prompt: 'Pay' });
    await waitFor(host, ({ context }) => context.asked.length === 1);
    host.send({ type: 'approve', toolCallId: 'p' });
    await waitFor(host.getSnapshot().children.agent, isIdle);
    expect(pay.runs).toHaveLength(1);
  });

  it('delivers steering once, or hands it back, at whichever event it is sent', async () => {
    for (let at = 0; at < 18; at++) {
      const { agent } = scripted((_, index) => (index === 0 ? [{ tool: 'step' }] : 'Done'), {
        tools: [spyTool('step')],
      });
      const actor = createActor(agent.conversationMachine).start();
      const events = heard(actor);
      watch(actor, () => events.length === at + 1 && actor.send({ type: 'steer', prompt: 'Hurry' }));
      actor.send({ type: 'input', prompt: 'Go' });
      await waitFor(actor, isIdle);
      await tick();
      const { context } = await waitFor(actor, isIdle);
      const handedBack = events.flatMap(({ result }) => result?.undelivered ?? []);
      expect(JSON.stringify([context.messages, handedBack]).match(/Hurry/g), `event ${at}`).toHaveLength(1);
    }
  });

  it('takes steering as input if it comes while an abort ends the Exchange', async () => {
    const { agent } = scripted([[{ tool: 'step' }], 'Done'], { tools: [spyTool('step', { run: never })] });
    const actor = createActor(agent.conversationMachine).start();
    const events = heard(actor);
    watch(actor, ({ type }) => type === 'tool_end' && actor.send({ type: 'steer', prompt: 'Hurry' }));
    actor.send({ type: 'input', prompt: 'Go' });
    await vi.waitFor(() => expect(events.at(-1).type).toBe('tool_start'));
    actor.send({ type: 'abort' });
    const { context } = await waitFor(actor, isIdle);
    expect(JSON.stringify(context.messages)).toMatch(/Hurry.*Done/);
  });
});

describe('agent.storedMachine', () => {
  it('says that it needs a store', () => {
    expect(() => scripted([]).agent.storedMachine).toThrow(/needs a store/);
  });

  it('persists only its ids and scope once the store has the prompt', async () => {
    const pay = defineTool({ name: 'pay', description: 'Pays', input: z.object({}), needsApproval: true, run() {} });
    const { agent } = scripted([['A secret', { tool: 'pay' }]], { tools: [pay], store: memoryStore() });
    const input = { conversationId: 'c', prompt: 'Another secret', scope: { user: 7 } };
    const host = createActor(hostOf(agent.storedMachine, input)).start();
    const { context } = await waitFor(host, (snapshot) => snapshot.context.asked.length > 0);
    expect(throughJson(host).children.agent.snapshot).toEqual({
      status: 'active',
      input: { conversationId: 'c', exchangeId: context.asked[0].exchangeId, scope: { user: 7 } },
    });
    host.stop();
  });

  it('gives its own result from an old snapshot, after the conversation has moved on', async () => {
    const { api, agent } = scripted(['One', 'Two'], { store: memoryStore() });
    const machine = hostOf(agent.storedMachine, { conversationId: 'c', prompt: 'First' });
    const host = createActor(machine).start();
    const snapshot = throughJson(host);
    await toPromise(host);
    await agent.run('Second', { conversationId: 'c' });
    expect((await toPromise(createActor(machine, { snapshot }).start())).text).toBe('One');
    expect(api.requests).toHaveLength(2);
  });

  it('resumes a suspended conversation when it is given no prompt', async () => {
    const pay = spyTool('pay', { needsApproval: true });
    const { agent } = scripted([[{ tool: 'pay', id: 'p' }], 'Done'], { tools: [pay], store: memoryStore() });
    await agent.run('Pay', { conversationId: 'c' });
    const host = createActor(hostOf(agent.storedMachine, { conversationId: 'c' })).start();
    await waitFor(host, ({ context }) => context.asked.length > 0);
    host.send({ type: 'approve', toolCallId: 'p' });
    expect((await toPromise(host)).text).toBe('Done');
  });

  it.each([
    ['no conversationId', { prompt: 'Hi' }, /conversationId/],
    ['a misspelt prompt', { conversationId: 'c', promt: 'Hi' }, /promt/],
    ['messages', { conversationId: 'c', prompt: 'Hi', messages: [] }, /messages/],
    ['an unknown kind', { conversationId: 'c', prompt: 'Hi', kind: 'admin' }, /kind/],
    ['no input', undefined, /storedMachine/],
  ])('ends with an error that names the cause when given %s', async (_, input, message) => {
    const store = memoryStore();
    const { agent } = scripted(['Hello'], { store });
    const result = await toPromise(createActor(hostOf(agent.storedMachine, input)).start());
    expect(result.error).toEqual({ code: 'invalid_input', message: expect.stringMatching(message) });
    expect(await store.list()).toEqual([]);
  });
});
