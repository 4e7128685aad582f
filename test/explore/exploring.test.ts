import { defineTool } from 'turnchart';
import { exploreMachine } from 'turnchart/testing';
import { readTrace } from 'turnchart/visualize';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { assign, createActor, createMachine, enqueueActions, forwardTo, fromPromise } from 'xstate';
import { getShortestPaths } from 'xstate/graph';
import * as z from 'zod';
import { spyTool } from '../support/agent.ts';
import { agentOn, isAnswer } from './hosts/agents.ts';
import { ask, END, hostOf } from './hosts/build.ts';
import { desk } from './hosts/desk.ts';
import { failureOf } from './hosts/failure.ts';
import { playAll } from './hosts/play-all.ts';

const forwarded = (...types) => Object.fromEntries(types.map((type) => [type, { actions: forwardTo('agent') }]));
const approvals = (_, pending) => pending.map(({ toolCallId }) => ({ type: 'approve', toolCallId }));

/** One agent, and all that its host hears from it. */
function heardFrom(agentOptions, options = {}) {
  const heard = [];
  const hear = ({ event }) => !!heard.push(event);
  const on = { ...forwarded('approve', 'provideResult', 'abort', 'suspend', 'workflow'), '*': { guard: hear } };
  const hostOn = (client) =>
    hostOf(
      { agent: agentOn(client, agentOptions).machine },
      { working: ask('agent', { guard: hear, target: 'over' }, { on }), over: END },
    );
  const report = exploreMachine(hostOn(), options);
  const of = (type, pick) => [
    ...new Map(
      heard
        .filter((each) => each.type.startsWith(type))
        .map(pick)
        .map((each) => [JSON.stringify(each), each]),
    ).values(),
  ];
  return { ...report, of, hostOn };
}

