import { exploreMachine, InvariantError } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import { createActor } from 'xstate';
import { chat } from './hosts/chat.ts';
import { desk } from './hosts/desk.ts';
import { evaluator } from './hosts/evaluator.ts';
import { orchestrator } from './hosts/orchestrator.ts';

const STUCK = 'the machine never gets stuck';
const ENDLESS = 'every repeat is bounded';

const ROUND = ['writer: the model answers', 'judge: the model answers {"score":0,"advice":"some advice"}'];
const PLAN = 'planner: the model answers {"tasks":["some tasks 1","some tasks 2"]}';
const LARGE = 'with {"order":"ORD-1111","amount":99}';
const [ASSIGN, SAY] = ['the host sends assign', 'the host sends say'];
const REJECTED = 'the API rejects the request';

/** By host and by bug: the invariant that catches it, and its shortest trace. */
const BUGS = new Map([
  [
    evaluator,
    {
      'last draft published': ['only a draft that passed is published', ...ROUND, ...ROUND, ...ROUND],
      'rounds not counted': [ENDLESS, ...ROUND, ...ROUND],
      'no limit': [ENDLESS, ...ROUND],
      'failure not handled': [STUCK, `writer: ${REJECTED}`],
      'failed verdict read': ['no chart throws or spins', ROUND[0], `judge: ${REJECTED}`],
      'impossible mark': ['some path reaches published'],
    },
  ],
  [
    orchestrator,
    {
      'empty plan': [STUCK, 'planner: the model answers {"tasks":[]}'],
      'failed worker not counted': [STUCK, PLAN, 'worker0: the model answers', `worker1: ${REJECTED}`],
      'findings in order of arrival': ['a finding is filed under its task', PLAN, 'worker1: the model answers'],
      'cut finding used': ['a finding is whole', PLAN, 'worker0: max_tokens cuts the reply'],
    },
  ],
  [
    desk,
    {
      'limit in cents': ['no large refund goes out unseen', ASSIGN, `the model calls refund#1 ${LARGE}`],
      'silence approves': [
        'no large refund goes out unseen',
        ASSIGN,
        `the model calls refund#1 ${LARGE}`,
        'the timer of 86400000 ms fires',
      ],
      'one request at a time': [
        'every Exchange can finish without being stopped',
        ASSIGN,
        `the model calls refund#1 ${LARGE} and refund#2 ${LARGE.replace('99', '100')}`,
        'the host sends approve',
      ],
      bounce: [
        'every loop has a way out',
        ASSIGN,
        'the model answers',
        'mail fails',
        'the host sends edit',
        'the host sends cancel',
      ],
    },
  ],
  [
    chat,
    {
      'history dropped': ['the history is never lost', SAY, REJECTED],
      'steering lost': ['nothing that was typed vanishes', SAY, SAY, REJECTED],
      'stop leaves the state': [STUCK, SAY, 'the host sends stop'],
    },
  ],
]);

const seenIn = ({ value, context: { messages, ...context } }) => ({
  value,
  context,
  roles: messages?.map(({ role }) => role),
});

for (const [host, bugs] of BUGS) {
  describe(`with default bounds, the ${host.name}`, () => {
    for (const [bug, [invariant, ...trace]] of Object.entries(bugs)) {
      test(`is caught with a shortest trace: ${bug}`, () => {
        const { machine, options } = host(bug);

        expect(() => exploreMachine(machine, options)).toThrow(
          expect.objectContaining({ constructor: InvariantError, invariant, trace }),
        );
      });
    }

    test('passes without a bug, and its live actor follows every path', async () => {
      const { machine, options } = host();
      const { exhaustive, untaken, paths } = exploreMachine(machine, options);

      expect({ exhaustive, untaken }).toEqual({ exhaustive: true, untaken: [] });
      expect(paths.length).toBeGreaterThan(5);
      for (const path of paths) {
        await path.play({
          start: (client) => createActor(host(undefined, client).machine).start(),
          send: (actor, event) => actor.send(event),
          check: (actor, snapshot) => expect(seenIn(actor.getSnapshot())).toEqual(seenIn(snapshot)),
          stop: (actor) => actor.stop(),
        });
      }
    });
  });
}
