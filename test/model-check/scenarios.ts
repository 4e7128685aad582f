import { FAILURES, ODD_REPLIES } from '../../src/testing/explore/bounds.ts';
import { HOOK_THREW } from '../../src/testing/explore/moves/hooks.ts';
import { modelOf } from '../../src/testing/explore/options.ts';
import { castAgent } from './cast.ts';
import { extended } from './extend.ts';

const NOTHING_ODD = { replies: [], failures: [] };
const ALL_BUT_PAUSE = ODD_REPLIES.filter((reply) => reply !== 'pause');
const ALL_BUT_BAD_BLOCK = FAILURES.filter((failure) => failure !== 'badBlock');
const DECIDES = ['approve', 'deny'];
const RESULTS = { provide: { output: 'Blue' }, misprovide: { output: 7 }, decline: { error: 'No answer' } };
const WORKFLOW_EVENTS = ['open', 'close', 'break'];
const DELEGATE = { delegate: { prompt: 'Help.' } };
const NO_CRASH = { 'process.crash': 0, 'store.fill': 0 };

/** Between them these take every transition. Each turns on a few features, so that it stays small. */
export const QUICK = [
  {
    name: 'tools',
    tools: ['read', 'pay'],
    options: { maxTurns: 1 },
    host: ['abort', 'suspend', ...DECIDES],
    bounds: { turns: 1, calls: 2, tools: ['read', 'pay', 'missing'], replies: ['cut'], failures: [] },
  },
  {
    name: 'queueing',
    tools: ['write', 'pay', 'migrate'],
    options: { maxTurns: 1, maxConcurrentTools: 1 },
    host: ['abort', 'suspend', 'approve'],
    bounds: { turns: 1, calls: 2, ...NOTHING_ODD },
  },
  {
    name: 'replies',
    tools: ['write'],
    options: { maxTurns: 2, wrapUp: true, retry: { attempts: 1 } },
    input: { kind: 'event' },
    host: ['abort', 'steer'],
    bounds: { turns: 2, calls: 1, replies: ALL_BUT_PAUSE, failures: [], times: { steer: 1 } },
  },
  {
    name: 'pauses',
    host: ['abort', 'steer'],
    restores: true,
    bounds: { replies: ['pause'], failures: [], times: { steer: 1 } },
  },
  {
    name: 'late results',
    tools: ['write'],
    options: { maxTurns: 3 },
    host: ['notify', 'steer'],
    bounds: {
      turns: 1,
      calls: 1,
      replies: ['pause', 'cut', 'serverCall'],
      failures: [],
      times: { notify: 1, steer: 1, 'api.pause': 1 },
    },
  },
  {
    name: 'failures',
    options: { retry: { attempts: 2 }, fallbackModels: ['claude-haiku-5-5'] },
    host: ['abort', 'suspend'],
    restores: true,
    bounds: { replies: [], failures: FAILURES },
  },
  {
    name: 'threads',
    options: { thread: true },
    host: ['abort'],
    bounds: { replies: [], failures: ['threadLost'] },
  },
  {
    name: 'compaction',
    tools: ['write'],
    options: { maxTurns: 3, compaction: { atTokens: 100_000 }, retry: { attempts: 1 } },
    host: ['abort'],
    bounds: { turns: 2, calls: 1, replies: ['overflow', 'serverCall'], failures: ['tooLong', 'overloaded'] },
  },
  {
    name: 'hooks',
    tools: ['read', 'slow'],
    hooks: ['beforeToolCall', 'afterToolCall'],
    hasStopWhen: true,
    approver: 'function',
    host: ['abort'],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD },
  },
  {
    name: 'second checks',
    tools: ['pay'],
    hooks: ['beforeToolCall'],
    options: { maxTurns: 1 },
    host: ['abort', 'suspend', 'edit', ...DECIDES],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD },
  },
  {
    name: 'mending',
    tools: ['write'],
    options: { maxTurns: 2 },
    host: ['abort'],
    bounds: { turns: 1, calls: 1, replies: [], failures: ['badBlock', 'rejected'] },
  },
  {
    name: 'review',
    hooks: ['beforeFinish'],
    hasOutput: true,
    host: ['abort', 'steer'],
    bounds: { ...NOTHING_ODD, times: { steer: 1 } },
  },
  {
    name: 'no progress',
    tools: ['write'],
    host: [],
    bounds: { turns: 3, calls: 1, inputs: { write: {} }, ...NOTHING_ODD },
  },
  {
    name: 'no approver',
    tools: ['pay'],
    approver: 'nobody',
    host: [],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD },
  },
  {
    name: 'crashes',
    tools: ['write', 'upsert', 'pay'],
    options: { maxTurns: 1 },
    isStored: true,
    host: ['abort', 'suspend', 'steer', ...DECIDES],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD, times: { steer: 1 } },
  },
  {
    name: 'snapshots',
    tools: ['read', 'pay'],
    options: { maxTurns: 1 },
    restores: true,
    host: ['abort', ...DECIDES],
    bounds: { turns: 1, calls: 2, ...NOTHING_ODD },
  },
  {
    name: 'snapshots of a queue',
    tools: ['write', 'pay'],
    options: { maxTurns: 1, maxConcurrentTools: 1 },
    restores: true,
    host: ['approve'],
    bounds: { turns: 1, calls: 3, ...NOTHING_ODD },
  },
  {
    name: 'two events at once',
    tools: ['read', 'pay'],
    options: { maxTurns: 2, compaction: { atTokens: 100_000 } },
    host: ['abort', 'suspend', 'approve'],
    followers: [{ type: 'abort' }, { type: 'suspend' }, { type: 'fault', error: HOOK_THREW }],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD },
  },
  {
    name: 'crashes in a summary',
    tools: ['write'],
    options: { maxTurns: 2, compaction: { atTokens: 100_000 } },
    isStored: true,
    host: ['suspend'],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD },
  },
  {
    name: 'sub-agent',
    tools: ['delegate', 'pay'],
    options: { maxTurns: 1 },
    isStored: true,
    approver: 'resume',
    host: ['abort', 'suspend'],
    bounds: {
      turns: 1,
      calls: 1,
      inputs: DELEGATE,
      ...NOTHING_ODD,
      times: NO_CRASH,
    },
  },
  {
    name: 'sub-agent approvals',
    tools: ['delegate', 'write'],
    options: { maxTurns: 1, maxConcurrentTools: 1 },
    host: ['abort', 'suspend', ...DECIDES],
    bounds: { turns: 1, calls: 2, inputs: DELEGATE, ...NOTHING_ODD },
  },
  {
    name: 'snapshots of a sub-agent',
    tools: ['delegate', 'write'],
    options: { maxTurns: 1, maxConcurrentTools: 1 },
    restores: true,
    host: ['abort', ...DECIDES],
    bounds: { turns: 1, calls: 2, inputs: DELEGATE, ...NOTHING_ODD },
  },
  {
    name: 'conversation',
    machine: (agent) => agent.conversationMachine,
    tools: ['pay'],
    options: { maxTurns: 1 },
    host: ['input', 'abort', 'steer', ...DECIDES],
    bounds: { turns: 1, calls: 1, exchanges: 3, ...NOTHING_ODD, times: { input: 2, steer: 1 } },
  },
  {
    name: 'briefs',
    tools: ['write', 'read'],
    hooks: ['beforeLlmCall'],
    options: { maxTurns: 2, retry: { attempts: 2 } },
    host: ['abort'],
    bounds: {
      turns: 1,
      calls: 1,
      replies: [],
      failures: ['noSystemRole', 'overloaded'],
      times: { 'api.overloaded': 1 },
    },
  },
  {
    name: 'a model that is too small',
    tools: ['write'],
    hooks: ['beforeLlmCall'],
    options: { maxTurns: 2, compaction: { atTokens: 100_000 } },
    host: [],
    bounds: { turns: 1, calls: 1, replies: ['overflow'], failures: ['tooLong'], times: { 'brief.guidance': 0 } },
  },
  {
    name: 'crashes in a brief',
    hooks: ['beforeLlmCall'],
    isStored: true,
    host: ['suspend'],
    bounds: { replies: [], failures: ['noSystemRole'], times: { 'brief.model': 0 } },
  },
  {
    name: 'results',
    tools: ['ask', 'pay'],
    options: { maxTurns: 1 },
    host: ['abort', 'suspend', 'approve', 'provide', 'misprovide', 'decline'],
    bounds: { turns: 1, calls: 2, ...NOTHING_ODD, times: { provideResult: 2 } },
  },
  {
    name: 'results in a queue',
    tools: ['ask', 'write'],
    options: { maxTurns: 1, maxConcurrentTools: 1 },
    restores: true,
    host: ['provide'],
    bounds: { turns: 1, calls: 3, ...NOTHING_ODD },
  },
  {
    name: 'crashes in a wait',
    tools: ['hook', 'sign'],
    options: { maxTurns: 1 },
    isStored: true,
    host: ['abort', 'suspend', 'approve', 'provide', 'misprovide'],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD },
  },
  {
    name: 'hooks on a result',
    tools: ['hook'],
    hooks: ['beforeToolCall', 'afterToolCall'],
    options: { maxTurns: 1 },
    host: ['abort', 'approve', 'provide', 'decline'],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD, times: { provideResult: 2 } },
  },
  {
    name: 'no provider',
    tools: ['ask'],
    approver: 'nobody',
    host: [],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD },
  },
  {
    name: 'results after a suspension',
    tools: ['ask', 'delegate'],
    below: 'result',
    options: { maxTurns: 1 },
    isStored: true,
    approver: 'resume',
    host: ['abort', 'provide', 'misprovide'],
    bounds: { turns: 1, calls: 1, inputs: DELEGATE, ...NOTHING_ODD, times: NO_CRASH },
  },
  {
    name: 'sub-agent results',
    tools: ['delegate', 'write'],
    below: 'result',
    options: { maxTurns: 1, maxConcurrentTools: 1 },
    host: ['abort', 'suspend', 'provide', 'misprovide'],
    bounds: { turns: 1, calls: 2, inputs: DELEGATE, ...NOTHING_ODD, times: { provideResult: 2 } },
  },
  {
    name: 'stopWhen over a sub-agent',
    tools: ['delegate', 'pay', 'ask'],
    below: 'nothing',
    hasStopWhen: true,
    options: { wrapUp: true, maxConcurrentTools: 1 },
    host: ['abort', 'suspend', 'approve', 'provide'],
    bounds: { turns: 1, calls: 2, inputs: DELEGATE, ...NOTHING_ODD, times: { provideResult: 1 } },
  },
  {
    name: 'workflow',
    tools: ['write', 'pay'],
    governs: ['write', 'pay'],
    options: { maxTurns: 1 },
    host: ['abort', 'approve', 'close', 'break'],
    bounds: { turns: 1, calls: 2, ...NOTHING_ODD, times: { workflow: 1 } },
  },
  {
    name: 'briefs in a workflow',
    tools: ['read', 'write'],
    governs: ['write'],
    hooks: ['beforeLlmCall'],
    options: { maxTurns: 1 },
    host: ['abort', 'close', 'break'],
    followers: [{ type: 'workflow', event: { type: 'close' } }],
    bounds: { turns: 1, calls: 1, replies: [], failures: ['noSystemRole'], times: { workflow: 1, 'brief.model': 0 } },
  },
  {
    name: 'guards',
    tools: ['write', 'pay'],
    governs: ['write', 'pay'],
    options: { maxTurns: 1 },
    host: ['approve', 'close'],
    bounds: {
      turns: 1,
      calls: 1,
      inputs: { write: [{}, { refused: true }, { broken: true }], pay: [{}, { refused: true }, { broken: true }] },
      outputs: { write: ['Done.', 'broken'] },
      ...NOTHING_ODD,
      times: { workflow: 1 },
    },
  },
  {
    name: 'crashes in a workflow',
    tools: ['write', 'upsert'],
    governs: ['write', 'upsert'],
    options: { maxTurns: 1 },
    isStored: true,
    host: ['abort', 'close'],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD, times: { workflow: 1 } },
  },
  {
    name: 'governed conversation',
    machine: (agent) => agent.conversationMachine,
    tools: ['ask'],
    governs: ['ask'],
    options: { maxTurns: 1 },
    host: ['input', 'provide', 'close', 'open'],
    bounds: { turns: 1, calls: 1, exchanges: 2, ...NOTHING_ODD, times: { input: 2, workflow: 2 } },
  },
];