describe('an agent is played by its outcomes', () => {
  const ALWAYS = ['context_overflow', 'end_turn', 'error', 'max_tokens', 'refusal'];
  const tools = [spyTool('look')];

  test.each([
    ['a bare agent', {}, []],
    ['one with tools', { tools }, ['no_progress']],
    ['one with few turns', { tools, maxTurns: 5 }, ['max_turns', 'no_progress']],
    ['one with many turns', { tools, maxTurns: 500 }, ['max_turns', 'no_progress']],
    ['one with stopWhen', { tools, stopWhen: () => false }, ['no_progress', 'stop_condition']],
    ['one with beforeLlmCall', { hooks: { beforeLlmCall() {} } }, ['stop_condition']],
  ])('it ends in each way that its options allow, and in no other: %s', (_, options, more) => {
    expect(Object.keys(heardFrom(options).stopReasons).sort()).toEqual([...ALWAYS, ...more].sort());
  });

  test('it is aborted or suspended only by its host', () => {
    const { stopReasons } = heardFrom({}, { events: () => [{ type: 'abort' }, { type: 'suspend' }] });

    expect(Object.keys(stopReasons).sort()).toEqual([...ALWAYS, 'aborted', 'suspended'].sort());
  });

  test('it asks for approval of the inputs that need it, as their schema parses them', () => {
    const input = z.object({ amount: z.number(), currency: z.string().default('EUR') });
    const pay = defineTool({
      name: 'pay',
      description: 'Pay',
      input,
      needsApproval: ({ amount }) => amount > 100,
      run() {},
    });
    const { of } = heardFrom(
      { tools: [pay] },
      { events: approvals, bounds: { inputs: { pay: [{ amount: 5 }, { amount: 500 }] } } },
    );

    expect(of('approval_request', ({ input }) => input)).toEqual([{ amount: 500, currency: 'EUR' }]);
  });

  test("it passes on a sub-agent's requests by their own names, and none if that has no gated tool", () => {
    const below = (tool) => agentOn(undefined, { tools: [tool] }).asTool({ name: 'helper', description: 'Help' });
    const namesWith = (tool) =>
      heardFrom({ tools: [below(tool)] }, { events: approvals }).of('approval_request', ({ name }) => name);

    expect([namesWith(spyTool('wire', { needsApproval: true })), namesWith(spyTool('look'))]).toEqual([['wire'], []]);
  });

  const question = defineTool({
    name: 'question',
    description: 'Ask',
    input: z.object({ text: z.string() }),
    output: z.string(),
  });
  const results = (output) => (_, __, awaited) =>
    awaited.map(({ toolCallId }) => ({ type: 'provideResult', toolCallId, output }));

  test('it asks for a result from outside, and waits for one that its schema takes', async () => {
    const report = heardFrom({ tools: [question] }, { events: results('Blue') });

    expect(report.of('result_request', ({ name, input }) => [name, input])).toEqual([
      ['question', { text: 'some text' }],
    ]);
    expect(() => heardFrom({ tools: [question] }, { events: results(7) })).toThrow('every Exchange can finish');
    await playAll(report, report.hostOn);
  });

  describe('under a workflow', () => {
    const [identify, refund] = [spyTool('identify', { run: () => ({ isKnown: true }) }), spyTool('refund')];
    const endings = (name, done, other) => ({
      [`${name}.done`]: done,
      [`${name}.error`]: other,
      [`${name}.unknown`]: other,
    });
    const machine = createMachine({
      id: 'returns',
      initial: 'anonymous',
      states: {
        anonymous: { on: { identify: 'identifying' } },
        identifying: {
          on: endings(
            'identify',
            [{ guard: ({ event }) => event.output.isKnown, target: 'confirming' }, 'anonymous'],
            'anonymous',
          ),
        },
        confirming: { on: { confirmed: 'ready' } },
        ready: { on: { refund: 'refunding' } },
        refunding: { on: endings('refund', 'refunded', 'needsHuman') },
        refunded: END,
        needsHuman: END,
      },
    });
    const options = { tools: [identify, refund], workflow: { machine, governs: [identify, refund] } };
    const events = () => [{ type: 'workflow', event: { type: 'confirmed' } }];
    const bounds = { outputs: { identify: [{ isKnown: true }, { isKnown: false }] } };

    test('it takes the workflow to each of its states, and a live agent follows', async () => {
      const report = heardFrom(options, { events, bounds, reaches: ['refunded'] });
      const states = report.of('workflow_changed', ({ workflow }) => workflow.value);

      expect(states.sort()).toEqual(Object.keys(machine.states).sort());
      expect(report.coverage.returns.states).toContain('returns.needsHuman');
      await playAll(report, report.hostOn, ({ value, children }) => [
        value,
        children.agent?.getSnapshot().context.ledger.workflow.value,
      ]);
    });

    test('a state of the workflow that no path reaches fails `reaches`', () => {
      expect(() => heardFrom(options, { bounds, reaches: ['refunded'] })).toThrow('some path reaches refunded');
    });

    test("a guard that reads a tool's output is not tried with a made-up one", () => {
      expect(() => heardFrom(options, { events })).toThrow(/list what the tool returns in `bounds.outputs.identify`/);
    });
  });
});

