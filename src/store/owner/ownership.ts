import { and, not, setup } from 'xstate';
import type { ConversationStatus } from '../store.ts';

/** What a process wants with an Exchange that it did not start: `follow`, `resume`, `takeOver: true` or `stop`. */
export type Intent = 'follow' | 'resume' | 'takeOver' | 'stop';

/** What a process has learned of the Exchange from the log, and of its lease from the store. */
export interface Observation {
  type: 'seen';
  status: ConversationStatus;
  isLeased: boolean;
}

export type OwnershipEvent = Observation | { type: 'claimWon' | 'claimRefused' | 'waitedOneLease' };

/**
 * How a process comes to own an Exchange, or follows the one that does. An observation is stale as soon as it is made, so
 * it only says when a claim is worth trying. The store decides: a claim is an append, which needs the log's length
 * and, except for `takeOver`, a lease that has lapsed.
 */
export const ownershipMachine = setup({
  types: { context: {} as { intent: Intent }, input: {} as Intent, events: {} as OwnershipEvent },
  guards: {
    hasEnded: ({ event }) => event.type === 'seen' && event.status === 'idle',
    isSuspended: ({ event }) => event.type === 'seen' && event.status === 'suspended',
    isLeased: ({ event }) => event.type === 'seen' && event.isLeased,
    mayRun: ({ context }) => context.intent !== 'follow',
    mayDepose: ({ context }) => context.intent === 'takeOver',
  },
}).createMachine({
  id: 'ownership',
  context: ({ input }) => ({ intent: input }),
  initial: 'watching',
  states: {
    watching: {
      description: 'Reads the log, and writes only to the inbox.',
      on: {
        seen: [
          { guard: 'hasEnded', target: 'over' },
          { guard: 'mayDepose', target: 'claiming' },
          { guard: and(['mayRun', not('isLeased')]), target: 'claiming' },
          { guard: 'isSuspended', target: 'over' },
          { guard: 'isLeased', target: '.following' },
          { target: '.ownerless' },
        ],
      },
      initial: 'following',
      states: {
        following: { description: 'Another process holds the lease.' },
        ownerless: {
          description: 'The lease has lapsed, and this process may not take it.',
          on: { waitedOneLease: '#ownership.ownerLost' },
        },
      },
    },
    claiming: {
      description: 'Appends the record that makes this process the owner.',
      on: { claimWon: 'owner', claimRefused: 'watching' },
    },
    owner: { description: 'Runs the Exchange, for as long as its appends go in.', type: 'final' },
    over: { description: 'The Exchange has ended or is suspended, and the log has its result.', type: 'final' },
    ownerLost: { description: 'No process took the Exchange over.', type: 'final' },
  },
});