/** These cross the features with each other, and go deeper. */
export const DEEP = [
  {
    name: '3 turns of 3 calls',
    tools: ['read', 'pay', 'migrate'],
    options: { maxTurns: 3 },
    host: ['abort', 'steer', ...DECIDES],
    bounds: { turns: 3, calls: 3, ...NOTHING_ODD, times: { steer: 1 } },
  },
  {
    name: 'crashes in parallel calls',
    tools: ['read', 'write', 'pay'],
    options: { maxTurns: 2 },
    isStored: true,
    host: ['abort', 'suspend', ...DECIDES],
    bounds: { turns: 1, calls: 2, ...NOTHING_ODD },
  },
  {
    name: 'crashes at the limits',
    tools: ['write'],
    hooks: ['beforeFinish'],
    hasStopWhen: true,
    options: { maxTurns: 1, wrapUp: true, compaction: { atTokens: 100_000 }, retry: { attempts: 2 } },
    isStored: true,
    host: ['abort', 'suspend'],
    bounds: { turns: 1, calls: 1, replies: ['cut', 'overflow'], failures: ['overloaded'] },
  },
  {
    name: 'hooks in parallel calls',
    tools: ['read', 'slow', 'migrate'],
    hooks: ['beforeToolCall', 'afterToolCall'],
    options: { maxTurns: 1, maxConcurrentTools: 2 },
    approver: 'function',
    host: ['abort', 'suspend', ...DECIDES],
    bounds: { turns: 1, calls: 2, replies: ['refusal'], failures: ['disconnect'], times: { 'api.disconnect': 1 } },
  },
  {
    name: 'every reply and failure',
    tools: ['read'],
    options: { maxTurns: 2, wrapUp: true, compaction: { atTokens: 100_000 }, retry: { attempts: 2 } },
    host: ['abort'],
    bounds: { turns: 1, calls: 1, replies: ODD_REPLIES, failures: ALL_BUT_BAD_BLOCK, times: { 'api.pause': 1 } },
  },
  {
    name: 'steering in every reply',
    tools: ['read'],
    options: { maxTurns: 2, wrapUp: true, compaction: { atTokens: 100_000 }, retry: { attempts: 1 } },
    host: ['abort', 'steer'],
    bounds: { turns: 1, calls: 1, replies: ODD_REPLIES, failures: ['tooLong'], times: { steer: 1, 'api.pause': 1 } },
  },
  {
    name: 'crashes while mending',
    tools: ['write'],
    options: { maxTurns: 2, retry: { attempts: 2 } },
    isStored: true,
    host: ['abort', 'suspend', 'steer'],
    bounds: {
      turns: 1,
      calls: 1,
      replies: [],
      failures: ['badBlock', 'overloaded'],
      times: { steer: 1, 'store.fill': 0 },
    },
  },
  {
    name: 'crashes in governed calls',
    tools: ['upsert', 'pay', 'hook'],
    governs: ['upsert', 'pay', 'hook'],
    options: { maxTurns: 1 },
    isStored: true,
    host: ['abort', 'suspend', 'approve', 'provide', 'close', 'break'],
    bounds: { turns: 1, calls: 1, ...NOTHING_ODD, times: { workflow: 1, provideResult: 1 } },
  },
];

