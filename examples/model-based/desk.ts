import type Anthropic from '@anthropic-ai/sdk';
import { type ApprovalRequestEvent, createAgent, defineTool } from 'turnchart';
import { assign, enqueueActions, sendTo, setup } from 'xstate';
import * as z from 'zod';

export type DeskEvent = { type: 'open' | 'withdraw' } | { type: 'approve' | 'deny'; toolCallId: string };

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order',
  input: z.object({ amount: z.int().min(1).max(500) }),
  needsApproval: ({ amount }) => amount > 250,
  run: ({ amount }) => `Refunded $${amount}.`,
});

/** One support ticket. The agent works on it, a clerk decides on large refunds, and what is not solved goes to a person. */
export function deskOn(client: Anthropic) {
  const output = z.object({ isSolved: z.boolean() });
  const agent = createAgent({ client, model: 'claude-sonnet-5-6', tools: [refund], output });
  return setup({
    types: { context: {} as { waiting: string[] }, events: {} as DeskEvent | ApprovalRequestEvent },
    actors: { agent: agent.machine },
    actions: {
      decide: enqueueActions(({ context, event, enqueue }) => {
        if (event.type !== 'approve' && event.type !== 'deny') return;
        enqueue.sendTo('agent', event);
        enqueue.assign({ waiting: context.waiting.filter((id) => id !== event.toolCallId) });
      }),
    },
  }).createMachine({
    id: 'desk',
    context: { waiting: [] },
    initial: 'new',
    states: {
      new: { on: { open: 'working' } },
      working: {
        invoke: {
          id: 'agent',
          src: 'agent',
          input: { prompt: 'My hat arrived torn.' },
          onDone: [
            { guard: ({ event }) => event.output.output?.isSolved === true, target: 'solved' },
            { guard: ({ event }) => event.output.stopReason === 'aborted', target: 'withdrawn' },
            { target: 'escalated' },
          ],
        },
        exit: assign({ waiting: [] }),
        on: {
          approval_request: {
            actions: assign({ waiting: ({ context, event }) => [...context.waiting, event.toolCallId] }),
          },
          approve: { actions: 'decide' },
          deny: { actions: 'decide' },
          withdraw: { actions: sendTo('agent', { type: 'abort' }) },
        },
      },
      solved: { type: 'final' },
      withdrawn: { type: 'final' },
      escalated: { type: 'final' },
    },
  });
}
