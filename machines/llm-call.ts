import { assign, sendParent, sendTo, setup } from 'xstate';
import type { ToolUse } from '../src/history/message.ts';
import type { LlmCallInput, LlmCallReport } from '../src/model/report.ts';
import { effect } from './effect.ts';

export type { Failure, LlmCallInput, LlmCallReport } from '../src/model/report.ts';

export type LlmCallEvent =
  | { type: 'cancel' }
  | { type: 'stream.opened' }
  | { type: 'stream.toolCall'; index: number; call: ToolUse }
  | { type: 'stream.completed' | 'stream.failed'; report: LlmCallReport };

/** One attempt at one generation. Token deltas go straight to listeners: they decide nothing. */
export const llmCallMachine = setup({
  types: {
    context: {} as LlmCallInput & { report: LlmCallReport | null },
    input: {} as LlmCallInput,
    events: {} as LlmCallEvent,
    output: {} as LlmCallReport,
  },
  actors: { streamReply: effect<LlmCallInput, { type: 'cancel' }>() },
  actions: {
    // The stream holds the text so far, so it is asked to stop and hand that back.
    cancelStream: sendTo('stream', { type: 'cancel' }),
    offerToolCall: sendParent(({ event }) => ({ ...event, type: 'llmCall.toolCall' })),
    keepReport: assign({ report: ({ event }) => ('report' in event ? event.report : null) }),
  },
}).createMachine({
  id: 'llmCall',
  context: ({ input }) => ({ ...input, report: null }),
  invoke: { id: 'stream', src: 'streamReply', input: ({ context }) => context },
  on: { cancel: { actions: 'cancelStream' } },
  initial: 'requesting',
  states: {
    requesting: {
      on: {
        'stream.opened': 'streaming',
        'stream.failed': { target: 'failed', actions: 'keepReport' },
      },
    },
    streaming: {
      on: {
        'stream.toolCall': { actions: 'offerToolCall' },
        'stream.completed': { target: 'completed', actions: 'keepReport' },
        'stream.failed': { target: 'failed', actions: 'keepReport' },
      },
    },
    completed: { type: 'final' },
    failed: { type: 'final' },
  },
  output: ({ context }) => context.report as LlmCallReport,
});