describe('outputs and inputs', () => {
  const writer = agentOn(undefined, { output: z.object({ draft: z.string() }) }).machine;
  const judge = agentOn(undefined, { output: z.object({ isGood: z.boolean() }) }).machine;

  function outputsWith(outputs, agents = 'outcomes') {
    const seen = { writer: new Set(), judge: new Set(), clerk: new Set() };
    const hear = (target) => ({
      guard: ({ event }) => !isAnswer({ event }) || !!seen[event.actorId].add(event.output.text),
      target,
    });
    const states = { a: ask('writer', hear('b')), b: ask('judge', hear('c')), c: ask('clerk', hear('d')), d: END };
    exploreMachine(hostOf({ writer, judge, clerk: agentOn().machine }, states), {
      agents,
      bounds: { outputs, replies: [] },
    });
    return Object.values(seen).map((texts) => [...texts]);
  }

  test.each(['outcomes', 'steps'])(
    'an output of a plain list goes only to an agent whose schema takes it: %s',
    (agents) => {
      expect(outputsWith([{ draft: 'A' }, { isGood: false }], agents)).toEqual([
        ['{"draft":"A"}'],
        ['{"isGood":false}'],
        ['Some text.'],
      ]);
    },
  );

  test('outputs by name go to that agent, as text if it has no schema, and the others are made from their schemas', () => {
    expect(outputsWith({ clerk: ['YES', 'NO'] })).toEqual([
      ['{"draft":"some draft"}'],
      ['{"isGood":true}', '{"isGood":false}'],
      ['YES', 'NO'],
    ]);
  });

  test('a value that its schema refuses, or that is for nothing, is refused', () => {
    const { machine, options } = desk();
    const withInputs = (inputs) => () => exploreMachine(machine, { ...options, bounds: { inputs } });

    expect(() => outputsWith({ judge: [{ isGood: 'yes' }] })).toThrow(/bounds.outputs.judge.*"yes".*boolean/s);
    expect(() => outputsWith([{ verdict: 1 }])).toThrow(/"verdict":1.*no agent takes/);
    expect(() => outputsWith({ jugde: [{ isGood: true }] })).toThrow(/outputs.jugde.*writer, judge, clerk/);
    expect(() => outputsWith({ judge: { isGood: true } })).toThrow(/judge.*an array/);
    expect(withInputs({ refund: { order: 'ORD-1234', amount: 0 } })).toThrow(/bounds.inputs.refund.*amount/s);
    expect(withInputs({ refnud: {} })).toThrow(/inputs.refnud.*refund/);
  });

  test.each([
    ['a choice', z.enum(['bug', 'idea']), ['bug', 'idea']],
    ['a range', z.number().min(0).max(1), [0, 0.5, 1]],
    ['a few whole numbers', z.int().min(1).max(5), [1, 2, 3, 4, 5]],
    ['a short list', z.array(z.null()).max(4), [[null, null], [], [null, null, null, null]]],
    ['a positive number', z.int().positive(), [1, 1_000_001]],
    ['a field that may be absent', z.boolean().nullable(), [true, false, null]],
    ['a list', z.array(z.email()).max(1), [['user10@example.com'], []]],
    ['a pattern', z.string().regex(/^(INV|ORD)-[A-Z]{2}\d+$/), ['INV-AA1']],
    [
      'a union',
      z.union([z.object({ ok: z.literal(1) }), z.object({ why: z.string().max(4) })]),
      [{ ok: 1 }, { why: 'some' }],
    ],
  ])('without any given, the values of a schema that a guard could tell apart are played: %s', (_, value, expected) => {
    const { of } = heardFrom({ output: z.object({ value }) });

    expect(of('xstate.done', ({ output }) => output.output?.value).filter((each) => each !== undefined)).toEqual(
      expected,
    );
  });

  test('a schema that no example satisfies asks for values', () => {
    const output = z.object({ code: z.string().refine((code) => code.length === 77) });

    expect(() => heardFrom({ output })).toThrow('`bounds.outputs.agent` is needed');
  });
});

