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
};

/** For a search, in which nothing runs. */
const EMPTY_STAGE = { client: fakeApi([]).client };

/**
 * A scenario's agent. Its tools and hooks do nothing until the stage gives them their cue, which is the second half of
 * a move's type.
 */
export function castAgent({ tools = [], hooks = [], options = {}, hasOutput, hasStopWhen }, stage = EMPTY_STAGE) {
  const given = new Map();
  const cue = async (key) => {
    given.set(key, await stage.cue(key));
    return given.get(key);
  };
  const orThrow = (verdict) => {
    if (verdict === 'throw' || verdict === 'hookThrows') throw new Error('Host code threw.');
    return verdict;
  };

  const tool = (name) =>
    defineTool({
      name,
      description: `The ${name} tool`,
      input: z.looseObject({}).refine(async ({ edited }) => !edited || (await cue(`check ${edited}`)) !== 'invalid'),
      ...POLICIES[name],
      async run(_, { toolCallId }) {
        stage.ran(toolCallId, name === 'slow');
        if ((await cue(`tool ${toolCallId}`)) === 'fail') throw new Error('It failed.');
        return 'Done.';
      },
    });

  const allHooks = {
    // The schema has taken the cue for an edited input, and must not wait for another when it parses what we return.
    async beforeToolCall({ toolCallId, input: { edited, ...input } }) {
      const key = `check ${toolCallId}`;
      const verdict = orThrow(edited ? given.get(key) : await cue(key));
      return { action: verdict === 'pass' ? 'allow' : verdict, input };
    },
    afterToolCall: ({ toolCallId }) => void orThrow(given.get(`tool ${toolCallId}`)),
    async beforeFinish() {
      const verdict = orThrow(hasOutput ? given.get('review') : await cue('review'));
      return verdict === 'feedback' ? { feedback: 'Try again.' } : undefined;
    },
  };

  const agent = createAgent({
    client: stage.client,
    model: MODEL,
    tools: tools.map((name) => (name === 'delegate' ? subAgent(stage) : tool(name))),
    hooks: Object.fromEntries(hooks.map((name) => [name, allHooks[name]])),
    ...(hasOutput && { output: z.object({}).refine(async () => (await cue('review')) !== 'invalid') }),
    ...(hasStopWhen && { stopWhen: async () => orThrow(await cue('stopWhen')) === 'stop' }),
    ...options,
  });
  return { agent, approver: async () => orThrow(await cue('approver')) === 'approve' };
}

/** A real sub-agent, on an API of its own. Its prompt is the same for every call, so one runs at a time. */
function subAgent(stage) {
  const input = z.looseObject({});
  const nested = defineTool({ name: 'nested', description: 'Gated', input, needsApproval: true, run: () => 'Done.' });
  const { client } = fakeApi(async () => {
    const verdict = await stage.cue('subAgent');
    if (verdict.type === 'tool.subAgentAsks') return [{ tool: 'nested', id: `sub_${verdict.toolCallId}` }];
    return verdict.type === 'tool.fail' ? { status: 403 } : 'Done.';
  });
  return createAgent({ client, model: MODEL, tools: [nested] }).asTool({ name: 'delegate', description: 'An agent' });
}
