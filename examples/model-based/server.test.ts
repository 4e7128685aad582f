import { exploreMachine, fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { deskOn } from './desk.ts';
import { serve } from './server.ts';

// The search sends nothing, so any client will do.
const { paths, untaken } = exploreMachine(deskOn(fakeApi([]).client), {
  events: (_, pending) => [
    { type: 'open' },
    { type: 'withdraw' },
    ...pending.flatMap(({ toolCallId }) => [
      { type: 'approve', toolCallId },
      { type: 'deny', toolCallId },
    ]),
  ],
  invariants: {
    'a closed ticket asks nobody for a decision': (s) => s.status === 'active' || s.context.waiting.length === 0,
  },
  reaches: ['solved', 'withdrawn', 'escalated'],
});

test('the paths take every transition of the desk', () => {
  expect(untaken).toEqual([]);
});

for (const path of paths) {
  test(`the server follows the desk when ${path.name}`, () =>
    path.play({
      start: serve,
      async send({ url }, { type, toolCallId = '' }) {
        const response = await fetch(`${url}/${type}/${toolCallId}`, { method: 'POST' });
        expect(await response.json()).toHaveProperty('status');
      },
      async check({ url }, { value, context }) {
        const response = await fetch(url);
        expect(await response.json()).toEqual({ status: value, waiting: context.waiting });
      },
      stop: (server) => server.close(),
    }));
}
