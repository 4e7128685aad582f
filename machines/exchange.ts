import { and, assign, not, or, setup, stateIn } from 'xstate';
import { actions, guards, llmCallMachine, toolExecutionMachine } from '#steps';
import type { ExchangeResult } from '../src/ledger/result.ts';
import { copiedResult } from '../src/to-host.ts';
import { idleActor } from './effect.ts';
import {
  type ExchangeChartEvent,
  type ExchangeContext,
  type ExchangeInput,
  type HostEvent,
  initialContext,
  resultIn,
} from './exchange/context.ts';
import { OURS } from './identity.ts';

/** What is going on, for a UI. Unlike the names of states, these stay the same from release to release. */
export type ExchangeTag =
  | 'busy'
  | 'callingModel'
  | 'compacting'
  | 'retrying'
  | 'runningTools'
  | 'awaitingApproval'
  | 'awaitingResult'
  | 'stopping';

const CLOSING = '#exchange.closing';
const STOPPING = '#exchange.running.stopping';

/** Ends the Exchange for this reason. */
const stop = (reason: ExchangeResult['stopReason'] | 'limit') =>
  ({ target: CLOSING, actions: { type: 'stop', params: reason } }) as const;

/** The ways in which the host, or its code, stops the Exchange. */
const stoppedBy = <Halt extends string, Suspend extends string>(halt: Halt, suspend: Suspend) =>
  ({
    abort: { target: halt, actions: 'abort' },
    fault: { target: halt, actions: 'fail' },
    suspend: { target: suspend },
  }) as const;

const SCHEDULING = [
  { guard: 'isCutOff', actions: 'answerCutOffCalls' },
  { guard: 'canAdmitCall', actions: 'admitCalls' },
] as const;

