import { assign, enqueueActions, forwardTo, setup } from 'xstate';
import type { ExchangeKind } from '../src/history/input.ts';
import type { Message, Prompt } from '../src/history/message.ts';
import type { ExchangeResult } from '../src/ledger/result.ts';
import type { WorkflowState } from '../src/ledger/workflow.ts';
import { parentOf } from '../src/xstate-internals.ts';
import { noEffect } from './effect.ts';
import type { Carried, ExchangeContext, HostEvent } from './exchange/context.ts';
import { exchangeMachine } from './exchange.ts';
import { OURS } from './identity.ts';
import type { ParentEvent } from './outbox.ts';

/** What a host starts `agent.conversationMachine` with. */
export interface ConversationInput {
  messages?: Message[];
  /** With `messages`, where their workflow stands. */
  workflow?: WorkflowState;
  /** The input of the workflow's machine, if it begins here. */
  workflowInput?: unknown;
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
  /** Where the agent's workflow stands, if it has one. */
  workflow?: WorkflowState;
  workflowInput?: unknown;
  scope?: unknown;
  /** Input that waits for its own Exchange. While one runs, the first of these is its input. */
  queue: QueuedInput[];
  /** How the last Exchange ended. */
  result: ExchangeResult | null;
  carried?: Carried;
}

/** What a host sends to a conversation. */
export type ConversationEvent = ({ type: 'input' } & QueuedInput) | Exclude<HostEvent, { type: 'suspend' }>;

type ChartEvent = ConversationEvent | ParentEvent;

/** Keeps a history, and runs one Exchange at a time. It starts idle, so starting it twice costs no request. */
export const conversationMachine = setup({
  types: {
    context: {} as ConversationContext,
    input: {} as ConversationInput | undefined,
    events: {} as ChartEvent,
    tags: {} as 'busy',
  },
  actors: { exchange: exchangeMachine },
  guards: { hasInput: ({ context }) => context.queue.length > 0 },
  actions: {
    enqueueInput: assign(({ context, event }) =>
      'prompt' in event
        ? { queue: [...context.queue, { prompt: event.prompt, kind: 'kind' in event ? event.kind : undefined }] }
        : {},
    ),
    keepResult: assign(({ context, self }, result: ExchangeResult) => {
      const ended: ExchangeContext | undefined = self.getSnapshot()?.children?.exchange?.getSnapshot().context;
      const carried = ended && {
        callIds: ended.ledger.callIds,
        container: ended.ledger.container,
        refusesSystem: ended.ledger.refusesSystem,
      };
      const queue = context.queue.slice(1);
      const workflow = result.workflow && { workflow: result.workflow };
      // An Exchange that could not open has no history, and must not erase ours.
      return result.messages.length > 0
        ? { result, queue, messages: result.messages, carried, ...workflow }
        : { result, queue };
    }),
    keepWorkflow: assign(({ event }) => (event.type === 'workflow_changed' ? { workflow: event.workflow } : {})),
    // These two need the agent's workflow, so the agent provides them.
    beginWorkflow: noEffect,
    advanceWorkflow: noEffect,
    tellExchange: forwardTo('exchange'),
    tellParent: enqueueActions<
      ConversationContext,
      ChartEvent,
      undefined,
      ChartEvent,
      never,
      never,
      never,
      never,
      never
    >(({ self, event, enqueue }) => {
      if (parentOf(self)) enqueue.sendParent(event);
    }),
  },
}).createMachine({
  id: 'conversation',
  meta: OURS,
  description: 'Keeps a history, and runs one Exchange at a time.',
  context: ({ input }) => ({ ...input, messages: input?.messages ?? [], scope: input?.scope, queue: [], result: null }),
  entry: 'beginWorkflow',
  on: { input: { actions: 'enqueueInput' } },
  initial: 'idle',
  states: {
    idle: {
      description: 'Waits for input.',
      always: { guard: 'hasInput', target: 'exchanging' },
      on: {
        steer: { actions: 'enqueueInput' },
        workflow: { actions: 'advanceWorkflow' },
        workflow_changed: { actions: 'tellParent' },
      },
    },
    exchanging: {
      description: 'An Exchange runs, and further input queues.',
      tags: 'busy',
      invoke: {
        id: 'exchange',
        src: 'exchange',
        input: ({ context: { queue, messages, workflow, workflowInput, scope, carried } }) => ({
          ...(queue[0] as QueuedInput),
          messages,
          workflow,
          workflowInput,
          scope,
          carried,
        }),
        onDone: { target: 'idle', actions: { type: 'keepResult', params: ({ event }) => event.output } },
      },
      on: {
        abort: { actions: 'tellExchange' },
        steer: { actions: 'tellExchange' },
        approve: { actions: 'tellExchange' },
        deny: { actions: 'tellExchange' },
        provideResult: { actions: 'tellExchange' },
        workflow: { actions: 'tellExchange' },
        approval_request: { actions: 'tellParent' },
        result_request: { actions: 'tellParent' },
        workflow_changed: { actions: ['keepWorkflow', 'tellParent'] },
      },
    },
  },
});
