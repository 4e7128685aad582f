import { sendParent, setup } from 'xstate';
import type { LlmCallInput, LlmCallReport } from '../src/api/report.ts';
import type { ToolUse } from '../src/history/message.ts';
import { classifyReply, type Reply } from '../src/history/reply.ts';
import { noEffect } from './effect.ts';
import { OURS } from './identity.ts';

export type LlmCallEvent =
  | { type: 'cancel' | 'stream.opened' }
  | { type: 'stream.toolCall'; index: number; call: ToolUse }
  | { type: 'stream.completed' | 'stream.failed'; report: LlmCallReport };

/** What one attempt produced and, if the reply is whole, what it means to the loop. */
export interface LlmCallOutput {
  report: LlmCallReport;
  reply?: Reply;
}

/** One attempt at one generation. Token deltas go straight to listeners: they decide nothing. */
export const llmCallMachine = setup({
  types: {
    context: {} as LlmCallInput,
    input: {} as LlmCallInput,
    events: {} as LlmCallEvent,
    output: {} as LlmCallOutput,
  },
  actions: {
    sendRequest: noEffect,
    // The stream holds the text so far, so it is asked to stop and hand that back.
    cancelRequest: noEffect,
    offerToolCall: sendParent(({ event }) => ({ ...event, type: 'llmCall.toolCall' })),
  },
}).createMachine({
  id: 'llmCall',
  meta: OURS,
  description: 'One attempt at one generation.',
  context: ({ input }) => input,
  on: { cancel: { actions: 'cancelRequest' } },
  initial: 'requesting',
  states: {
    requesting: {
      description: 'The request is sent, and no answer has come.',
      entry: 'sendRequest',
      on: { 'stream.opened': 'streaming', 'stream.failed': 'failed' },
    },
    streaming: {
      description: 'The reply is arriving.',
      on: {
        'stream.toolCall': { actions: 'offerToolCall' },
        'stream.completed': 'completed',
        'stream.failed': 'failed',
      },
    },
    completed: {
      description: 'The reply is whole.',
      type: 'final',
      output: ({ event }): LlmCallOutput => {
        const { report } = event as { report: LlmCallReport };
        return { report, reply: classifyReply(report.call.stopReason, report.blocks) };
      },
    },
    failed: {
      description: 'The request failed, or was cancelled.',
      type: 'final',
      output: ({ event }): LlmCallOutput => ({ report: (event as { report: LlmCallReport }).report }),
    },
  },
  output: ({ event }) => event.output as LlmCallOutput,
});
