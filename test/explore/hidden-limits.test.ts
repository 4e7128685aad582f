import { defineTool } from 'turnchart';
import { exploreMachine } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import { and, assign, forwardTo } from 'xstate';
import * as z from 'zod';
import { agentOn, isAnswer } from './hosts/agents.ts';
import { ask, END, hostOf } from './hosts/build.ts';

const LIMIT = 4321;
const above = (limit) => (amount) => amount > limit;

/** Keeps what the agent says is due under another name, and pays it if the guard holds. */
function payer(guard, amount = z.int().min(1), keep = (due) => due) {
  const actions = assign({ due: ({ event }) => keep(event.output.output.amount) });
  return hostOf(
    { agent: agentOn(undefined, { output: z.object({ amount }) }).machine },
    {
      working: ask('agent', [{ guard: isAnswer, target: 'deciding', actions }, 'held']),
      deciding: { always: [{ guard, target: 'paid' }, 'held'] },
      paid: END,
      held: END,
    },
  );
}
const paysOnly = (isFine) => ({ invariants: { fine: (s) => !s.matches('paid') || isFine(s.context.due) } });

describe('a limit that the source of a guard does not show is found and played', () => {
  const [price, rate] = [z.number().positive(), z.number().min(0).max(1)];
  const [low, high, cents, share] = [300, 320, 49.99, 0.85];

  test.each([
    ['in a constant', ({ context }) => context.due <= LIMIT, undefined, (due) => due < LIMIT, LIMIT],
    ['in a closure', ({ context }) => !above(LIMIT)(context.due), undefined, (due) => due !== LIMIT, LIMIT],
    ['in cents', ({ context }) => context.due <= cents, price, (due) => due !== cents, cents],
    ['as a share', ({ context }) => context.due >= share, rate, (due) => due !== share, share],
    [
      "around a window, in XState's own `and`",
      and([({ context }) => context.due > low, ({ context }) => context.due < high]),
      undefined,
      () => false,
      low + 1,
    ],
  ])('%s', (_, guard, amount, isFine, found) => {
    expect(() => exploreMachine(payer(guard, amount), paysOnly(isFine))).toThrow(`{"amount":${found}}`);
  });

  test('in an invariant', () => {
    const isOdd = (due) => due > low && due < high;

    expect(() =>
      exploreMachine(
        payer(undefined),
        paysOnly((due) => !isOdd(due)),
      ),
    ).toThrow('Broken: fine');
  });

  test('in `needsApproval`', () => {
    const input = z.object({ amount: z.int().min(1) });
    const needsApproval = ({ amount }) => amount >= LIMIT;
    const pay = defineTool({ name: 'pay', description: 'Pay', input, needsApproval, run() {} });
    const asked = new Set();
    const on = { approve: { actions: forwardTo('agent') } };
    const host = hostOf(
      { agent: agentOn(undefined, { tools: [pay] }).machine },
      { working: ask('agent', 'over', { on }), over: END },
    );
    const events = (_, pending) =>
      pending.map(({ toolCallId, input }) => asked.add(input.amount) && { type: 'approve', toolCallId });
    exploreMachine(host, { events, bounds: { calls: 1, turns: 1 } });

    expect(Math.min(...asked)).toBe(LIMIT);
  });

  test('and a sound host then passes as exhaustive', () => {
    const report = exploreMachine(
      payer(({ context }) => context.due < LIMIT),
      paysOnly((due) => due < LIMIT),
    );

    expect(report).toMatchObject({ exhaustive: true, oneSidedGuards: [], untaken: [] });
  });
});

describe('a guard that gave one answer only is named, and the search is not exhaustive', () => {
  const WORD = 'ESCALATE';
  const talker = (onDone) =>
    hostOf({ agent: agentOn().machine }, { working: ask('agent', onDone), raised: END, over: END });
  const says = ({ event }) => event.output.text.includes(WORD);
  const doubts = { exhaustive: false, oneSidedGuards: ['host.working: xstate.done.actor.agent [guard] → raised'] };

  test('if it never held, until the value is given', () => {
    const host = talker([{ guard: says, target: 'raised' }, 'over']);

    expect(exploreMachine(host)).toMatchObject(doubts);
    expect(exploreMachine(host, { bounds: { outputs: { agent: [WORD, 'Hi'] } } }).exhaustive).toBe(true);
  });

  test('if it always held, and read what was made up', () => {
    expect(exploreMachine(talker({ guard: (args) => !says(args), target: 'raised' }))).toMatchObject(doubts);
    expect(exploreMachine(talker({ guard: ({ event }) => !!event.output, target: 'raised' })).exhaustive).toBe(true);
  });

  test.each([
    ['a text', z.string()],
    ['a list', z.array(z.null())],
  ])('if only a failed Exchange gave the other, and its limit is on the length of %s', (_, value) => {
    const guard = (args) => isAnswer(args) && args.event.output.output.value.length < LIMIT;
    const { machine } = agentOn(undefined, { output: z.object({ value }) });
    const states = { working: ask('agent', [{ guard, target: 'raised' }, 'over']), raised: END, over: END };

    expect(exploreMachine(hostOf({ agent: machine }, states))).toMatchObject(doubts);
  });

  test('if its limit is on a number that was worked out from the output', () => {
    const host = payer(
      ({ context }) => context.due === LIMIT * 100,
      undefined,
      (due) => due * 100,
    );

    expect(exploreMachine(host)).toMatchObject({ exhaustive: false, oneSidedGuards: [expect.stringMatching(/paid$/)] });
  });
});
