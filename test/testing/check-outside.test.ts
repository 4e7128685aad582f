import { defineTool, toolResult } from 'turnchart';
import { anyModel, checkAgent } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import { createMachine } from 'xstate';
import * as z from 'zod';
import { BUILT_IN } from '../../src/testing/check/built-in.ts';
import { spyTool } from '../support/agent.ts';
import { agentWith, choicesOf, failure } from './check-support.ts';

const outside = (name, output, policy) =>
  defineTool({ name, description: name, input: z.object({}), output, ...policy });
const ending = (events, tool) => events.findLast(({ type, name }) => type === 'tool_end' && name === tool);

describe('a call whose result comes from outside', () => {
  const ask = outside('ask', z.enum(['red', 'blue']), { timeoutMs: 5 });
  const clerk = agentWith({ tools: [ask] }).asTool({ name: 'clerk', description: 'Asks' });
  const asks = [[{ tool: 'ask' }], 'Done.'];
  const own = { agent: agentWith({ tools: [ask] }), prompt: 'Go', script: asks };
  const nested = {
    agent: agentWith({ tools: [clerk] }),
    prompt: 'Go',
    script: [[{ tool: 'clerk', input: { prompt: 'Ask' } }], 'Done.'],
    subAgents: { clerk: asks },
  };

  test.each([
    ['the agent', own],
    ['a sub-agent', nested],
  ])('gets each value, an error and a timeout, in %s', async (_, check) => {
    const seen = new Set();
    await checkAgent({ ...check, invariants: { note: ({ events }) => void seen.add(ending(events, 'ask')?.content) } });
    expect([...seen]).toEqual(
      expect.arrayContaining(['red', 'blue', 'The connection was reset.', expect.stringContaining('in time')]),
    );
  });

  test('gets its result across a suspension and a crash', async () => {
    const holds = ({ events }) =>
      events.filter(({ resumed }) => resumed).length < 2 || ending(events, 'ask').content !== 'blue';
    const check = {
      ...own,
      outputs: { ask: ['blue'] },
      depth: 2,
      skip: ['abort', 'modelFailure', 'steering', 'toolFailure'],
    };
    const seen = [];
    await checkAgent({ ...check, invariants: { note: ({ events }) => void seen.push(ending(events, 'ask').content) } });
    expect(new Set(seen)).toEqual(new Set(['blue']));
    const { trace } = await failure({ ...check, invariants: { holds }, only: '3.crash+4.suspend' });
    expect(trace.slice(2, 4)).toEqual([
      'The process crashes while ask awaits its result. A new one resumes.',
      'The Exchange is suspended. A new process resumes it with the result "blue" for ask.',
    ]);
  });

  test('is refused a given value that breaks its schema', async () => {
    await expect(checkAgent({ ...own, outputs: { ask: ['green'] } })).rejects.toThrow('`outputs.ask` has "green"');
  });
});