const EVERYTHING = {
  tools: ['read', 'write', 'pay', 'migrate', 'upsert', 'slow'],
  hooks: ['afterToolCall', 'beforeFinish'],
  hasStopWhen: true,
  options: {
    maxTurns: 4,
    wrapUp: true,
    maxConcurrentTools: 2,
    compaction: { atTokens: 100_000 },
    retry: { attempts: 2 },
    fallbackModels: ['claude-haiku-5-5'],
  },
  host: ['abort', 'suspend', 'steer', ...DECIDES],
  bounds: { turns: 4, calls: 4, replies: ODD_REPLIES, failures: FAILURES },
};
const CHECKED = [...EVERYTHING.hooks, 'beforeToolCall'];
const GOVERNED = {
  ...EVERYTHING,
  tools: ['write', 'read', 'pay', 'upsert', 'slow', 'ask', 'sign'],
  governs: ['write', 'pay', 'upsert', 'slow', 'sign'],
  hooks: [...EVERYTHING.hooks, 'beforeLlmCall'],
  host: [...EVERYTHING.host, ...Object.keys(RESULTS), ...WORKFLOW_EVENTS],
};

/** Every feature at once is too large to search, so these are sampled. */
export const SAMPLED = [
  { ...EVERYTHING, name: 'a store', isStored: true },
  { ...EVERYTHING, name: 'a store, hooks and onApproval', isStored: true, hooks: CHECKED, approver: 'function' },
  { ...EVERYTHING, name: 'a store that suspends for approval', isStored: true, approver: 'resume' },
  { ...EVERYTHING, name: 'snapshots and hooks', restores: true, hooks: CHECKED },
  { ...GOVERNED, name: 'a workflow, briefs and results in a store', isStored: true },
  { ...GOVERNED, name: 'a workflow, briefs and results in snapshots', restores: true },
  {
    ...EVERYTHING,
    name: 'a conversation',
    machine: (agent) => agent.conversationMachine,
    restores: true,
    host: ['input', 'abort', 'steer', ...DECIDES],
    bounds: { ...EVERYTHING.bounds, exchanges: Infinity },
  },
];

