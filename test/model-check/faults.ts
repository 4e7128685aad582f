import { StateMachine } from 'xstate';
import * as approvals from '../../machines/exchange/approvals.ts';
import * as assistant from '../../machines/exchange/assistant-turn.ts';
import { decisionOf } from '../../machines/exchange/decision-event.ts';
import * as results from '../../machines/exchange/results.ts';
import { action } from '../../machines/exchange/step.ts';
import * as tools from '../../machines/exchange/tool-turn.ts';
import { takeHostEvent } from '../../machines/exchange/workflow.ts';
import { withFacts } from '../../src/ledger/fold.ts';
import { answeredByLoop } from '../../src/ledger/tool-outcome.ts';
import { verify } from '../../src/testing/explore/verify.ts';
import { modelFor, scenarioNamed } from './scenarios.ts';

const guard = (name, body) => (machine) => machine.provide({ guards: { [name]: body } });
const act = (name, body) => (machine) => machine.provide({ actions: { [name]: action(body) } });
const inChild = (child, plant) => (machine) =>
  machine.provide({ actors: { [child]: plant(machine.implementations.actors[child]) } });
const nothing = () => {};

/** Changes the arrows of one state of a child's chart. */
const arrows = (state, on) => (machine) => {
  const { states } = machine.config;
  const changed = { ...states[state], on: { ...states[state].on, ...on } };
  return new StateMachine({ ...machine.config, states: { ...states, [state]: changed } }, machine.implementations);
};

/** An action that does all that `body` does, but for what it would have left in the outbox through `method`. */
const without = (method, body) => (step, event, params) =>
  body(Object.assign(step, { [method]: nothing }), event, params);

/** An action that sees the agent's settings with a change. */
const misreading = (settings, body) => (step, event) => {
  const real = step.context.settings;
  step.context.settings = { ...real, ...settings };
  body(step, event);
  step.context.settings = real;
};

/** An action that sees the turn's calls with a change. */
const misremembering = (change, body) => (step, event) => {
  const { ledger } = step.context;
  step.context.ledger = { ...ledger, round: { ...ledger.round, ...change } };
  body(step, event);
};

/** An action whose facts of one type reach the chart, and never the store. */
const unstored = (type, body) => (step, event) => {
  const commit = step.commit.bind(step);
  step.commit = (fact, events) => {
    if (fact.type === type) step.context.ledger = withFacts(step.context.ledger, [fact]);
    else commit(fact, events);
  };
  body(step, event);
};

const BAD_BLOCK = 'the API refuses a block of the history';

const NO_BRIEF = 'beforeLlmCall says nothing';

const calls = (...names) => [
  'a reply begins',
  ...names.map((name, index) => `the model calls ${name}#${index + 1}`),
  'the reply ends',
];

