import { and, not, setup } from 'xstate';
import type { ApprovalRequest, ExchangeResult } from '../src/ledger/result.ts';
import { effect } from './effect.ts';
import { actions } from './exchange/actions.ts';
import {
  type ExchangeChartEvent,
  type ExchangeContext,
  type ExchangeInput,
  initialContext,
} from './exchange/context.ts';
import { guards } from './exchange/guards.ts';
import { resultIn } from './exchange/lifecycle.ts';
import type { Published } from './exchange/step.ts';
import { llmCallMachine } from './llm-call.ts';
import { toolExecutionMachine } from './tool-execution.ts';

const CLOSING = '#exchange.closing';
const DECIDING = '#exchange.running.deciding';

/**
 * The agent loop, from one input until the agent is idle again. Every turn returns to `deciding`, the one place that
 * says what comes next: the first of its guards that holds wins.
 */
export const exchangeMachine = setup({
  types: {
    context: {} as ExchangeContext,
    input: {} as ExchangeInput,
    events: {} as ExchangeChartEvent,
    output: {} as ExchangeResult,
    emitted: {} as Published,
  },
  actors: {
    llmCall: llmCallMachine,
    toolExecution: toolExecutionMachine,
    /** Opens the Exchange, or says that it was restored, and lets go of the world when it ends. */
    session: effect(),
    waitUntil: effect<number>(),
    askApprover: effect<ApprovalRequest>(),
    reviewAnswer: effect(),
    checkProgress: effect(),
    flushStore: effect(),
  },
  actions,
  guards: {
    ...guards,
    isSteeredOn: and(['isFinalText', 'hasSteering', not('maxTurnsReached')]),
  },
}).createMachine({
  id: 'exchange',
  context: ({ input }) => initialContext(input),
  invoke: { id: 'session', src: 'session' },
  initial: 'opening',
  states: {
    opening: {
      on: {
        opened: [
          { guard: 'isOver', target: 'closing', actions: 'open' },
          { target: 'running', actions: 'open' },
        ],
        abort: { actions: 'holdUntilOpen' },
        suspend: { actions: 'holdUntilOpen' },
        steer: { actions: 'holdUntilOpen' },
        approve: { actions: 'holdUntilOpen' },
        deny: { actions: 'holdUntilOpen' },
      },
    },

    running: {
      initial: 'deciding',
      on: {
        abort: { actions: 'abort' },
        suspend: { actions: 'suspend' },
        fault: { actions: 'fail' },
        steer: { actions: 'acceptSteering' },
        approve: { actions: 'decide' },
        deny: { actions: 'decide' },
        restored: { target: '.deciding', actions: 'dropRestoredChildren' },
        // Heard here because a read-only call can begin in the assistant turn and end in the tool turn.
        'tool.checked': { actions: 'noteChecked' },
        'xstate.done.actor.*': { actions: 'keepResult' },
      },
      states: {
        deciding: {
          always: [
            { guard: 'hasUserPrompt', target: 'userTurn' },
            { guard: 'hasOtherPrompt', target: 'systemTurn' },
            { guard: 'isSuspending', target: CLOSING, actions: { type: 'stop', params: 'suspended' } },
            // Even after an abort: the tool turn is where every call gets its answer.
            { guard: 'asksForTools', target: 'toolTurn' },
            { guard: 'isAborted', target: CLOSING, actions: { type: 'stop', params: 'aborted' } },
            { guard: 'hasFailed', target: CLOSING, actions: { type: 'stop', params: 'error' } },
            { guard: 'isWrappedUp', target: CLOSING, actions: { type: 'stop', params: 'limit' } },
            { guard: 'isWrappingUp', target: 'assistantTurn' },

            { guard: 'needsReview', target: 'reviewing' },
            { guard: 'isSteeredOn', target: 'userTurn' },
            { guard: 'isFinalText', target: CLOSING, actions: { type: 'stop', params: 'end_turn' } },
            { guard: 'isRefused', target: CLOSING, actions: { type: 'stop', params: 'refusal' } },
            { guard: 'isCutAgain', target: CLOSING, actions: { type: 'stop', params: 'max_tokens' } },
            { guard: 'isOverflow', target: CLOSING, actions: { type: 'stop', params: 'context_overflow' } },

            { guard: 'needsProgressCheck', target: 'checkingProgress' },
            { guard: 'stopConditionMet', target: 'atLimit', actions: { type: 'reachLimit', params: 'stop_condition' } },
            { guard: 'maxTurnsReached', target: 'atLimit', actions: { type: 'reachLimit', params: 'max_turns' } },
            { guard: 'isStuck', target: 'atLimit', actions: { type: 'reachLimit', params: 'no_progress' } },

            { guard: 'needsNudge', target: 'systemTurn' },
            { guard: 'hasSteering', target: 'userTurn' },
            { target: 'assistantTurn' },
          ],
        },

        userTurn: { entry: 'takeUserTurn', always: 'deciding' },

        systemTurn: { entry: 'takeSystemTurn', always: 'deciding' },

        assistantTurn: {
          entry: 'openAssistantTurn',
          exit: 'closeAssistantTurn',
          initial: 'choosing',
          states: {
            choosing: {
              always: [
                { guard: 'canRetry', target: 'backoff', actions: 'planRetry' },
                { guard: 'canFallBack', target: 'backoff', actions: 'planFallback' },
                { guard: 'canMend', actions: 'mend' },
                { guard: 'hasCompactionFailed', actions: 'skipCompaction' },
                { guard: 'needsCompaction', target: 'compacting' },
                { guard: 'needsReply', target: 'calling' },
                { target: DECIDING },
              ],
            },
            calling: {
              meta: { spawns: ['llmCall', 'toolExecution'] },
              entry: { type: 'spawnLlmCall', params: 'reply' },
              always: [
                { guard: 'canStartCall', actions: 'startCall' },
                { guard: 'canAdmitCall', actions: 'spawnToolExecution' },
              ],
              on: {
                'llmCall.toolCall': { guard: 'isLeadingReadOnly', actions: 'addEarlyCall' },
                'xstate.done.actor.llmCall': { target: 'choosing', actions: 'keepReply' },
              },
            },
            compacting: {
              meta: { spawns: ['llmCall'] },
              entry: { type: 'spawnLlmCall', params: 'compaction' },
              on: { 'xstate.done.actor.llmCall': { target: 'choosing', actions: 'keepSummary' } },
            },
            backoff: {
              // A deadline, not `after`, whose timer would be lost when a snapshot is restored.
              invoke: { id: 'wait', src: 'waitUntil', input: ({ context }) => context.attempt.retryAt },
              always: { guard: 'isInterrupted', target: 'choosing' },
              on: { waited: 'choosing', restored: {} },
            },
          },
        },

        toolTurn: {
          entry: 'openToolTurn',
          initial: 'executing',
          on: {
            'subAgent.called': { actions: 'addSubAgentCall' },
            'subAgent.asked': { actions: 'adoptRequest' },
            'subAgent.waiting': { actions: 'noteSubAgentWaiting' },
            restored: { target: '.executing', actions: ['dropRestoredChildren', 'openToolTurn'] },
          },
          states: {
            executing: {
              meta: { spawns: ['toolExecution'] },
              always: [
                { guard: 'isCutOff', actions: 'answerUnknown' },
                { guard: 'canStartCall', actions: 'startCall' },
                { guard: 'needsApproval', actions: 'requestApproval' },
                { guard: 'canAdmitCall', actions: 'spawnToolExecution' },
                { guard: 'canAskApprover', actions: 'askApprover' },
                { guard: 'onlyApprovalsRemain', target: 'awaitingApproval' },
                { guard: 'isRoundOver', target: DECIDING, actions: 'closeToolTurn' },
              ],
            },
            awaitingApproval: {
              always: [
                { guard: 'canGoOn', target: 'executing' },
                { guard: 'suspendsForApproval', target: 'executing', actions: 'suspend' },
                { guard: 'hasNoApprover', target: 'executing', actions: 'failForApproval' },
              ],
            },
          },
        },

        reviewing: {
          invoke: { id: 'review', src: 'reviewAnswer' },
          always: { guard: 'isInterrupted', target: 'deciding' },
          on: { reviewed: { target: 'deciding', actions: 'keepReview' } },
        },

        checkingProgress: {
          invoke: { id: 'progress', src: 'checkProgress' },
          always: { guard: 'isInterrupted', target: 'deciding' },
          on: { progressChecked: { target: 'deciding', actions: 'keepProgressCheck' } },
        },

        atLimit: {
          always: [
            { guard: 'wantsWrapUp', target: 'systemTurn' },
            { target: CLOSING, actions: { type: 'stop', params: 'limit' } },
          ],
        },
      },
    },

    closing: {
      invoke: { id: 'flush', src: 'flushStore' },
      on: {
        steer: { actions: 'keepUndelivered' },
        fault: { target: 'failed', actions: 'failToClose' },
        flushed: [
          { guard: 'wasAnswered', target: 'answered' },
          { guard: 'wasAborted', target: 'aborted' },
          { guard: 'wasSuspended', target: 'suspended' },
          { guard: 'wasError', target: 'failed' },
          { target: 'stopped' },
        ],
      },
    },

    answered: { type: 'final' },
    /** A limit, a refusal or an overflow: `stopReason` says which. */
    stopped: { type: 'final' },
    aborted: { type: 'final' },
    suspended: { type: 'final' },
    failed: { type: 'final' },
  },
  exit: 'announceEnd',
  output: ({ context }) => resultIn(context),
});
