import { sendParent, setup } from 'xstate';
import type { ToolUse } from '../src/history/message.ts';
import type { Decision, ErrorInfo, ProvidedResult } from '../src/ledger/result.ts';
import { answeredByLoop, type Settlement } from '../src/ledger/tool-outcome.ts';
import { noEffect } from './effect.ts';
import { OURS } from './identity.ts';

/** The input that an approver is shown, and its earlier forms where they differ from the next. */
export interface Proposal {
  input: unknown;
  /** As the model wrote it. */
  rawInput?: unknown;
  /** As `beforeToolCall` rewrote it. */
  rewritten?: unknown;
}

export interface ToolExecutionInput {
  /** The position of the call in its turn. */
  index: number;
  call: ToolUse;
  /** Why the input that the model wrote could not be read. */
  badInput?: string;
  /** What the approver was shown, if the call asked before a restart. */
  proposal?: Proposal;
  /** The call was waiting for its result from outside before a restart. */
  isAwaited?: boolean;
  /** The call was running before a restart, so it may have taken effect whatever happens now. */
  hasStartedBefore: boolean;
}

/** The call's result. It has none if it was stopped first, and the Exchange then answers it from what it knows. */
export type ToolExecutionOutput = Settlement | 'parked' | null;

export type ToolExecutionEvent =
  | { type: 'start' | 'recheck' | 'interrupt' | 'suspend' | 'xstate.done.actor.subAgent' }
  | { type: 'decide'; decision: Decision }
  | { type: 'refuse'; reason: string }
  | { type: 'wait'; deadline?: number }
  | { type: 'provide'; result: ProvidedResult & { at?: number } }
  | { type: 'invalid'; problem: string }
  | { type: 'gated'; proposal: Proposal }
  | { type: 'settled'; output: Settlement }
  | { type: 'threw'; output: Settlement; error: ErrorInfo }
  | { type: 'stopped'; output: ToolExecutionOutput };

const isSettledAs =
  (outcome: Settlement['outcome']) =>
  ({ event }: { event: ToolExecutionEvent }): boolean =>
    event.type === 'settled' && event.output.outcome === outcome;

const BEFORE_RUNNING = {
  interrupt: { target: 'interrupted', actions: 'stopTool' },
  suspend: { target: 'interrupted', actions: 'stopTool' },
} as const;

const REFUSED = { refuse: { target: 'denied', actions: 'stopTool' } } as const;

const CHECKING = {
  ...BEFORE_RUNNING,
  ...REFUSED,
  start: 'running',
  wait: 'awaitingResult',
  settled: [{ guard: 'isDenied', target: 'denied' }, { target: 'failed' }],
  threw: { target: 'failed', actions: 'raiseFault' },
} as const;

const RETURNING = {
  settled: [{ guard: 'isSuccess', target: 'succeeded' }, { target: 'failed' }],
  threw: { target: 'failed', actions: 'raiseFault' },
} as const;

const ENDING = {
  type: 'final',
  output: ({ context, event }: { context: ToolExecutionInput; event: ToolExecutionEvent }): ToolExecutionOutput => {
    if (event.type === 'decide') return answeredByLoop(context.call, 'denied', event.decision.reason);
    if (event.type === 'refuse') return answeredByLoop(context.call, 'denied', event.reason);
    return 'output' in event ? event.output : null;
  },
} as const;

/** One tool call and its one result. It runs only when the Exchange says `start`. */
export const toolExecutionMachine = setup({
  types: {
    context: {} as ToolExecutionInput,
    input: {} as ToolExecutionInput,
    events: {} as ToolExecutionEvent,
    output: {} as ToolExecutionOutput,
  },
  guards: {
    isApproved: ({ event }) => event.type === 'decide' && event.decision.approved,
    isDenied: isSettledAs('denied'),
    isSuccess: isSettledAs('succeeded'),
  },
  actions: {
    checkCall: noEffect,
    keepDecision: noEffect,
    recheckCall: noEffect,
    runTool: noEffect,
    awaitResult: noEffect,
    judgeResult: noEffect,
    tellSubAgent: noEffect,
    endWithSubAgent: noEffect,
    stopTool: noEffect,
    askExchange: noEffect,
    refuseResult: sendParent(({ context, event }) => ({
      ...event,
      type: 'result.judged',
      toolCallId: context.call.id,
      verdict: 'invalid',
    })),
    raiseFault: sendParent(({ event }) => ({ type: 'fault', error: 'error' in event ? event.error : undefined })),
  },
}).createMachine({
  id: 'toolExecution',
  meta: OURS,
  description: 'One tool call, and its one result.',
  context: ({ input }) => input,
  // After a restart, a result can come before the call, or the sub-agent that it runs, is waiting again.
  on: { provide: { actions: 'judgeResult' } },
  initial: 'validating',
  states: {
    validating: {
      description: 'The schema and the policy judge the input. A call that passes waits for the Exchange to start it.',
      entry: 'checkCall',
      on: { ...CHECKING, gated: { target: 'awaitingApproval', actions: 'askExchange' } },
    },
    awaitingApproval: {
      description: 'The call waits for a decision, and holds no place.',
      on: {
        ...BEFORE_RUNNING,
        ...REFUSED,
        decide: [{ guard: 'isApproved', target: 'queued', actions: 'keepDecision' }, { target: 'denied' }],
      },
    },
    queued: {
      description: 'The call was approved, and waits for a place.',
      on: { ...BEFORE_RUNNING, recheck: 'rechecking' },
    },
    rechecking: {
      description: 'The policy is asked again, and input that the approver changed is validated.',
      entry: 'recheckCall',
      on: CHECKING,
    },
    running: {
      description: 'The tool runs, and then afterToolCall.',
      entry: 'runTool',
      on: {
        ...RETURNING,
        decide: { actions: 'tellSubAgent' },
        suspend: { actions: 'tellSubAgent' },
        'xstate.done.actor.subAgent': { actions: 'endWithSubAgent' },
        // `stopped` follows at once, whatever the tool does. Waiting for it lets a sub-agent end before its parent.
        interrupt: { actions: 'stopTool' },
        stopped: 'interrupted',
      },
    },
    awaitingResult: {
      description: 'The call waits for a valid result from outside, and holds no place.',
      entry: 'awaitResult',
      on: { ...BEFORE_RUNNING, ...RETURNING, invalid: { actions: 'refuseResult' } },
    },
    succeeded: { ...ENDING, description: 'The tool returned a result, or one was provided.' },
    failed: { ...ENDING, description: 'The input was invalid, or the tool threw or timed out.' },
    denied: {
      ...ENDING,
      description: 'The tool was not on offer, or the workflow, the policy or the approver said no.',
    },
    interrupted: { ...ENDING, description: 'The Exchange stopped the call.' },
  },
  output: ({ event }) => event.output as ToolExecutionOutput,
});