/** Faults to plant in the production charts, each with the invariant that must catch it and its shortest trace. */
export const FAULTS = [
  {
    name: 'a limit that is one too high',
    plant: guard('maxTurnsReached', ({ context: { ledger } }) => ledger.turns > ledger.maxTurns),
    scenario: 'queueing',
    breaks: 'maxTurns',
    trace: [...calls('write'), 'write#1 succeeds'],
  },
  {
    name: 'a limit that is one too low',
    plant: guard('maxTurnsReached', ({ context: { ledger } }) => ledger.turns + 1 >= ledger.maxTurns),
    scenario: 'replies',
    host: [],
    breaks: 'maxTurns',
    trace: [...calls('write'), 'write#1 succeeds', 'a reply begins', 'the model answers'],
  },
  {
    name: 'a lost result',
    plant: act('keepResult', (step, event) =>
      tools.keepResult(step, { ...event, output: answeredByLoop(step.context.ledger.round.calls[0], 'unknown') }),
    ),
    scenario: 'queueing',
    breaks: 'oneResult',
    trace: [...calls('write'), 'write#1 succeeds'],
  },
  {
    name: 'a skipped approval',
    plant: inChild('toolExecution', arrows('validating', { gated: 'running' })),
    scenario: 'tools',
    breaks: 'approval',
    trace: calls('pay'),
  },
  {
    name: 'a denial that is read as a yes',
    plant: act('decide', (step, { toolCallId }) => approvals.decide(step, { toolCallId, approved: true })),
    scenario: 'tools',
    breaks: 'approval',
    trace: [...calls('pay'), 'the host sends deny for pay#1'],
  },
  {
    name: 'an approved call that is not checked again',
    plant: inChild('toolExecution', arrows('queued', { recheck: 'running' })),
    scenario: 'second checks',
    breaks: 'approval',
    trace: [...calls('pay'), 'pay#1 needs approval', 'the host sends approve for pay#1 with another input'],
  },
  {
    name: 'a denial by the second check that is not heeded',
    plant: inChild('toolExecution', arrows('rechecking', { settled: 'running' })),
    scenario: 'second checks',
    host: ['approve'],
    breaks: 'approval',
    trace: [...calls('pay'), 'pay#1 needs approval', 'the host sends approve for pay#1', 'pay#1 is denied by a hook'],
  },
  {
    name: "an approver's edit that is dropped",
    plant: act('decide', (step, { input: _, ...event }) => approvals.decide(step, decisionOf(event))),
    scenario: 'second checks',
    breaks: 'approval',
    trace: [
      ...calls('pay'),
      'pay#1 needs approval',
      'the host sends approve for pay#1 with another input',
      'pay#1 passes its second check',
    ],
  },
  {
    name: 'a waiting call that the tag does not show',
    plant: guard('awaitsApproval', () => false),
    scenario: 'tools',
    breaks: 'awaiting',
    trace: calls('pay'),
  },
  {
    name: 'a tag that outlasts its decision',
    plant: guard('isAllDecided', () => false),
    scenario: 'queueing',
    breaks: 'awaiting',
    trace: [...calls('pay', 'write'), 'the host sends approve for pay#1'],
  },
  {
    name: 'an abort that tells no tool',
    plant: act('tellCalls', nothing),
    scenario: 'queueing',
    host: ['abort'],
    breaks: 'abort',
    trace: [...calls('write'), 'the host sends abort'],
  },
  {
    name: 'an abort that cancels no request',
    plant: act('cancelLlmCall', nothing),
    scenario: 'tools',
    breaks: 'abort',
    trace: ['the host sends abort'],
  },
  {
    name: 'a suspension that does not wait for a running tool',
    plant: guard('haveCallsEnded', () => true),
    scenario: 'queueing',
    host: ['suspend'],
    breaks: 'noOrphan',
    trace: [...calls('write'), 'the host sends suspend'],
  },
  {
    name: 'a suspension that leaves a call unannounced',
    plant: act('parkCalls', nothing),
    scenario: 'queueing',
    host: ['suspend'],
    breaks: 'events',
    trace: [...calls('pay'), 'the host sends suspend'],
  },
  {
    name: 'a mend that parts a result from its call',
    plant: act('mend', (step) => {
      const mend = assistant.nextMend(step.context);
      step.commit({ ...mend, edits: mend.edits.map((edit) => ({ ...edit, at: [edit.at[0], 0] })) });
    }),
    scenario: 'mending',
    breaks: 'validRequest',
    trace: [...calls('write'), 'write#1 succeeds', BAD_BLOCK],
  },
  {
    name: 'a mend that is never recorded',
    plant: act('mend', nothing),
    scenario: 'mending',
    breaks: 'bounded',
    trace: [...calls('write'), 'write#1 succeeds', BAD_BLOCK, BAD_BLOCK],
  },
  {
    name: 'a request after an abort',
    plant: guard('isHalted', () => false),
    scenario: 'crashes',
    host: ['abort'],
    breaks: 'abort',
    trace: ['the host sends abort', 'the log is loaded'],
  },
  {
    name: 'a second run after a crash',
    plant: act('answerCutOffCalls', reopenCalls),
    scenario: 'crashes',
    host: [],
    breaks: 'atMostOnce',
    trace: ['the log is loaded', ...calls('write'), 'the process dies, and another resumes', 'the log is loaded'],
  },
  {
    name: 'a start that is not written ahead',
    plant: act('startOrAsk', unstored('tool_started', tools.startOrAsk)),
    scenario: 'crashes',
    host: [],
    breaks: 'log',
    trace: ['the log is loaded', ...calls('write')],
  },
  {
    name: 'an end that leaves the history unmended',
    plant: act('stop', (step, _, stopReason) => step.commit({ type: 'exchange_ended', stopReason })),
    scenario: 'pauses',
    breaks: 'continuable',
    trace: ['a reply begins', 'the model pauses in a server tool', 'the host sends abort'],
  },
  {
    name: 'steering inside a paused turn',
    plant: (machine) =>
      machine.provide({
        guards: {
          hasSteering: ({ context }) => context.ledger.inbox.length > 0,
          canCallAgain: ({ context }) => assistant.canCallAgain(context) && context.ledger.inbox.length === 0,
        },
        actions: { takeUserTurn: action((step) => step.commit({ type: 'input_delivered' })) },
      }),
    scenario: 'pauses',
    breaks: 'validRequest',
    trace: ['a reply begins', 'the host sends steer', 'the model pauses in a server tool'],
  },
  {
    name: 'dropped steering',
    plant: act('acceptSteering', nothing),
    scenario: 'pauses',
    breaks: 'steering',
    trace: ['the host sends steer', 'the host sends abort'],
  },
  {
    name: 'an exclusive tool beside another',
    plant: act('admitCalls', misreading({ tools: {} }, tools.admitCalls)),
    scenario: '3 turns of 3 calls',
    breaks: 'overlap',
    trace: calls('migrate', 'read'),
  },
  {
    name: 'one tool too many at once',
    plant: act('admitCalls', misreading({ maxConcurrentTools: 2 }, tools.admitCalls)),
    scenario: 'queueing',
    breaks: 'overlap',
    trace: calls('write', 'write'),
  },
  {
    name: 'a sub-agent that wakes without a place',
    plant: act('decide', (step, event) => {
      approvals.decide(step, decisionOf(event));
      misreading({ maxConcurrentTools: 2 }, tools.admitCalls)(step);
    }),
    scenario: 'sub-agent approvals',
    breaks: 'overlap',
    trace: [...calls('delegate', 'delegate'), 'delegate#1 asks for an approval', 'the host sends approve for nested#1'],
  },
  {
    name: 'an early call that outlives its reply',
    plant: act('keepReply', without('send', assistant.keepReply)),
    scenario: 'tools',
    host: ['abort'],
    breaks: 'abort',
    trace: ['a reply begins', 'the model calls read#1', 'max_tokens cuts the reply', 'the host sends abort'],
  },
  {
    name: 'an early call that outlives an abort',
    plant: act('keepCancelledCall', without('send', assistant.keepCancelledCall)),
    scenario: 'tools',
    breaks: 'abort',
    trace: ['a reply begins', 'the model calls read#1', 'the host sends abort'],
  },
  {
    name: 'a turn with no end event',
    plant: act('closeAssistantTurn', nothing),
    scenario: 'tools',
    breaks: 'events',
    trace: ['the host sends abort'],
  },
  {
    name: 'a retry that is never counted',
    plant: act('planRetry', (step, event) => {
      assistant.planRetry(step, event);
      step.context.ledger.attempt.number = 1;
    }),
    scenario: 'failures',
    breaks: 'bounded',
    trace: ['the API is overloaded', 'the backoff ends', 'the API is overloaded'],
  },
  {
    name: 'a restored call that runs again',
    plant: act('answerCutOffCalls', reopenCalls),
    scenario: 'snapshots of a queue',
    breaks: 'atMostOnce',
    trace: [...calls('write'), 'a snapshot is restored'],
  },
  {
    name: 'a decision that wakes nobody',
    plant: act(
      'decide',
      without('send', (step, event) => approvals.decide(step, decisionOf(event))),
    ),
    scenario: 'queueing',
    host: ['approve'],
    breaks: 'noDeadEnd',
    trace: [...calls('pay'), 'the host sends approve for pay#1'],
  },
  {
    name: 'a guard that holds for ever',
    plant: guard('canAdmitCall', () => true),
    scenario: 'tools',
    breaks: 'noThrow',
    trace: [],
  },
  {
    name: 'a brief that is asked again for a retry',
    plant: act('planRetry', (step, event) => {
      assistant.planRetry(step, event);
      step.context.ledger = { ...step.context.ledger, brief: null };
    }),
    scenario: 'briefs',
    breaks: 'brief',
    trace: [NO_BRIEF, 'the API is overloaded', 'the backoff ends', NO_BRIEF],
  },
  {
    name: "a brief's model that is not used",
    plant: act('keepBrief', (step, { brief }) => assistant.keepBrief(step, { brief: { ...brief, model: undefined } })),
    scenario: 'briefs',
    breaks: 'brief',
    trace: ['beforeLlmCall names another model'],
  },
  {
    name: 'an offer that the loop does not enforce',
    plant: act('admitCalls', misremembering({ offer: undefined }, tools.admitCalls)),
    scenario: 'briefs',
    breaks: 'offer',
    trace: ['beforeLlmCall offers only write', ...calls('read')],
  },
  {
    name: 'system messages for a model that has refused them',
    plant: act('mend', (step) => step.commit({ ...assistant.nextMend(step.context), reason: 'container' })),
    scenario: 'briefs',
    breaks: 'validRequest',
    trace: ['beforeLlmCall offers only write', 'the API says that the model takes no system messages'],
  },
  {
    name: "a stop below that the sub-agent's parent does not heed",
    plant: act('noteSubAgentStopped', nothing),
    scenario: 'stopWhen over a sub-agent',
    breaks: 'stop',
    trace: [...calls('delegate'), 'delegate#1 is stopped by stopWhen', 'stopWhen says no'],
  },
  {
    name: 'a result that never reaches its call',
    plant: act('provideResult', without('send', results.provideResult)),
    scenario: 'results',
    breaks: 'result',
    trace: [...calls('ask'), 'the host sends provideResult for ask#1 with {"output":"Blue"}'],
  },
  {
    name: 'a refused result that ends the wait',
    plant: act('keepVerdict', (step, event) => {
      results.keepVerdict(step, event);
      step.send({
        to: 0,
        event: { type: 'settled', output: answeredByLoop(step.context.ledger.round.calls[0], 'unknown') },
      });
    }),
    scenario: 'results',
    breaks: 'result',
    trace: [...calls('ask'), 'the host sends provideResult for ask#1 with {"output":7}'],
  },
  {
    name: 'a wait that a restore cuts off',
    plant: act('openToolTurn', (step) => {
      tools.openToolTurn(step);
      misremembering({ awaited: [] }, nothing)(step);
    }),
    scenario: 'results in a queue',
    breaks: 'result',
    trace: [...calls('ask'), 'a snapshot is restored'],
  },
  {
    name: 'a wait for a result that the tag does not show',
    plant: guard('awaitsOnlyResults', () => false),
    scenario: 'results',
    breaks: 'awaiting',
    trace: calls('ask'),
  },
  {
    name: 'a governed call that starts without its workflow',
    plant: act('startOrAsk', misreading({ tools: {} }, tools.startOrAsk)),
    scenario: 'workflow',
    breaks: 'offer',
    trace: calls('write'),
  },
  {
    name: 'a result with no outcome for the workflow',
    plant: act('keepResult', misremembering({ inFlight: undefined }, tools.keepResult)),
    scenario: 'workflow',
    breaks: 'outcome',
    trace: [...calls('write'), 'write#1 succeeds'],
  },
  {
    name: 'a failure that the workflow hears as unknown',
    plant: act('keepResult', (step, event) =>
      tools.keepResult(step, { ...event, output: event.output && { ...event.output, isUncertain: true } }),
    ),
    scenario: 'workflow',
    breaks: 'outcome',
    trace: [...calls('write'), 'write#1 fails'],
  },
  {
    name: 'a second start for a call that runs again',
    plant: act('startOrAsk', (step, event) => {
      step.context.ledger = { ...step.context.ledger, workflow: { ...step.context.ledger.workflow, value: 'open' } };
      misremembering({ inFlight: undefined }, tools.startOrAsk)(step, event);
    }),
    scenario: 'crashes in a workflow',
    host: [],
    breaks: 'outcome',
    trace: ['the log is loaded', ...calls('upsert'), 'the process dies, and another resumes', 'the log is loaded'],
  },
  {
    name: "a host's event that overtakes the call in flight",
    plant: act('sendToWorkflow', misremembering({ inFlight: undefined }, takeHostEvent)),
    scenario: 'workflow',
    host: ['close'],
    breaks: 'outcome',
    trace: [...calls('write'), 'the host sends close to the workflow'],
  },
  {
    name: "a host's event that is lost behind the call in flight",
    plant: act('sendToWorkflow', (step, event) => step.context.ledger.round.inFlight || takeHostEvent(step, event)),
    scenario: 'workflow',
    host: ['close'],
    breaks: 'outcome',
    trace: [...calls('write'), 'the host sends close to the workflow', 'write#1 succeeds'],
  },
  {
    name: 'a change of the workflow that nobody is told of',
    plant: act('sendToWorkflow', without('announce', takeHostEvent)),
    scenario: 'workflow',
    breaks: 'workflow',
    trace: ['the host sends close to the workflow'],
  },
  {
    name: 'a change of the workflow that the log lacks',
    plant: act('sendToWorkflow', unstored('workflow_changed', takeHostEvent)),
    scenario: 'crashes in a workflow',
    host: ['close'],
    breaks: 'log',
    trace: ['the log is loaded', 'the host sends close to the workflow'],
  },
  {
    name: 'a guard that throws and stops nothing',
    plant: (machine) => machine.provide({ actions: { stopIfItFailed: nothing } }),
    scenario: 'briefs in a workflow',
    host: ['break'],
    breaks: 'abort',
    trace: ['the host sends break to the workflow', NO_BRIEF],
  },
];

function reopenCalls({ context }) {
  const { round } = context.ledger;
  const states = round.states.map((state) => (state === 'started' ? 'open' : state));
  context.ledger = { ...context.ledger, round: { ...round, states } };
}

/** What the search throws with the fault in place, or nothing if it misses it. */
export function catchFault({ plant, scenario, host }) {
  try {
    verify(modelFor({ ...scenarioNamed(scenario), ...(host && { host }) }, plant));
  } catch (error) {
    return error;
  }
}