export const scenarioNamed = (name) => [...QUICK, ...DEEP].find((scenario) => scenario.name === name);

/** `plant` changes the agent's chart. */
export function modelFor(scenario, plant = (machine) => machine) {
  const { host, bounds, restores } = scenario;
  const { machine, input } = rootFor(scenario, castAgent(scenario).agent);
  const times = { 'process.restore': Infinity, ...bounds.times };
  const events = (_, pending, awaited) =>
    host.flatMap((type) => {
      if (type in RESULTS)
        return awaited.map(({ toolCallId }) => ({ type: 'provideResult', toolCallId, ...RESULTS[type] }));
      if (WORKFLOW_EVENTS.includes(type)) return { type: 'workflow', event: { type } };
      if (type === 'edit')
        return pending.map(({ toolCallId }) => ({ type: 'approve', toolCallId, input: { edited: toolCallId } }));
      if (DECIDES.includes(type)) return pending.map(({ toolCallId }) => ({ type, toolCallId }));
      if (type === 'notify') return { type, id: 'late', content: 'A late result.' };
      return type === 'steer' || type === 'input' ? { type, prompt: `Some ${type}.` } : { type };
    });
  const options = { input, events, restores, agents: 'steps', bounds: { ...bounds, times } };
  return extended(modelOf(plant(machine), options), scenario);
}

export function rootFor({ machine, input }, agent) {
  return machine ? { machine: machine(agent), input } : { machine: agent.machine, input: { prompt: 'Go.', ...input } };
}
