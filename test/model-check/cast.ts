import { createMachine } from 'xstate';
import * as z from 'zod';
import { createAgent, defineTool } from '../../src/index.ts';
import { fakeApi } from '../../src/testing/index.ts';

const MODEL = 'claude-sonnet-5-6';

const POLICIES = {
  read: { readOnly: true },
  write: {},
  pay: { needsApproval: true },
  migrate: { exclusive: true },
  upsert: { idempotent: true },
  slow: { timeoutMs: 1000 },
  // These three get their results from outside.
  ask: { output: z.string() },
  hook: { output: z.string(), timeoutMs: 1000 },
  sign: { output: z.string(), needsApproval: true },
};

/**
 * Governs these tools. Each is taken once the host has opened the workflow, and not if its input says `refused`. The
 * host's `close` shuts it again. The guards throw on the event `break`, on a `broken` input and on a `broken` output.
 */
function workflowOver(names) {
  const holds = ({ event }) => {
    if (event.type === 'break' || event.input?.broken || event.output === 'broken') throw new Error('The guard threw.');
    return !event.input?.refused;
  };
  const each = (suffix, transition) => Object.fromEntries(names.map((name) => [name + suffix, transition]));
  const endings = {
    ...each('.done', { guard: holds, target: 'open' }),
    ...each('.error', 'shut'),
    ...each('.unknown', 'lost'),
  };
  return createMachine({
    id: 'workflow',
    initial: 'open',
    on: { break: { guard: holds, target: '.lost' } },
    states: {
      open: { description: 'Go ahead.', on: { ...each('', { guard: holds, target: 'busy' }), close: 'shut' } },
      busy: { on: { ...endings, close: 'lost' } },
      shut: { on: { open: 'open' } },
      lost: { type: 'final' },
    },
  });
}

/** For a search, in which nothing runs. */
const EMPTY_STAGE = { client: fakeApi([]).client };

/**
 * A scenario's agent. Its tools and hooks do nothing until the stage gives them their cue, which is the second half of
 * a move's type.
 */
export function castAgent(
  { tools = [], governs, below, hooks = [], options = {}, hasOutput, hasStopWhen },
  stage = EMPTY_STAGE,
) {
  const given = new Map();
  const cue = async (key) => {
    given.set(key, await stage.cue(key));
    return given.get(key);
  };
  const orThrow = (verdict) => {
    if (verdict === 'throw' || verdict === 'hookThrows') throw new Error('Host code threw.');
    return verdict;
  };

  async function run(_, { toolCallId }) {
    stage.ran(toolCallId);
    const verdict = await cue(`tool ${toolCallId}`);
    if (verdict === 'fail') throw new Error('It failed.');
    return verdict === 'broken' ? verdict : 'Done.';
  }

  const tool = (name) =>
    defineTool({
      name,
      description: `The ${name} tool`,
      input: z.looseObject({}).refine(async ({ edited }) => !edited || (await cue(`check ${edited}`)) !== 'invalid'),
      ...POLICIES[name],
      ...(POLICIES[name].output ? {} : { run }),
    });

  const allHooks = {
    async beforeLlmCall() {
      const { type, brief } = await cue('brief');
      return orThrow(type.slice('brief.'.length)) === 'stop' ? { action: 'stop' } : brief;
    },
    // The schema has taken the cue for an edited input, and must not wait for another when it parses what we return.
    async beforeToolCall({ toolCallId, input: { edited, ...input } }) {
      const key = `check ${toolCallId}`;
      const verdict = orThrow(edited ? given.get(key) : await cue(key));
      return { action: verdict === 'pass' ? 'allow' : verdict, input };
    },
    async afterToolCall({ toolCallId, name }) {
      const key = `tool ${toolCallId}`;
      orThrow(POLICIES[name].output ? await cue(key) : given.get(key));
    },
    async beforeFinish() {
      const verdict = orThrow(hasOutput ? given.get('review') : await cue('review'));
      return verdict === 'feedback' ? { feedback: 'Try again.' } : undefined;
    },
  };

  const cast = tools.map((name) => (name === 'delegate' ? subAgent(stage, given, below) : tool(name)));
  // While a sub-agent runs, the move that made it take a turn has the answer.
  const stopWhen = async ({ lastCalls }) =>
    orThrow(lastCalls.length > 0 ? await cue('stopWhen') : given.get('below')) === 'stop';
  const agent = createAgent({
    client: stage.client,
    model: MODEL,
    tools: cast,
    ...(governs && {
      workflow: { machine: workflowOver(governs), governs: cast.filter(({ name }) => governs.includes(name)) },
    }),
    hooks: Object.fromEntries(hooks.map((name) => [name, allHooks[name]])),
    ...(hasOutput && { output: z.object({}).refine(async () => (await cue('review')) !== 'invalid') }),
    ...(hasStopWhen && { stopWhen }),
    ...options,
  });
  return { agent, approver: async () => orThrow(await cue('approver')) === 'approve' };
}

/** A real sub-agent, on an API of its own. Its prompt is the id of its call, by which it gets its cue. */
function subAgent(stage, given, below = 'approval') {
  const fields = {
    approval: { needsApproval: true, run: () => 'Done.' },
    result: { output: z.string() },
    nothing: { run: () => 'Done.' },
  }[below];
  const nested = defineTool({ name: 'nested', description: 'Below', input: z.looseObject({}), ...fields });
  const { client } = fakeApi(async ({ history }) => {
    const [toolCallId] = /call_[\d_]+/.exec(JSON.stringify(history[0]));
    const { type } = await stage.cue(`subAgent ${toolCallId}`);
    given.set('below', { 'tool.subAgentStops': 'stop', 'tool.subAgentFaults': 'throw' }[type]);
    if (given.get('below')) return [{ tool: 'missing' }];
    if (type.startsWith('tool.subAgent')) return [{ tool: 'nested', id: `sub_${toolCallId}` }];
    return type === 'tool.fail' ? { status: 403 } : 'Done.';
  });
  const tool = createAgent({ client, model: MODEL, tools: [nested] }).asTool({
    name: 'delegate',
    description: 'An agent',
  });
  const run = (_, options) => tool.run({ prompt: options.toolCallId }, options);
  return { ...tool, run: Object.assign(run, tool.run) };
}
