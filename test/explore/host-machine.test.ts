import { createAgent } from 'turnchart';
import { exploreMachine, fakeApi, InvariantError } from 'turnchart/testing';
import { toSvg } from 'turnchart/visualize';
import { expect, test } from 'vitest';
import { assign, forwardTo, fromPromise, sendTo, setup } from 'xstate';
import { MODEL, spyTool } from '../support/agent.ts';
import { failureOf } from './hosts/failure.ts';

/** A support desk: the agent works on a ticket, a person decides on refunds, and the answer is then mailed. */
function deskWith({ forwardsDecisions = true, mailsAnything = false } = {}) {
  const api = fakeApi([]);
  const tools = [spyTool('lookup', { readOnly: true }), spyTool('refund', { needsApproval: true })];
  const agent = createAgent({ client: api.client, model: MODEL, tools, maxTurns: 2 });
  const mails = [];
  const decisions = { approve: { actions: forwardTo('agent') }, deny: { actions: forwardTo('agent') } };
  const desk = setup({
    actors: { agent: agent.machine, mail: fromPromise(async () => mails.push('mail')) },
    guards: { isAnswered: ({ event }) => mailsAnything || event.output.stopReason === 'end_turn' },
  }).createMachine({
    id: 'desk',
    context: { result: null, asked: 0 },
    initial: 'open',
    states: {
      open: { on: { assign: 'working' } },
      working: {
        invoke: {
          id: 'agent',
          src: 'agent',
          input: { prompt: 'Where is my order?' },
          onDone: [
            { guard: 'isAnswered', target: 'mailing', actions: assign({ result: ({ event }) => event.output }) },
            { target: 'escalated' },
          ],
        },
        on: {
          approval_request: { actions: assign({ asked: ({ context }) => context.asked + 1 }) },
          stop: { actions: sendTo('agent', { type: 'abort' }) },
          withdraw: 'closed',
          ...(forwardsDecisions && decisions),
        },
      },
      mailing: { invoke: { id: 'mail', src: 'mail', onDone: 'closed', onError: 'escalated' } },
      escalated: { type: 'final' },
      closed: { type: 'final' },
    },
  });
  return { desk, api, tools, mails };
}

const events = (snapshot, pending) => [
  ...['assign', 'stop', 'withdraw'].map((type) => ({ type })),
  ...pending.flatMap(({ toolCallId }) => ['approve', 'deny'].map((type) => ({ type, toolCallId }))),
  ...(snapshot.matches('mailing') ? [{ type: 'xstate.done.actor.mail' }] : []),
];
const invariants = {
  'only a finished answer is mailed': ({ context: { result } }) => !result || result.stopReason === 'end_turn',
};
const bounds = { calls: 1 };

test("a host's machine is explored with its Exchange, and nothing is sent or run", () => {
  const { desk, api, tools, mails } = deskWith();
  const { states, moves, paths, untaken } = exploreMachine(desk, { events, invariants, bounds, restores: true });

  expect(moves).toBeGreaterThan(states);
  expect(untaken).toEqual(['desk.mailing: xstate.error.actor.mail → escalated']);
  expect(new Set(paths.map(({ steps }) => steps.at(-1).snapshot.value))).toEqual(
    new Set(['open', 'mailing', 'escalated', 'closed']),
  );
  const approval = paths.flatMap(({ steps }) => steps).find(({ move }) => move.event?.type === 'approve');
  expect(approval.move.words).toBe('the host sends approve for refund#1');
  expect(approval.snapshot.context.asked).toBeGreaterThan(0);
  expect([api.requests, mails, ...tools.map(({ runs }) => runs)].flat()).toEqual([]);
});