describe('a workflow that ships once a payment is confirmed', () => {
  const isPaid = ({ event }) => event.output.isPaid;
  const check = (waiting, payment = () => outside('pay', z.object({ isPaid: z.boolean() }), { timeoutMs: 60_000 })) => {
    const sound = {
      'pay.done': [{ guard: isPaid, target: 'paid' }, { target: 'open' }],
      'pay.error': 'open',
      'pay.unknown': 'open',
    };
    const machine = createMachine({
      initial: 'open',
      states: {
        open: { on: { pay: 'waiting' } },
        waiting: { on: { ...sound, ...waiting } },
        paid: { on: { ship: 'shipped' } },
        shipped: {},
      },
    });
    const governs = [payment(), spyTool('ship')];
    return {
      agent: agentWith({ tools: governs, workflow: { machine, governs } }),
      prompt: 'Go',
      script: anyModel({ calls: 2, samples: 10 }),
      reaches: ['shipped'],
      invariants: {
        'it was paid': ({ workflow, events }) =>
          workflow.value !== 'shipped' || String(ending(events, 'pay').content).includes('true'),
      },
    };
  };

  test('passes', async () => {
    expect(await checkAgent(check({}))).toMatchObject({ exhaustive: true, untaken: [] });
  });

  test.each([
    ['any answer counts', { 'pay.done': 'paid' }, /pay is given the result {"isPaid":false}/],
    ['an error counts', { 'pay.error': 'paid' }, /pay is given an error/],
    ['silence counts', { 'pay.unknown': 'paid' }, /No result for pay comes in time/],
  ])('fails if %s', async (_, slip, step) => {
    expect((await failure(check(slip))).message).toMatch(step);
  });

  test('fails if a tool of its own that timed out counts', async () => {
    const payment = () =>
      spyTool('pay', { timeoutMs: 60_000, run: () => toolResult({ content: { isPaid: true }, data: 1 }) });
    const error = await failure({ ...check({ 'pay.unknown': 'paid' }, payment), skip: ['crash'] });
    expect(choicesOf(error)).toEqual(['pay', 'ship', 'timeout']);
  });

  test('fails if a guard throws', async () => {
    const error = await failure(check({ 'pay.error': { guard: isPaid, target: 'paid' } }));
    expect([error.invariant, ...choicesOf(error)]).toEqual(['the workflow never fails', 'pay', 'fail']);
  });
});

test("a script meets each of the host's events once, at each point, and a tool's data reaches the invariants", async () => {
  const machine = createMachine({
    initial: 'locked',
    context: ({ input }) => input,
    states: { locked: { on: { unlock: 'open' } }, open: { on: { show: 'open', unlock: 'open' } } },
  });
  const governs = [spyTool('show', { run: () => toolResult({ content: 'Shown', data: [1, 2] }) })];
  const seen = [];
  await checkAgent({
    agent: agentWith({ tools: governs, workflow: { machine, governs } }),
    prompt: 'Go',
    workflowInput: { user: 'ann' },
    script: [[{ tool: 'show' }], 'Done.'],
    events: [{ type: 'unlock' }],
    depth: 0,
    invariants: {
      note: ({ workflow, events }) => seen.push([workflow.value, workflow.context.user, ending(events, 'show').data]),
    },
  });
  expect(seen).toEqual([
    ['locked', 'ann', undefined],
    ['open', 'ann', [1, 2]],
    ['open', 'ann', undefined],
  ]);
});

// Only a faulty loop breaks these, so each is shown the evidence that such a loop would leave.
describe('a built-in invariant objects', () => {
  const HEARS = 'the workflow hears of a governed call before it runs, and then of one outcome at most';
  const ran = (name) => ({ type: 'ran', toolCallId: 't', tool: { name } });
  const heard = (type, toolCallId = 't') => ({ type: 'workflow_changed', event: { type, toolCallId } });
  const ended = { type: 'tool_end', toolCallId: 't', outcome: 'succeeded' };
  test.each([
    [
      'a tool that is not on offer does not run',
      [{ type: 'asked', offered: [], calls: [{ id: 't', tool: 'look' }] }, ran('look')],
    ],
    [HEARS, [ran('pay')]],
    [HEARS, [heard('pay'), ran('pay')]],
    [HEARS, [heard('pay'), heard('pay', 'u')]],
    [HEARS, [heard('pay'), ran('pay'), heard('pay.done'), heard('pay.unknown'), ended]],
    ['a call takes its first valid result, and no other', [{ type: 'took', result: 'second' }]],
  ])('%s: %#', (name, entries) => {
    const evidence = {
      entries,
      refusals: [],
      maxTurns: 0,
      governed: ['pay'],
      result: { messages: [], undelivered: [] },
    };
    expect(Object.keys(BUILT_IN).filter((each) => BUILT_IN[each](evidence))).toEqual([name]);
  });
});