describe('what the host looks for is played, with default bounds', () => {
  const choice = z.enum(['a', 'b', 'c', 'd']);
  const tools = [spyTool('look')];

  test.each([
    [
      'a limit inside a wide range',
      { output: z.object({ amount: z.int().min(1).max(900) }) },
      ({ output }) => output?.amount > 100 && output.amount < 120,
    ],
    [
      'a limit on a copy of a field',
      { output: z.object({ amount: z.int().min(1).max(900) }) },
      ({ output }) => {
        const due = output?.amount;
        return due > 100 && due < 120;
      },
    ],
    [
      'a pair of values',
      { output: z.object({ kind: choice, team: choice, level: choice }) },
      ({ output }) => output?.team === 'b' && output.level === 'c',
    ],
    ['a word in a field', { output: z.object({ team: z.string() }) }, ({ output }) => output?.team === 'billing'],
    ['a word in the text', {}, ({ text }) => text.includes('ESCALATE')],
    ['a pattern in the text', {}, (result) => /^APPROVED/.test(result.text)],
    ['an empty answer', {}, ({ stopReason, text }) => stopReason === 'end_turn' && text === ''],
    ['an outage', {}, ({ error }) => error?.status === 529],
    ['an error after a tool call', { tools }, ({ stopReason, toolCalls }) => stopReason === 'error' && toolCalls > 0],
  ])('%s', (_, options, isSeen) => {
    const guard = { type: 'sees', params: ({ event }) => event.output };
    const states = { working: ask('agent', [{ guard, target: 'seen' }, 'over']), seen: END, over: END };
    const host = hostOf({ agent: agentOn(undefined, options).machine }, states).provide({
      guards: { sees: Object.assign((_, result) => isSeen(result), { isSeen }) },
    });

    expect(exploreMachine(host).untaken).toEqual([]);
  });

  const flags = { a: z.boolean(), b: z.boolean(), c: z.boolean() };

  test.each([
    ['an empty answer', {}, ({ stopReason, text }) => stopReason === 'end_turn' && text === ''],
    ['an outage', {}, ({ error }) => error?.status === 529],
    [
      'an answer after a tool call',
      { tools },
      ({ stopReason, toolCalls }) => stopReason === 'end_turn' && toolCalls > 0,
    ],
    [
      'five values at once',
      { output: z.object({ ...flags, kind: choice, team: choice }) },
      ({ output: o }) => o?.a && !o.b && o.c && o.kind === 'b' && o.team === 'd',
    ],
  ])('a guard whose source does not show it: %s', (_, options, isSeen) => {
    const guard = ({ event }) => isSeen(event.output);
    const states = { working: ask('agent', [{ guard, target: 'seen' }, 'over']), seen: END, over: END };
    const invariants = { unseen: (s) => !s.matches('seen') };

    expect(() =>
      exploreMachine(hostOf({ agent: agentOn(undefined, options).machine }, states), { invariants }),
    ).toThrow('Broken: unseen');
  });

  test('the length of a history', () => {
    const keep = assign({ messages: ({ event }) => event.output.messages });
    const invoke = {
      src: 'agent',
      input: ({ context }) => ({ prompt: 'Hi', ...context }),
      onDone: { target: 'ready', actions: keep },
    };
    const chat = hostOf(
      { agent: agentOn().machine },
      { ready: { on: { say: 'replying' } }, replying: { invoke } },
      { context: { messages: [] } },
    );
    const invariants = { short: ({ context }) => context.messages.length <= 12 };

    expect(() => exploreMachine(chat, { events: () => [{ type: 'say' }], invariants })).toThrow('Broken: short');
  });
});