test('what no path took is marked in the picture of the machine', async () => {
  const { desk } = deskWith();
  const { coverage } = exploreMachine(desk, { events, bounds });
  const marked = (svg) =>
    [...svg.matchAll(/class="(\w+)[^"]* is-untaken" data-\w+="(.*?)"/g)].map((each) => each.slice(1));
  const key = 'desk.mailing:xstate.error.actor.mail:0';

  expect(marked(await toSvg(desk, { coverage }))).toEqual([
    ['edge', key],
    ['row', key],
  ]);
  expect(marked(await toSvg('llmCall', { coverage: { llmCall: { states: [], transitions: [] } } }))).toContainEqual([
    'state',
    'llmCall.failed',
  ]);
  await expect(toSvg('conversation', { coverage })).rejects.toThrow(/nothing on the machine "conversation".*desk/);
});

test("a broken invariant of the host's comes with a shortest path", () => {
  const { desk } = deskWith({ mailsAnything: true });
  const error = failureOf(() => exploreMachine(desk, { events, invariants, bounds }));

  expect(error).toBeInstanceOf(InvariantError);
  expect(error.message).toBe(
    [
      'Broken: only a finished answer is mailed. The machine is in "mailing".',
      'Shortest path:',
      '  1. the host sends assign',
      '  2. the API rejects the request',
    ].join('\n'),
  );
});

test('a host that does not pass on decisions is shown the dead end', () => {
  const { desk } = deskWith({ forwardsDecisions: false });

  expect(failureOf(() => exploreMachine(desk, { events, bounds }))).toMatchObject({
    invariant: 'every Exchange can finish without being stopped',
    trace: ['the host sends assign', 'the model calls refund#1'],
  });
});

test("a guard that throws on an Exchange's result is reported with its cause", () => {
  const { desk } = deskWith();
  const careless = desk.provide({ guards: { isAnswered: ({ event }) => event.output.error.code === '' } });
  const error = failureOf(() => exploreMachine(careless, { events, bounds }));

  expect(error.invariant).toBe('no chart throws or spins');
  expect(error.cause.message).toMatch(/isAnswered.*reading 'code'/s);
});

test('two Exchanges that run side by side are explored in every order', () => {
  const { machine } = createAgent({ client: fakeApi([]).client, model: MODEL });
  const branch = (name) => ({
    initial: 'asking',
    states: {
      asking: { invoke: { systemId: name, src: 'agent', input: { prompt: name }, onDone: 'done' } },
      done: { type: 'final', entry: assign({ order: ({ context }) => context.order + name }) },
    },
  });
  const pair = setup({ actors: { agent: machine } }).createMachine({
    type: 'parallel',
    context: { order: '' },
    states: { a: branch('a'), b: branch('b') },
  });
  const orders = new Set();
  exploreMachine(pair, {
    bounds: { exchanges: 2 },
    invariants: { seen: ({ context }) => !!orders.add(context.order) },
  });

  expect([...orders].sort()).toEqual(['', 'a', 'ab', 'b', 'ba']);
});

test('an Exchange that an assign spawns gets what is sent to it in the same step', () => {
  const { machine } = createAgent({ client: fakeApi([]).client, model: MODEL });
  const host = setup({ actors: { agent: machine } }).createMachine({
    context: {},
    tags: 'idle',
    entry: [
      assign({ agent: ({ spawn }) => spawn('agent', { id: 'agent', input: { prompt: 'Hi' } }) }),
      sendTo('agent', { type: 'steer', prompt: 'Briefly' }),
    ],
    on: { 'xstate.done.actor.agent': { actions: assign({ result: ({ event }) => event.output }) } },
  });
  const { paths } = exploreMachine(host, { bounds: { replies: [], failures: [] } });
  const { messages } = paths[0].steps.at(-1).snapshot.context.result;

  expect(messages.map(({ content }) => content).slice(0, 2)).toEqual(['Hi', 'Briefly']);
});

test('a context that grows without end is refused with the mend, and `times` is that mend', () => {
  const { machine } = createAgent({ client: fakeApi([]).client, model: MODEL });
  const options = { input: { prompt: 'Hi' }, events: () => [{ type: 'steer', prompt: 'More' }] };

  expect(() => exploreMachine(machine, { ...options, bounds: { states: 200 } })).toThrow(/200 states.*bounds\.times/);
  expect(exploreMachine(machine, { ...options, bounds: { states: 200, times: { steer: 1 } } }).states).toBeLessThan(
    200,
  );
});

test('a counter that runs away is refused early, with the event that drives it', () => {
  const counter = setup({}).createMachine({
    context: { ticks: 0 },
    on: { tick: { actions: assign({ ticks: ({ context }) => context.ticks + 1 }) } },
  });

  expect(() => exploreMachine(counter, { events: () => [{ type: 'tick' }] })).toThrow(
    /200 moves away.*"tick" came 201/,
  );
});

test('a search that reaches no Exchange says so, and does not pass', () => {
  expect(() => exploreMachine(deskWith().desk)).toThrow(/no Exchange.*`events`/);
});

test('a wrong argument is named', () => {
  const { desk } = deskWith();

  expect(() => exploreMachine({})).toThrow('takes an XState machine');
  expect(() => exploreMachine(desk, { bounds: { turn: 1 } })).toThrow(/turn/);
  expect(() => exploreMachine(desk, { bounds: { failures: ['flood'] } })).toThrow(/failures.*overloaded/);
  expect(() => exploreMachine(desk, { events: () => ['assign'] })).toThrow(/`events` must return/);
  expect(() => exploreMachine(desk, { events, invariants: { sound: true } })).toThrow(/sound.*function/);
});
