import { createView, memoryStore, watch } from 'turnchart';
import { gate } from 'turnchart/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createActor, createMachine, toPromise, waitFor } from 'xstate';
import { deferred, never, next, resultsIn, scripted, spyTool, tick } from '../support/agent.ts';
import { hostOf, throughJson } from './host.ts';

const HISTORY = [
  { role: 'user', content: 'Hi' },
  { role: 'assistant', content: 'Hello' },
];

const lines = (view) =>
  view
    .getSnapshot()
    .transcript.map((entry) =>
      entry.type === 'tool' ? `${entry.name} ${entry.status}` : `${entry.actor ?? 'assistant'}: ${entry.text}`,
    );

const until = (view, test) => vi.waitFor(() => expect(view.getSnapshot()).toMatchObject(test), { interval: 2 });

function richExchange(options) {
  const clerk = scripted([[{ tool: 'ship' }], 'Shipped'], { tools: [spyTool('ship')] }).agent;
  const tools = [
    spyTool('read', { readOnly: true, run: (_, { progress }) => [1, 2].map(progress) }),
    spyTool('pay', { needsApproval: true }),
    clerk.asTool({ name: 'clerk', description: 'Ships' }),
  ];
  const script = [
    [{ tool: 'read' }, 'Hel', { fault: 'error' }],
    [{ thinking: ['H', 'm'] }, { text: ['Hel', 'lo'] }, { tool: 'read' }, { tool: 'pay' }],
    [{ tool: 'clerk', input: { prompt: 'Ship' } }],
    [],
    [{ text: ['Do', 'ne'] }],
  ];
  return scripted(script, { tools, ...options }).agent.start('Go', { onApproval: () => true });
}