describe('a pass means something', () => {
  const agent = agentOn().machine;
  const twoInARow = hostOf(
    { first: agent, second: agent },
    { a: ask('first', 'b'), b: ask('second', 'sent'), sent: END },
  );

  test('a second agent is within the default bounds', () => {
    expect(() => exploreMachine(twoInARow, { invariants: { 'never sent': (s) => !s.matches('sent') } })).toThrow(
      'never sent',
    );
  });

  test('a bound that alone keeps the search from a state fails, with the way there', () => {
    expect(() => exploreMachine(twoInARow, { bounds: { exchanges: 1 } })).toThrow(
      expect.objectContaining({
        invariant: 'no bound alone keeps the search from a state',
        trace: ['first: the model answers', 'second: the model answers'],
      }),
    );
  });

  const chatUpTo = (limit) =>
    hostOf(
      { agent },
      {
        ready: { always: { guard: ({ context }) => context.said >= limit, target: 'full' }, on: { say: 'replying' } },
        replying: ask('agent', 'ready', { entry: assign({ said: ({ context }) => context.said + 1 }) }),
        full: END,
      },
      { context: { said: 0 } },
    );
  const say = () => [{ type: 'say' }];
  const bounds = { replies: [], failures: [] };

  test('a limit on an event that hides a state fails, and so does a state beyond the horizon', () => {
    expect(exploreMachine(chatUpTo(20), { events: say, bounds }).untaken).toEqual([]);
    expect(() => exploreMachine(chatUpTo(20), { events: say, bounds: { ...bounds, times: { say: 3 } } })).toThrow(
      'Raise the bound',
    );
    expect(() => exploreMachine(chatUpTo(500), { events: say, bounds })).toThrow(/reaches "full".*too many/);
  });

  test('a chat that counts for ever passes, and its report says that it is not exhaustive', () => {
    const replying = ask('agent', 'ready', { entry: assign({ said: ({ context }) => context.said + 1 }) });
    const chat = hostOf({ agent }, { ready: { on: { say: 'replying' } }, replying }, { context: { said: 0 } });

    expect(exploreMachine(chat, { events: say, bounds })).toMatchObject({ exhaustive: false, untaken: [] });
    expect(exploreMachine(chat, { events: say, bounds: { times: { say: 2 } } }).exhaustive).toBe(true);
  });

  test('a hang is not hidden by an event that only counts', () => {
    const on = { nudge: { actions: assign({ nudges: ({ context }) => context.nudges + 1 }) } };
    const states = { working: ask('agent', { guard: isAnswer, target: 'sent' }, { on }), sent: END };

    expect(() =>
      exploreMachine(hostOf({ agent }, states, { context: { nudges: 0 } }), { events: () => [{ type: 'nudge' }] }),
    ).toThrow(
      expect.objectContaining({ invariant: 'every loop has a way out', trace: ['the API rejects the request'] }),
    );
  });

  test('a state that `reaches` names must exist', () => {
    expect(() => exploreMachine(twoInARow, { reaches: ['snet'] })).toThrow(/no state "snet".*a, b, sent/);
  });

  test('an async invariant is refused, since its promise would always pass', () => {
    expect(() => exploreMachine(twoInARow, { invariants: { late: async () => false } })).toThrow(
      /"late" gave a promise/,
    );
  });

  test('an invariant that throws is broken, with its path', () => {
    const invariants = { careless: (s) => s.matches('a') || s.context.draft.length > 0 };

    expect(() => exploreMachine(twoInARow, { invariants })).toThrow(/careless.*threw.*1\. first: the model answers/s);
  });
});

