import * as approvals from '../../machines/exchange/approvals.ts';
import * as assistant from '../../machines/exchange/assistant-turn.ts';
import { isProceeding } from '../../machines/exchange/context.ts';
import { nextCall } from '../../machines/exchange/slots.ts';
import { action } from '../../machines/exchange/step.ts';
import * as tools from '../../machines/exchange/tool-turn.ts';
import { search } from '../../src/testing/model/search.ts';
import { modelFor, scenarioNamed } from './scenarios.ts';

const guard = (name, body) => (machine) => machine.provide({ guards: { [name]: body } });
const act = (name, body) => (machine) => machine.provide({ actions: { [name]: action(body) } });
const inChild = (child, plant) => (machine) =>
  machine.provide({ actors: { [child]: plant(machine.implementations.actors[child]) } });
const nothing = () => {};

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
    plant: act('keepResult', (step, { output }) =>
      tools.keepResult(step, { output: { ...output, settlement: undefined } }),
    ),
    scenario: 'queueing',
    breaks: 'oneResult',
    trace: [...calls('write'), 'write#1 succeeds'],
  },
  {
    name: 'a skipped approval',
    plant: inChild(
      'toolExecution',
      guard('needsApproval', () => false),
    ),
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
    name: 'an abort that tells no child',
    plant: act('abort', (step) => step.commit({ type: 'abort_requested' })),
    scenario: 'tools',
    breaks: 'abort',
    trace: ['the host sends abort'],
  },
  {
    name: 'a request after an abort',
    plant: guard('needsReply', ({ context }) => context.ledger.phase === 'input'),
    scenario: 'tools',
    breaks: 'abort',
    trace: ['the host sends abort'],
  },
  {
    name: 'a second run after a crash',
    plant: guard('isCutOff', () => false),
    scenario: 'crashes',
    host: [],
    breaks: 'atMostOnce',
    trace: ['the log is loaded', ...calls('write'), 'the process dies, and another resumes', 'the log is loaded'],
  },
  {
    name: 'a start that is not written ahead',
    plant: act('startCall', (step) => {
      tools.startCall(step);
      step.facts.length = 0;
    }),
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
        guards: { hasSteering: ({ context }) => context.ledger.inbox.length > 0, needsReply: needsReplyUnlessSteered },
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
    plant: guard('canAdmitCall', ({ context }) => nextCall(context) !== undefined && isProceeding(context)),
    scenario: '3 turns of 3 calls',
    breaks: 'overlap',
    trace: calls('read', 'migrate'),
  },
  {
    name: 'an early call that outlives its reply',
    plant: act('keepReply', (step, event) => {
      assistant.keepReply(step, event);
      step.commands.splice(0, Infinity, ...step.commands.filter(({ id }) => id === 'llmCall'));
    }),
    scenario: 'tools',
    host: ['abort'],
    breaks: 'noOrphan',
    trace: ['a reply begins', 'the model calls read#1', 'max_tokens cuts the reply', 'the host sends abort'],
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
    plant: act('planRetry', (step) => {
      assistant.planRetry(step);
      step.context.attempt = { ...step.context.attempt, number: 1 };
    }),
    scenario: 'failures',
    breaks: 'bounded',
    trace: ['the API is overloaded', 'the backoff ends'],
  },
  {
    name: 'a restored child that is trusted',
    plant: act('dropRestoredChildren', nothing),
    scenario: 'snapshots',
    breaks: 'noOrphan',
    trace: ['a snapshot is restored', 'the host sends abort'],
  },
  {
    name: 'a decision that wakes nobody',
    plant: guard('canGoOn', () => false),
    scenario: 'queueing',
    host: ['approve'],
    breaks: 'noDeadEnd',
    trace: [...calls('pay'), 'the host sends approve for pay#1'],
  },
  {
    name: 'an abort that no guard heeds',
    plant: guard('isAborted', () => false),
    scenario: 'tools',
    breaks: 'noThrow',
    trace: ['the host sends abort'],
  },
];

function needsReplyUnlessSteered({ context }) {
  return assistant.needsReply(context) && context.ledger.inbox.length === 0;
}

/** What the search throws with the fault in place, or nothing if it misses it. */
export function catchFault({ plant, scenario, host }) {
  try {
    search(modelFor({ ...scenarioNamed(scenario), ...(host && { host }) }, plant));
  } catch (error) {
    return error;
  }
}