describe('createView', () => {
  it('follows a conversation through streaming, an approval and its end', async () => {
    const held = gate();
    const script = [[{ text: ['Pay', held, 'ing'] }, { tool: 'pay', id: 'p', input: { amount: 5 } }], 'Paid'];
    const { agent } = scripted(script, { tools: [spyTool('pay', { needsApproval: true })] });
    const actor = createActor(agent.conversationMachine).start();
    const view = createView(actor);
    expect(view.getSnapshot()).toMatchObject({ status: 'idle', transcript: [], result: null });
    actor.send({ type: 'input', prompt: 'Pay 5' });
    await until(view, { status: 'running', streamingText: 'Pay' });
    held.open();
    const pendingApprovals = [{ toolCallId: 'p', name: 'pay', input: { amount: 5 } }];
    await until(view, { status: 'awaiting_approval', streamingText: '', pendingApprovals });
    actor.send({ type: 'approve', toolCallId: 'p' });
    await until(view, { status: 'idle', pendingApprovals: [], result: { text: 'Paid' } });
    expect(lines(view)).toEqual(['user: Pay 5', 'assistant: Paying', 'pay succeeded', 'assistant: Paid']);
  });

  it('keeps the identity of whatever did not change, and never edits an old snapshot', async () => {
    const held = gate();
    const exchange = scripted([[{ text: ['Hel', held, 'lo'] }]]).agent.start('Go');
    const view = createView(exchange.actor);
    await until(view, { streamingText: 'Hel' });
    const before = view.getSnapshot();
    const copy = structuredClone(before);
    expect(createView(exchange.actor).getSnapshot()).toBe(before);
    held.open();
    await exchange.result;
    const after = view.getSnapshot();
    expect(after.transcript[0]).toBe(before.transcript[0]);
    expect(after.pendingApprovals).toBe(before.pendingApprovals);
    expect(after.transcript[1].text).toBe('Hello');
    expect(before).toEqual(copy);
  });

  it('notifies once for all the deltas of a frame, and not after a listener has left', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const exchange = scripted([[{ text: Array(5000).fill('a') }]]).agent.start('Go');
    const view = createView(exchange.actor);
    const [stays, leaves] = [vi.fn(), vi.fn()];
    view.subscribe(stays);
    const leave = view.subscribe(leaves);
    await exchange.result;
    leave();
    vi.advanceTimersByTime(16);
    expect(stays).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1000);
    expect([stays.mock.calls.length, leaves.mock.calls.length]).toEqual([1, 0]);
  });

  it('tells the other listeners when one throws', async () => {
    const report = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => report.mockRestore());
    const view = createView(scripted(['Hi']).agent.start('Go').actor);
    view.subscribe(() => JSON.parse('{'));
    await new Promise(view.subscribe);
    expect(report).toHaveBeenCalled();
  });

  it.each([
    ['without a store', () => ({})],
    ['with a store', () => ({ store: memoryStore() })],
  ])('shows the same at whichever event it is made, %s', async (_, options) => {
    const comparable = (view) => JSON.stringify(view.getSnapshot().transcript).replace(/ex_\w+/g, 'ex');
    const reference = richExchange(options());
    const early = createView(reference.actor);
    const expected = [];
    reference.on('*', () => expected.push(comparable(early)));
    await reference.result;
    expect(lines(early).join('|')).toMatch(
      /^user: Go\|assistant: Hello\|read succeeded\|pay succeeded\|clerk succeeded\|user: Ship\|ship succeeded\|assistant: Shipped\|system: .*\|assistant: Done$/,
    );
    for (const [at, shown] of expected.entries()) {
      const exchange = richExchange(options());
      let count = 0;
      let late = '';
      exchange.on('*', () => {
        if (count++ === at) late = comparable(createView(exchange.actor));
      });
      await exchange.result;
      expect(late, `event ${at}`).toBe(shown);
      expect(comparable(createView(exchange.actor)), `event ${at}`).toBe(expected.at(-1));
    }
  });

  it("does not double a delta when it is made on a host inside a child's listener", async () => {
    const host = createActor(hostOf(scripted([[{ text: ['a', 'b'] }]]).agent.machine, { prompt: 'Go' })).start();
    watch(host.getSnapshot().children.agent, ({ type }) => type === 'text_delta' && createView(host));
    await toPromise(host);
    expect(lines(createView(host))).toEqual(['user: Go', 'assistant: ab']);
  });

  it.each(['before it starts', 'in mid-answer', 'at the end'])(
    'shows the messages that a conversation began with once, when made %s',
    async (when) => {
      const held = gate();
      const { agent } = scripted(['One', [{ text: ['Tw', held, 'o'] }]]);
      const actor = createActor(agent.conversationMachine, { input: { messages: HISTORY } });
      if (when === 'before it starts') expect(lines(createView(actor))).toEqual(['user: Hi', 'assistant: Hello']);
      actor.start();
      for (const prompt of ['1', '2']) actor.send({ type: 'input', prompt });
      await held.reached;
      if (when === 'in mid-answer') await until(createView(actor), { status: 'running', streamingText: 'Tw' });
      held.open();
      await waitFor(actor, (snapshot) => snapshot.matches('idle'));
      const view = createView(actor);
      expect(lines(view).join()).toBe('user: Hi,assistant: Hello,user: 1,assistant: One,user: 2,assistant: Two');
      expect(view.getSnapshot()).toMatchObject({ status: 'idle', result: { text: 'Two' } });
    },
  );

  it("shows the messages that a host's Exchange is given, and a stored conversation's past", async () => {
    const { agent } = scripted(['One', 'Hello', 'One'], { store: memoryStore() });
    const given = createActor(hostOf(agent.machine, { prompt: 'Go', messages: HISTORY }));
    const stored = createActor(hostOf(agent.storedMachine, { prompt: 'Go', conversationId: 'c' }));
    const views = [given, stored].map(createView);
    await toPromise(given.start());
    await agent.run('Hi', { conversationId: 'c' });
    await toPromise(stored.start());
    for (const view of views) expect(lines(view).join()).toBe('user: Hi,assistant: Hello,user: Go,assistant: One');
    expect(views[1].getSnapshot().transcript).toEqual((await agent.load('c')).transcript);
  });

  it.each(['before', 'after'])('is right on a restored conversation when made %s its start', async (when) => {
    const tools = [spyTool('done'), spyTool('slow', { run: never }), spyTool('pay', { needsApproval: true })];
    const calls = tools.map(({ name }) => ({ tool: name, id: name }));
    const { agent } = scripted([[], ['On it', ...calls], 'Done'], { tools });
    const first = createActor(agent.conversationMachine).start();
    first.send({ type: 'input', prompt: 'Build failed', kind: 'notification' });
    await vi.waitFor(() => expect(lines(createView(first))).toContain('done succeeded'));
    const opening = lines(createView(first)).slice(0, 3);
    const actor = createActor(agent.conversationMachine, { snapshot: throughJson(first) });
    first.stop();
    if (when === 'after') actor.start();
    const view = createView(actor);
    expect(view.getSnapshot()).toMatchObject({ status: 'awaiting_approval', pendingApprovals: [{ name: 'pay' }] });
    actor.start();
    actor.send({ type: 'approve', toolCallId: 'pay' });
    await until(view, { status: 'idle' });
    expect(lines(view)).toEqual([...opening, 'done succeeded', 'slow unknown', 'pay succeeded', 'assistant: Done']);
  });

  it('keeps apart the histories of two conversations under one host', () => {
    const src = scripted([]).agent.conversationMachine;
    const invoke = [1, 2].map(() => ({ src, input: { messages: HISTORY } }));
    const view = createView(createActor(createMachine({ id: 'conversation', invoke })).start());
    expect(new Set(view.getSnapshot().transcript.map(({ id }) => id)).size).toBe(4);
  });

  it('shows nothing as under way once the host has left the Exchange', async () => {
    const held = gate();
    const tools = [spyTool('slow', { run: never }), spyTool('pay', { needsApproval: true })];
    const { agent } = scripted([[{ text: ['Hel', held] }], [{ tool: 'slow' }, { tool: 'pay' }]], { tools });
    for (const moment of [{ streamingText: 'Hel' }, { status: 'awaiting_approval' }]) {
      const host = createActor(hostOf(agent.machine, { prompt: 'Go' })).start();
      const view = createView(host);
      await until(view, moment);
      host.send({ type: 'leave' });
      await tick();
      expect(view.getSnapshot()).toMatchObject({ status: 'idle', streamingText: '', pendingApprovals: [] });
      expect(lines(view).join()).not.toMatch(/running|pending/);
    }
  });

  it('shows a suspended Exchange with its approvals, and all of it again on resume', async () => {
    const paid = deferred();
    const tools = [spyTool('pay', { needsApproval: true, run: () => paid.promise })];
    const { agent } = scripted([['Paying', { tool: 'pay', id: 'p' }], 'Paid'], { tools, store: memoryStore() });
    const first = agent.start('Go', { conversationId: 'c', onApproval: 'suspend' });
    await first.result;
    expect(createView(first.actor).getSnapshot()).toMatchObject({ status: 'suspended', pendingApprovals: [{}] });
    const second = agent.resume('c', { decisions: [{ toolCallId: 'p', approved: true }] });
    await next(second, 'tool_start');
    const view = createView(second.actor);
    expect(lines(view)).toEqual(['user: Go', 'assistant: Paying', 'pay running']);
    paid.resolve('ok');
    await second.result;
    expect(view.getSnapshot().transcript).toEqual((await agent.load('c')).transcript);
  });

  it('holds a long result for a late view only as the model got it', async () => {
    const tools = [spyTool('dump', { run: () => 'x'.repeat(100_000) })];
    const exchange = scripted([[{ tool: 'dump' }], 'Done'], { tools, maxToolResultChars: 1000 }).agent.start('Go');
    const [result] = resultsIn((await exchange.result).messages);
    expect(createView(exchange.actor).getSnapshot().transcript[1].content).toBe(result.content);
  });

  it('names what it takes when given an Exchange in place of its actor', () => {
    expect(() => createView(scripted(['Hi']).agent.start('Go'))).toThrow(/exchange\.actor/);
  });
});

it('shows a call that was denied before a restore as denied, while its sibling still waits', async () => {
  const calls = ['a', 'b'].map((id) => ({ tool: 'pay', id }));
  const { agent } = scripted([calls], { tools: [spyTool('pay', { needsApproval: true })] });
  const actor = createActor(agent.machine, { input: { prompt: 'Go' } }).start();
  await waitFor(actor, (snapshot) => snapshot.matches({ running: { toolTurn: 'awaitingApproval' } }));
  actor.send({ type: 'deny', toolCallId: 'a' });
  const snapshot = JSON.parse(JSON.stringify(actor.getPersistedSnapshot()));
  actor.stop();
  const view = createView(createActor(agent.machine, { snapshot }));
  expect(lines(view)).toEqual(['user: Go', 'pay denied', 'pay awaiting_approval']);
});