describe('no false alarm', () => {
  const agent = agentOn().machine;

  test('`getSnapshot` is current, on the machine itself, on a running agent and on one that has ended', () => {
    const gated = agentOn(undefined, { tools: [spyTool('pay', { needsApproval: true })] }).machine;
    const whenAsked = (self) =>
      self.getSnapshot().matches('working') &&
      self.getSnapshot().context.agent.getSnapshot().hasTag('awaitingApproval');
    const hasEnded = ({ context }) => context.agent.getSnapshot().output.stopReason === 'end_turn';
    const host = hostOf(
      { gated },
      {
        open: { on: { go: 'working' } },
        working: {
          entry: assign({ agent: ({ spawn }) => spawn('gated', { id: 'agent', input: { prompt: 'Pay.' } }) }),
          on: {
            approve: {
              actions: enqueueActions(({ self, event, enqueue }) => whenAsked(self) && enqueue.sendTo('agent', event)),
            },
            'xstate.done.actor.agent': 'ended',
          },
        },
        ended: { on: { go: [{ guard: hasEnded, target: 'paid' }, { target: 'failed' }] } },
        paid: END,
        failed: END,
      },
    );
    const events = (s, pending) => [{ type: 'go' }, ...approvals(s, pending)];

    for (const agents of ['outcomes', 'steps'])
      expect(exploreMachine(host, { events, agents, bounds: { calls: 1 } }).untaken).toEqual([]);
  });

  test.each(['outcomes', 'steps'])('a host that watches its agent with `onSnapshot` sees it wait: %s', (agents) => {
    const gated = agentOn(undefined, { tools: [spyTool('pay', { needsApproval: true })] }).machine;
    const { invoke } = ask('agent', 'over');
    const onSnapshot = [
      { guard: ({ event }) => event.snapshot.hasTag('awaitingApproval'), target: '.asking' },
      '.busy',
    ];
    const working = {
      invoke: { ...invoke, onSnapshot },
      initial: 'busy',
      states: { busy: {}, asking: { on: forwarded('approve') } },
    };

    expect(
      exploreMachine(hostOf({ agent: gated }, { working, over: END }), { events: approvals, agents }).untaken,
    ).toEqual([]);
  });

  test('a loop that only a budget of tokens ends is not taken for endless, and a live agent spends the same', async () => {
    const spend = assign({ spent: ({ context, event }) => context.spent + event.output.usage.outputTokens });
    const onDone = [{ guard: isAnswer, target: 'counting', actions: spend }, 'over'];
    const counting = { always: [{ guard: ({ context }) => context.spent < 4000, target: 'working' }, 'over'] };
    const hostOn = (client) =>
      hostOf(
        { agent: agentOn(client).machine },
        { working: ask('agent', onDone), counting, over: END },
        { context: { spent: 0 } },
      );
    const report = exploreMachine(hostOn());

    expect(report).toMatchObject({ exhaustive: true, untaken: [] });
    await playAll(report, hostOn, ({ value, context }) => [value, context]);
  });

  test('of two timers, the longer does not fire first', () => {
    const waiting = { after: { 100: 'nudged', 5000: 'lost' } };
    const host = hostOf({ agent }, { working: ask('agent', 'waiting'), waiting, nudged: END, lost: END });

    expect(exploreMachine(host).untaken).toContain('host.lost');
  });

  test("an actor's output is given by its name, and a failure without one says so", () => {
    const saving = {
      invoke: {
        id: 'save',
        src: 'save',
        onDone: { target: 'saved', actions: assign({ id: ({ event }) => event.output.id }) },
      },
    };
    const host = hostOf(
      { agent, save: fromPromise(async () => ({ id: 1 })) },
      { working: ask('agent', 'saving'), saving, saved: END },
    );

    expect(() => exploreMachine(host)).toThrow('list some in `bounds.outputs.save`');
    expect(exploreMachine(host, { bounds: { outputs: { save: [{ id: 1 }] } } }).untaken).toEqual([]);
  });

  test('a conversation that waits for input is not stuck, and neither is a host whose events have run out', async () => {
    const on = { input: { actions: forwardTo('chat') } };
    const hostOn = (client) =>
      hostOf({ chat: agentOn(client).conversationMachine }, { open: { invoke: { id: 'chat', src: 'chat' }, on } });
    const report = exploreMachine(hostOn(), {
      events: () => [{ type: 'input', prompt: 'Hi' }],
      bounds: { times: { input: 2 } },
    });

    expect(report.exhaustive).toBe(true);
    await playAll(report, hostOn, ({ children }) =>
      children.chat.getSnapshot().context.messages.map(({ role }) => role),
    );
  });
});

describe('five workers side by side', { timeout: 120_000 }, () => {
  const workersOn = (keep, client) => {
    const { machine } = agentOn(client, { tools: [spyTool('search', { readOnly: true })], maxTurns: 4 });
    const names = ['a', 'b', 'c', 'd', 'e'];
    const region = (name) => ({
      initial: 'working',
      states: {
        working: ask(name, {
          target: 'over',
          actions: assign(({ context, event }) => ({ ended: keep(context.ended, event) })),
        }),
        over: END,
      },
    });
    const working = {
      type: 'parallel',
      states: Object.fromEntries(names.map((name) => [name, region(name)])),
      onDone: 'joined',
    };
    return hostOf(
      Object.fromEntries(names.map((name) => [name, machine])),
      { working, joined: END },
      { context: { ended: Object.fromEntries(names.map((name) => [name, null])) } },
    );
  };

  test('are explored in full, and each gets its own replies when a path is played', async () => {
    const keep = (ended, event) => ({ ...ended, [event.actorId]: isAnswer({ event }) });
    const report = exploreMachine(workersOn(keep));

    expect(report).toMatchObject({ exhaustive: true, states: 3 ** 5, untaken: [] });
    await playAll(
      report,
      (client) => workersOn(keep, client),
      ({ context }) => context,
    );
  });

  test('are sampled if the host keeps how each ended, unless `bounds.states` forbids that', () => {
    const host = workersOn((ended, { actorId, output }) => ({ ...ended, [actorId]: output.stopReason }));
    const joins = [];
    const invariants = { seen: (s) => !s.matches('joined') || !!joins.push(Object.values(s.context.ended)) };

    expect(exploreMachine(host, { invariants })).toMatchObject({ exhaustive: false, untaken: [] });
    expect(joins).toContainEqual(Array(5).fill('end_turn'));
    expect(joins.some((reasons) => !reasons.includes('end_turn'))).toBe(true);
    expect(() => exploreMachine(host, { bounds: { states: 500 } })).toThrow('more than 500 states');
  });
});

