import { assign, enqueueActions, forwardTo, setup } from 'xstate';
import type { ExchangeKind } from '../src/history/input.ts';
import type { Message, Prompt } from '../src/history/message.ts';
import type { ExchangeResult } from '../src/ledger/result.ts';
import type { HostEvent } from './exchange/context.ts';
import type { ApprovalRequestEvent } from './exchange/step.ts';
import { exchangeMachine } from './exchange.ts';

/** What a host starts `agent.conversationMachine` with. */
export interface ConversationInput {
  messages?: Message[];
  /** JSON from which `agent.with({ context })` derives the host's value. */
  scope?: unknown;
}

interface QueuedInput {
  prompt: Prompt;
  kind?: ExchangeKind;
}

/** The context of the conversation chart. */
export interface ConversationContext {
  messages: Message[];
  scope?: unknown;
  /** Input that waits for its own Exchange. While one runs, the first of these is its input. */
  queue: QueuedInput[];
  /** How the last Exchange ended. */
  result: ExchangeResult | null;
}

/** What a host sends to a conversation. */
export type ConversationEvent = ({ type: 'input' } & QueuedInput) | Exclude<HostEvent, { type: 'suspend' }>;

/** Keeps a history, and runs one Exchange at a time. It starts idle, so starting it twice costs no request. */
export const conversationMachine = setup({
  types: {
    context: {} as ConversationContext,
    input: {} as ConversationInput | undefined,
    events: {} as ConversationEvent | ApprovalRequestEvent,
  },
  actors: { exchange: exchangeMachine },
  guards: { hasInput: ({ context }) => context.queue.length > 0 },
  actions: {
    enqueueInput: assign(({ context, event }) =>
      'prompt' in event
        ? { queue: [...context.queue, { prompt: event.prompt, kind: 'kind' in event ? event.kind : undefined }] }
        : {},
    ),
    keepResult: assign(({ context }, result: ExchangeResult) => ({
      result,
      // An Exchange that could not open has no history, and must not erase ours.
      messages: result.messages.length > 0 ? result.messages : context.messages,
      queue: context.queue.slice(1),
    })),
    tellExchange: forwardTo('exchange'),
    tellParent: enqueueActions(({ self, event, enqueue }) => {
      if (self._parent) enqueue.sendParent(event);
    }),
  },
}).createMachine({
  id: 'conversation',
  context: ({ input }) => ({ messages: input?.messages ?? [], scope: input?.scope, queue: [], result: null }),
  on: { input: { actions: 'enqueueInput' } },
  initial: 'idle',
  states: {
    idle: {
      always: { guard: 'hasInput', target: 'exchanging' },
      on: { steer: { actions: 'enqueueInput' } },
    },
    exchanging: {
      invoke: {
        id: 'exchange',
        src: 'exchange',
        input: ({ context: { queue, messages, scope } }) => ({ ...(queue[0] as QueuedInput), messages, scope }),
        onDone: { target: 'idle', actions: { type: 'keepResult', params: ({ event }) => event.output } },
      },
      on: {
        abort: { actions: 'tellExchange' },
        steer: { actions: 'tellExchange' },
        approve: { actions: 'tellExchange' },
        deny: { actions: 'tellExchange' },
        approval_request: { actions: 'tellParent' },
      },
    },
  },
});
