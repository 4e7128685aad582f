import { defineTool } from 'turnchart';
import { assign, enqueueActions, fromPromise, sendTo, setup } from 'xstate';
import * as z from 'zod';
import { agentOn, isAnswer } from './agents.ts';

const SMALL = 50;

/** Small refunds are approved by rule, and a clerk decides on the others. What is left for a day is denied. */
export function desk(bug, client) {
  const input = z.object({ order: z.string().regex(/^ORD-\d{4}$/), amount: z.int().min(1).max(500) });
  const refund = defineTool({ name: 'refund', description: 'Refund', input, needsApproval: true, run: () => 'Paid.' });
  const agent = agentOn(client, { tools: [refund] });
  const decide = (enqueue, { toolCallId, amount }, type, by) => {
    enqueue.sendTo('agent', { type, toolCallId });
    enqueue.assign(({ context }) => ({
      queue: context.queue.filter((each) => each.toolCallId !== toolCallId),
      unchecked: Math.max(context.unchecked, type === 'approve' && by !== 'clerk' ? amount : 0),
    }));
  };
  const machine = setup({
    actors: { agent: agent.machine, mail: fromPromise(async () => {}) },
    guards: { isAnswer },
    actions: {
      file: enqueueActions(({ context, event: { toolCallId, input }, enqueue }) => {
        const request = { toolCallId, amount: input.amount };
        const isSmall = bug === 'limit in cents' ? input.amount <= SMALL * 100 : input.amount <= SMALL;
        if (isSmall) decide(enqueue, request, 'approve', 'rule');
        else enqueue.assign({ queue: bug === 'one request at a time' ? [request] : [...context.queue, request] });
      }),
      decide: enqueueActions(({ context, event, enqueue }) => decide(enqueue, context.queue[0], event.type, 'clerk')),
      expire: enqueueActions(({ context, enqueue }) => {
        for (const request of context.queue) decide(enqueue, request, bug === 'silence approves' ? 'approve' : 'deny');
      }),
    },
  }).createMachine({
    id: 'desk',
    context: { queue: [], unchecked: 0 },
    initial: 'open',
    states: {
      open: { tags: 'idle', on: { assign: 'working' } },
      working: {
        invoke: {
          id: 'agent',
          src: 'agent',
          input: { prompt: 'I want my money back.' },
          onDone: [{ guard: 'isAnswer', target: 'mailing' }, { target: 'escalated' }],
        },
        exit: assign({ queue: [] }),
        on: { approval_request: { actions: 'file' }, withdraw: { actions: sendTo('agent', { type: 'abort' }) } },
        initial: 'unattended',
        states: {
          unattended: { always: { guard: ({ context }) => context.queue.length > 0, target: 'reviewing' } },
          reviewing: {
            always: { guard: ({ context }) => context.queue.length === 0, target: 'unattended' },
            after: { 86400000: { actions: 'expire' } },
            on: { approve: { actions: 'decide' }, deny: { actions: 'decide' } },
          },
        },
      },
      mailing: {
        invoke: { id: 'mail', src: 'mail', onDone: 'closed', onError: bug === 'bounce' ? 'bounced' : 'escalated' },
      },
      ...(bug === 'bounce' && {
        bounced: { on: { edit: 'readdressing' } },
        readdressing: { on: { cancel: 'bounced' } },
      }),
      escalated: { type: 'final' },
      closed: { type: 'final' },
    },
  });
  const events = (s) =>
    ['assign', 'approve', 'deny', 'withdraw', 'edit', 'cancel']
      .map((type) => ({ type }))
      .filter((event) => s.can(event));
  const invariants = { 'no large refund goes out unseen': ({ context }) => context.unchecked <= SMALL };
  return { machine, options: { events, invariants } };
}