describe('path.play', () => {
  const { machine, options } = desk();
  const { paths, unplayable } = exploreMachine(machine, options);
  const approved = paths.find(({ name }) => name.includes('sends approve'));
  const playOn = (bug, more) =>
    approved.play({
      start: (client) => createActor(desk(bug, client).machine).start(),
      send: (actor, event) => actor.send(event),
      check: (actor, { value }) => actor.getSnapshot().matches(value),
      timeoutMs: 1,
      ...more,
    });

  test('rejects at the move that the app does not follow, and stops the app', async () => {
    const stop = vi.fn();

    await expect(playOn('limit in cents', { stop })).rejects.toThrow(/differ\. Step \d \(the model calls refund#1/);
    expect(stop).toHaveBeenCalledOnce();
  });

  test('rejects if the app never asks the model, or asks it unbidden, though `check` sees nothing', async () => {
    const eager = (client) => void agentOn(client).run('Hello');

    await expect(playOn(undefined, { send() {}, check() {} })).rejects.toThrow('the app has not asked');
    await expect(playOn(undefined, { start: eager, send() {}, check() {} })).rejects.toThrow(
      'on this path it does not',
    );
  });

  test('needs no real timer', async () => {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());

    await expect(playOn()).resolves.toBeUndefined();
  });

  test('refuses a wrong option, and a path with events and no `send`', async () => {
    await expect(playOn(undefined, { chek() {} })).rejects.toThrow('no option `chek`');
    await expect(playOn(undefined, { send: undefined })).rejects.toThrow('`send` must be a function');
  });

  test('leaves out the paths that need a timer or a failing actor, which the report lists', () => {
    const isOutOfReach = ({ name }) => /timer|mail fails/.test(name);

    expect(paths.filter(isOutOfReach)).toEqual([]);
    expect(unplayable.map(isOutOfReach)).toEqual([true, true]);
  });
});

test.each(['outcomes', 'steps'])('a failure has a recording that the inspector can read: %s', (agents) => {
  const { machine, options } = desk('limit in cents');
  const error = failureOf(() => exploreMachine(machine, { ...options, agents }));
  const { charts, tracks } = readTrace(JSON.stringify(error.recording));
  const actors = tracks[0].filter(({ type }) => type === 'actor');
  const events = tracks[0].flatMap(({ type, event }) => (type === 'event' ? event.type : []));

  expect(charts.map(({ id }) => id)).toEqual(['desk', 'exchange', 'llmCall', 'toolExecution']);
  expect(actors.slice(0, 4).map(({ name, parent }) => [name, parent])).toEqual([
    ['desk', undefined],
    ['exchange', 0],
    ['llmCall', 1],
    ['refund', 1],
  ]);
  expect(events).toEqual(
    expect.arrayContaining(['exchange_start', 'tool_call', 'approval_request', 'approval_resolved']),
  );
});

test("xstate/graph walks a host that holds an agent, once it is given the agent's done events", () => {
  const host = hostOf(
    { agent: agentOn().machine },
    { working: ask('agent', [{ guard: isAnswer, target: 'sent' }, 'failed']), sent: END, failed: END },
  );
  const events = ['end_turn', 'error'].map((stopReason) => ({
    type: 'xstate.done.actor.agent',
    output: { stopReason },
  }));

  expect(getShortestPaths(host, { events }).map(({ state }) => state.value)).toEqual(['working', 'sent', 'failed']);
});