/** The agent loop, from one input until the agent is idle again. In a list of transitions, the first that holds wins. */
export const exchangeMachine = setup({
  types: {
    context: {} as ExchangeContext,
    input: {} as ExchangeInput,
    events: {} as ExchangeChartEvent,
    output: {} as ExchangeResult,
    tags: {} as ExchangeTag,
  },
  // The chart is pure, so these have no effects here. src/runtime/effects.ts provides them, and the last five then send
  // the events that their states wait for. The runtime itself sends `opened` and `tools.checked`.
  actors: {
    llmCall: llmCallMachine,
    toolExecution: toolExecutionMachine,
    wait: idleActor<{ isResumed: boolean }>(),
    askForBrief: idleActor(),
    reviewAnswer: idleActor(),
    checkProgress: idleActor(),
    flushStore: idleActor(),
  },
  actions: {
    ...actions,
    holdUntilOpen: assign({ held: ({ context, event }) => [...context.held, event as HostEvent] }),
  },
  guards: {
    ...guards,
    isSteeredOn: and(['isFinalText', 'hasSteering', not('maxTurnsReached')]),
    mustInterrupt: and([
      or(['hasFault', 'isOverBudget']),
      'asksForTools',
      not(stateIn({ running: { toolTurn: 'interrupting' } })),
    ]),
    hasEndedOverBudget: and(['haveCallsEnded', not('isHalted')]),
    isAllDecided: not('awaitsApproval'),
    canGoOn: or([not('isIdle'), not('awaitsApproval')]),
    hasMoreThanResults: not('awaitsOnlyResults'),
    canGoOnWithResult: or([not('isIdle'), not('awaitsOnlyResults')]),
  },
}).createMachine({
  id: 'exchange',
  meta: OURS,
  description: 'From one input until the agent is idle again.',
  // Far more than any event takes. Only a guard that was overridden to hold for ever gets there.
  options: { maxIterations: 1000 },
  context: ({ input }) => initialContext(input),
  output: ({ context }) => copiedResult(resultIn(context)),
  // Heard here because a read-only call can begin in the assistant turn, and end in any later state.
  on: { 'xstate.done.actor.*': { actions: 'keepResult' } },
  initial: 'opening',
  states: {
    opening: {
      description:
        'The input is checked, or the stored conversation is claimed, or followed while another process owns it.',
      tags: 'busy',
      on: {
        opened: [
          { guard: 'isOver', target: 'closing', actions: 'open' },
          { guard: 'suspendsToolTurn', target: 'running.toolTurn.draining', actions: 'open' },
          { guard: 'wasToldToSuspend', target: 'running.stopping', actions: 'open' },
          { target: 'running', actions: 'open' },
        ],
        abort: { actions: 'holdUntilOpen' },
        suspend: { actions: 'holdUntilOpen' },
        steer: { actions: 'holdUntilOpen' },
        approve: { actions: 'holdUntilOpen' },
        deny: { actions: 'holdUntilOpen' },
        provideResult: { actions: 'holdUntilOpen' },
        workflow: { actions: 'holdUntilOpen' },
      },
    },

    running: {
      description: 'The model and the tools take turns.',
      tags: 'busy',
      on: {
        ...stoppedBy('.stopping', '.stopping'),
        steer: { actions: 'acceptSteering' },
        notify: { actions: 'keepNotice' },
        approve: { actions: 'decide' },
        deny: { actions: 'decide' },
        provideResult: { actions: 'provideResult' },
        workflow: { actions: ['sendToWorkflow', 'stopIfItFailed'] },
        'tools.checked': { actions: 'startOrAsk' },
      },
      initial: 'entering',
      states: {
        entering: {
          description: 'Finds the place to begin, or to go on from after a restart.',
          always: [
            { guard: 'isHalted', target: 'stopping' },
            { guard: 'hasUserPrompt', target: 'userTurn' },
            { guard: 'hasOtherInput', target: 'systemTurn' },
            { guard: 'asksForTools', target: 'toolTurn' },
            { guard: 'isRetrying', target: 'assistantTurn.backoff' },
            { guard: 'isInAssistantTurn', target: 'assistantTurn.recovering' },
            { target: 'replied' },
          ],
        },

        userTurn: {
          description: "A person's prompt or steering enters the history.",
          entry: 'takeUserTurn',
          always: 'assistantTurn',
        },

        systemTurn: {
          description: "A notification, a late result or the loop's own nudge enters the history.",
          entry: 'takeSystemTurn',
          always: [{ guard: 'hasSteering', target: 'userTurn' }, { target: 'assistantTurn' }],
        },

        assistantTurn: {
          description: 'The model writes one reply, in as many LlmCalls as that takes.',
          entry: 'openAssistantTurn',
          exit: 'closeAssistantTurn',
          onDone: [{ guard: 'asksForTools', target: 'toolTurn' }, { target: 'replied' }],
          initial: 'preparing',
          states: {
            preparing: {
              description: 'Decides whether the generation needs a brief, or the history a summary, first.',
              always: [
                { guard: 'asksHostForBrief', target: 'briefing' },
                { guard: 'asksWorkflowForBrief', actions: 'keepBrief' },
                { guard: 'needsCompaction', target: 'compacting' },
                { target: 'calling' },
              ],
            },
            briefing: {
              description: 'beforeLlmCall chooses the tools, the guidance and the model for this generation.',
              invoke: { id: 'brief', src: 'askForBrief' },
              on: { briefed: { target: 'preparing', actions: 'keepBrief' }, toldToStop: stop('stop_condition') },
            },
            calling: {
              description: 'An LlmCall streams the reply. Its leading read-only calls may start already.',
              tags: 'callingModel',
              // For the inspector and the pictures, which cannot see a spawn inside an action.
              meta: { spawns: ['llmCall', 'toolExecution'] },
              entry: { type: 'spawnLlmCall', params: 'reply' },
              always: { guard: 'canAdmitCall', actions: 'admitCalls' },
              on: {
                ...stoppedBy('cancelling', 'cancelling'),
                'llmCall.toolCall': { guard: 'isLeadingReadOnly', actions: 'addEarlyCall' },
                'xstate.done.actor.llmCall': [
                  { guard: 'endsTurn', target: 'done', actions: 'keepReply' },
                  { target: 'recovering', actions: 'keepReply' },
                ],
              },
            },
            compacting: {
              description: 'An LlmCall asks the API to summarise the history.',
              tags: ['callingModel', 'compacting'],
              meta: { spawns: ['llmCall'] },
              entry: { type: 'spawnLlmCall', params: 'compaction' },
              on: {
                ...stoppedBy('cancelling', 'cancelling'),
                'xstate.done.actor.llmCall': { target: 'recovering', actions: 'keepSummary' },
              },
            },
            recovering: {
              description: 'The last LlmCall did not finish the turn. Decides whether another can.',
              always: [
                { guard: 'outgrowsChosenModel', target: 'preparing', actions: 'dropChosenModel' },
                { guard: 'canRetry', target: 'backoff', actions: 'planRetry' },
                { guard: 'canFallBack', target: 'backoff', actions: 'planFallback' },
                { guard: 'canMend', target: 'preparing', actions: 'mend' },
                { guard: 'hasCompactionFailed', actions: 'skipCompaction' },
                { guard: 'canCallAgain', target: 'preparing' },
                { target: 'done' },
              ],
            },
            backoff: {
              description: 'Waits before the next attempt.',
              tags: 'retrying',
              // An actor, since the timer of an `after` would start afresh when the Exchange is resumed.
              invoke: { id: 'wait', src: 'wait', input: ({ event }) => ({ isResumed: event.type === 'opened' }) },
              on: { waited: 'preparing' },
            },
            cancelling: {
              description: 'The LlmCall is told to stop, and hands back its text and usage so far.',
              tags: 'stopping',
              entry: 'cancelLlmCall',
              on: {
                abort: { actions: 'abort' },
                fault: { actions: 'fail' },
                suspend: {},
                'xstate.done.actor.llmCall': { target: 'cancelled', actions: 'keepCancelledCall' },
              },
            },
            cancelled: {
              description: 'The turn ends without its reply, once the calls that began early have.',
              tags: 'stopping',
              always: { guard: 'haveCallsEnded', target: STOPPING },
            },
            done: { description: 'The turn has its reply, or has given up.', type: 'final' },
          },
        },

        toolTurn: {
          description: 'Each call in the reply gets a ToolExecution, and one result.',
          entry: 'openToolTurn',
          // Eventless, because a workflow fails inside an action, and a budget stops the turn only once running calls have ended.
          always: { guard: 'mustInterrupt', target: '.interrupting' },
          on: {
            ...stoppedBy('.interrupting', '.draining'),
            'subAgent.called': { actions: 'addSubAgentCall' },
            'subAgent.asked': { actions: 'noteSubAgentAsked' },
            'subAgent.awaits': { actions: 'noteSubAgentAwaits' },
            'subAgent.stopped': { actions: 'noteSubAgentStopped' },
            'result.judged': { actions: 'keepVerdict' },
            'subAgent.waiting': { actions: 'noteSubAgentWaiting' },
          },
          onDone: 'betweenTurns',
          initial: 'executing',
          states: {
            executing: {
              description: 'Calls are checked and run, as places come free.',
              tags: 'runningTools',
              meta: { spawns: ['toolExecution'] },
              on: {
                'xstate.done.actor.*': [{ guard: 'hasCallsLeft', actions: 'replaceCall' }, { actions: 'keepResult' }],
              },
              always: [
                ...SCHEDULING,
                { guard: 'awaitsApproval', target: 'partlyWaiting' },
                { guard: 'awaitsOnlyResults', target: 'partlyAwaitingResult' },
                { guard: 'isRoundOver', target: 'done', actions: 'closeToolTurn' },
              ],
            },
            partlyWaiting: {
              description: 'A call awaits approval while others run.',
              tags: ['runningTools', 'awaitingApproval'],
              meta: { spawns: ['toolExecution'] },
              always: [
                ...SCHEDULING,
                { guard: 'isAllDecided', target: 'executing' },
                { guard: 'isIdle', target: 'awaitingApproval' },
              ],
            },
            awaitingApproval: {
              description: 'Nothing runs until a call gets its decision.',
              tags: 'awaitingApproval',
              always: [
                { guard: 'canGoOn', target: 'executing' },
                { guard: 'suspendsForApproval', target: 'draining' },
                { guard: 'hasNoApprover', target: 'interrupting', actions: 'failForApproval' },
              ],
            },
            partlyAwaitingResult: {
              description: 'A call awaits its result from outside while others run.',
              tags: ['runningTools', 'awaitingResult'],
              meta: { spawns: ['toolExecution'] },
              always: [
                ...SCHEDULING,
                { guard: 'hasMoreThanResults', target: 'executing' },
                { guard: 'isIdle', target: 'awaitingResult' },
              ],
            },
            awaitingResult: {
              description: 'Nothing runs until a call is given its result.',
              tags: 'awaitingResult',
              always: [
                { guard: 'canGoOnWithResult', target: 'executing' },
                { guard: 'suspendsForResult', target: 'draining' },
                { guard: 'hasNoProvider', target: 'interrupting', actions: 'failForResult' },
              ],
            },
            draining: {
              description: 'Suspending: running tools finish, and the other calls are left for a resume.',
              tags: ['runningTools', 'stopping'],
              entry: { type: 'tellCalls', params: 'suspend' },
              always: { guard: 'haveCallsEnded', target: STOPPING, actions: 'parkCalls' },
              on: { suspend: {} },
            },
            interrupting: {
              description: 'Aborted, failed or over budget: every signal fires, and every call is answered.',
              tags: 'stopping',
              entry: { type: 'tellCalls', params: 'interrupt' },
              always: [
                { guard: 'hasEndedOverBudget', target: 'done', actions: 'answerStoppedCalls' },
                { guard: 'haveCallsEnded', target: STOPPING, actions: 'answerStoppedCalls' },
              ],
              on: { abort: { actions: 'abort' }, fault: { actions: 'fail' }, suspend: {} },
            },
            done: { description: 'The results are in the history.', type: 'final' },
          },
        },

        replied: {
          description: 'The model asked for no tools. Decides whether that ends the Exchange.',
          always: [
            { guard: 'hasFailed', ...stop('error') },
            { guard: 'isWrappedUp', ...stop('limit') },
            { guard: 'needsReview', target: 'reviewing' },
            { guard: 'isSteeredOn', target: 'userTurn' },
            { guard: 'isFinalText', ...stop('end_turn') },
            { guard: 'isRefused', ...stop('refusal') },
            { guard: 'isCutAgain', ...stop('max_tokens') },
            { guard: 'isOverflow', ...stop('context_overflow') },
            { target: 'betweenTurns' },
          ],
        },

        reviewing: {
          description: 'The answer is held to the output schema and to beforeFinish.',
          invoke: { id: 'review', src: 'reviewAnswer' },
          on: { reviewed: { target: 'replied', actions: 'keepReview' } },
        },

        betweenTurns: {
          description: 'Decides whether the model gets another turn, and what it hears first.',
          always: [
            { guard: 'needsProgressCheck', target: 'checkingProgress' },
            { guard: 'stopConditionMet', target: 'atLimit', actions: { type: 'reachLimit', params: 'stop_condition' } },
            { guard: 'maxTurnsReached', target: 'atLimit', actions: { type: 'reachLimit', params: 'max_turns' } },
            { guard: 'isStuck', target: 'atLimit', actions: { type: 'reachLimit', params: 'no_progress' } },
            { guard: 'needsNudge', target: 'systemTurn' },
            { guard: 'hasSteering', target: 'userTurn' },
            { target: 'assistantTurn' },
          ],
        },

        checkingProgress: {
          description: 'stopWhen is asked.',
          invoke: { id: 'progress', src: 'checkProgress' },
          on: { progressChecked: { target: 'betweenTurns', actions: 'keepProgressCheck' } },
        },

        atLimit: {
          description: 'A limit was reached. With wrapUp, the model is asked for a last answer.',
          always: [{ guard: 'wantsWrapUp', target: 'systemTurn' }, stop('limit')],
        },

        stopping: {
          description: 'The Exchange was aborted, failed or was suspended, and nothing runs any more.',
          tags: 'stopping',
          always: [
            { guard: 'owesResults', target: 'toolTurn.interrupting' },
            { guard: 'isAborted', ...stop('aborted') },
            { guard: 'hasFault', ...stop('error') },
            stop('suspended'),
          ],
        },
      },
    },

    closing: {
      description: 'Waits until the store has the last record.',
      tags: 'busy',
      invoke: { id: 'flush', src: 'flushStore' },
      on: {
        steer: { actions: 'keepUndelivered' },
        workflow: { guard: 'isUnstored', actions: 'sendToWorkflow' },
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

    answered: { description: 'The model gave its answer.', type: 'final' },
    stopped: { description: 'A limit, a refusal or an overflow: stopReason says which.', type: 'final' },
    aborted: { description: 'The host aborted the Exchange.', type: 'final' },
    suspended: { description: 'The Exchange waits for a resume.', type: 'final' },
    failed: { description: 'The API, the store or host code failed.', type: 'final' },
  },
});
