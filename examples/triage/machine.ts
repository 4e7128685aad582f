import type { ApprovalRequestEvent, ExchangeResult } from 'turnchart';
import { assign, sendTo, setup } from 'xstate';
import type * as z from 'zod';
import { agent, Credit, type Verdict } from './agent.ts';

const CREDIT_LIMIT = 50;

export interface Ticket {
  customerId: string;
  text: string;
}

/** The host's process for a ticket. The agent is one step of it, and the routing and the credit limit stay in code. */
export const triage = setup({
  types: {
    input: {} as Ticket,
    context: {} as { ticket: Ticket; verdict?: z.infer<typeof Verdict> },
    events: {} as ApprovalRequestEvent,
  },
  actors: { agent: agent.machine },
  guards: {
    isSmallCredit: ({ event }) => event.name === 'credit' && Credit.parse(event.input).dollars <= CREDIT_LIMIT,
    hasNoVerdict: ({ context }) => context.verdict === undefined,
    isUrgent: ({ context }) => context.verdict?.urgent === true,
    needsTeam: ({ context }) => context.verdict?.team !== 'none',
  },
  actions: {
    approve: sendTo('agent', ({ event: { toolCallId } }) => ({ type: 'approve', toolCallId, by: 'policy' })),
    deny: sendTo('agent', ({ event: { toolCallId } }) => ({
      type: 'deny',
      toolCallId,
      reason: `Only billing can credit more than $${CREDIT_LIMIT}.`,
    })),
    keepVerdict: assign((_, { output }: ExchangeResult<z.infer<typeof Verdict>>) => ({ verdict: output })),
  },
}).createMachine({
  id: 'triage',
  context: ({ input }) => ({ ticket: input }),
  initial: 'reading',
  states: {
    reading: {
      invoke: {
        id: 'agent',
        src: 'agent',
        input: ({ context: { ticket } }) => ({ prompt: ticket.text, scope: { customerId: ticket.customerId } }),
        onDone: { target: 'routing', actions: { type: 'keepVerdict', params: ({ event }) => event.output } },
      },
      on: { approval_request: [{ guard: 'isSmallCredit', actions: 'approve' }, { actions: 'deny' }] },
      after: { 60000: 'leftToStaff' },
    },
    routing: {
      always: [
        { guard: 'hasNoVerdict', target: 'leftToStaff' },
        { guard: 'isUrgent', target: 'paged' },
        { guard: 'needsTeam', target: 'queued' },
        { target: 'answered' },
      ],
    },
    answered: { type: 'final' },
    queued: { type: 'final' },
    paged: { type: 'final' },
    leftToStaff: { type: 'final' },
  },
});
