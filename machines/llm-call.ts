import { assign, sendParent, sendTo, setup } from 'xstate';
import type { Refused } from '../src/history/mend.ts';
import type { Block, ToolUse } from '../src/history/message.ts';
import type { KeptReply } from '../src/ledger/fact.ts';
import type { ErrorInfo, LlmCallPurpose, LlmCallRecord } from '../src/ledger/result.ts';
import { effect } from './effect.ts';

export interface LlmCallInput {
  llmCallId: string;
  model: string;
  purpose: LlmCallPurpose;
  /** How many messages of the history to send. */
  messageCount: number;
}

export interface Failure {
  /** `resend` needs no wait: the next request will differ, as after a lost thread or an expired token. */
  kind: 'transient' | 'stall' | 'resend' | 'overflow' | 'fatal';
  error: ErrorInfo;
  retryAfterMs?: number;
  refused?: Refused;
}

/** All that one attempt produced, whichever way it ended. */
export interface LlmCallReport extends Omit<KeptReply, 'kind' | 'content'> {
  call: LlmCallRecord;
  /** The finished blocks, and any unfinished text. */
  blocks: Block[];
  failure?: Failure;
  /** The clock and a random fraction, read by the effect so that the charts stay pure. */
  endedAt: number;
  jitter: number;
}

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
