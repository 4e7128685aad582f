import { assign, forwardTo, sendParent, setup } from 'xstate';
import type { ToolUse } from '../src/history/message.ts';
import type { Decision, ErrorInfo } from '../src/ledger/result.ts';
import { answeredByLoop, type Settlement } from '../src/ledger/tool-outcome.ts';
import { effect } from './effect.ts';

/** The input that an approver is shown, and the one that it was parsed from if they differ. */
export interface Proposal {
  input: unknown;
  rawInput?: unknown;
}

export interface ToolExecutionInput {
  /** The position of the call in its turn. */
  index: number;
  call: ToolUse;
  /** Why the input that the model wrote could not be read. */
  badInput?: string;
  /** Set once approval is needed. A call that was asked about before a restart begins with it. */
  proposal?: Proposal;
}

export interface ToolExecutionOutput {
  index: number;
  toolCallId: string;
  /** Absent when the call was stopped in mid-run, or before `start`. The Exchange knows whether it had started, and answers it. */
  settlement?: Settlement;
  /** A hook or predicate threw. */
  fault?: ErrorInfo;
}

type Decide = { type: 'decide'; decision: Decision };

export type ToolExecutionEvent =
  | { type: 'start' | 'interrupt' | 'suspend' }
  | Decide
  | { type: 'checked'; proposal?: Proposal }
  | { type: 'settled'; settlement: Settlement; fault?: ErrorInfo }
  | { type: 'stopped'; settlement?: Settlement; fault?: undefined };

/** What a running call is told. Decisions and suspension matter only to a sub-agent. */
export type RunCommand = Decide | { type: 'interrupt' | 'suspend' };

type Context = ToolExecutionInput & Pick<ToolExecutionOutput, 'settlement' | 'fault'>;

/** One tool call and its one result. It runs only when the Exchange says `start`. */
export const toolExecutionMachine = setup({
  types: {
    context: {} as Context,
    input: {} as ToolExecutionInput,
    events: {} as ToolExecutionEvent,
    output: {} as ToolExecutionOutput,
  },
  actors: {
    checkCall: effect<ToolExecutionInput>(),
    runTool: effect<ToolExecutionInput, RunCommand>(),
  },
  guards: {
    wasAsked: ({ context }) => context.proposal !== undefined,
    needsApproval: ({ event }) => event.type === 'checked' && event.proposal !== undefined,
    isApproved: ({ event }) => event.type === 'decide' && event.decision.approved,
    isDenied: ({ event }) => event.type === 'settled' && event.settlement.outcome === 'denied',
    isSuccess: ({ event }) => event.type === 'settled' && event.settlement.outcome === 'succeeded',
  },
  actions: {
    keepProposal: assign(({ event }) => (event.type === 'checked' ? { proposal: event.proposal } : {})),
    reportChecked: sendParent(({ context: { index, call, proposal } }) => ({
      type: 'tool.checked',
      index,
      toolCallId: call.id,
      proposal,
    })),
    keepSettlement: assign(({ event }) =>
      'settlement' in event ? { settlement: event.settlement, fault: event.fault } : {},
    ),
    keepDenial: assign(({ context, event }) =>
      event.type === 'decide' ? { settlement: answeredByLoop(context.call, 'denied', event.decision.reason) } : {},
    ),
    tellRun: forwardTo('run'),
  },
}).createMachine({
  id: 'toolExecution',
  context: ({ input }) => input,
  initial: 'validating',
  states: {
    validating: {
      always: { guard: 'wasAsked', target: 'awaitingApproval' },
      invoke: { id: 'check', src: 'checkCall', input: ({ context }) => context },
      on: {
        checked: [
          { guard: 'needsApproval', target: 'awaitingApproval', actions: ['keepProposal', 'reportChecked'] },
          { target: 'queued', actions: 'reportChecked' },
        ],
        settled: [
          { guard: 'isDenied', target: 'denied', actions: 'keepSettlement' },
          { target: 'failed', actions: 'keepSettlement' },
        ],
        interrupt: 'interrupted',
      },
    },
    awaitingApproval: {
      on: {
        decide: [
          { guard: 'isApproved', target: 'queued' },
          { target: 'denied', actions: 'keepDenial' },
        ],
        interrupt: 'interrupted',
      },
    },
    queued: {
      on: { start: 'running', interrupt: 'interrupted' },
    },
    running: {
      invoke: { id: 'run', src: 'runTool', input: ({ context }) => context },
      on: {
        settled: [
          { guard: 'isSuccess', target: 'succeeded', actions: 'keepSettlement' },
          { target: 'failed', actions: 'keepSettlement' },
        ],
        decide: { actions: 'tellRun' },
        suspend: { actions: 'tellRun' },
        // `stopped` follows at once, whatever the tool does. The hop lets a sub-agent end before its parent.
        interrupt: { actions: 'tellRun' },
        stopped: { target: 'interrupted', actions: 'keepSettlement' },
      },
    },
    succeeded: { type: 'final' },
    failed: { type: 'final' },
    denied: { type: 'final' },
    interrupted: { type: 'final' },
  },
  output: ({ context: { index, call, settlement, fault } }) => ({ index, toolCallId: call.id, settlement, fault }),
});
