import { createAgent, defineTool } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import * as z from 'zod';
import { hostOf } from './host.ts';

/** The logic that a snapshot was taken of, by the name that the fixture gives it. */
export const ROOTS = {
  machine: (agent, input) => ({ logic: agent.machine, input }),
  host: (agent, input) => ({ logic: hostOf(agent.machine, input) }),
  conversation: (agent) => ({ logic: agent.conversationMachine }),
  stored: (agent, input) => ({ logic: agent.storedMachine, input }),
  'stored host': (agent, input) => ({ logic: hostOf(agent.storedMachine, input) }),
};

const POLICIES = {
  read: { readOnly: true },
  write: {},
  lock: { exclusive: true },
  pay: { needsApproval: true },
  ship: {},
  refund: { needsApproval: true },
};

const callOf = (tool) => ({ tool, id: tool, input: tool === 'clerk' ? { prompt: 'Help' } : {} });

/** A model that makes its calls unless the history shows that it has, and then answers. */
function replyTo({ compaction, system, history }, { calls = [], clerkCalls = [], answer = 'Done' }) {
  if (compaction) return 'So far';
  const due = system ? clerkCalls : calls;
  const hasCalled = /"type":"(tool_use|compaction)"/.test(JSON.stringify(history));
  if (due.length > 0 && !hasCalled) return due.map(callOf);
  return system ? 'Helped' : answer;
}

/**
 * The agent that the released build ran when the snapshots were saved, from a fixture's `setup`. `ran` names each tool
 * that runs, and `scopes` holds the host's value that each was given.
 */
export function agentFor(setup, store = undefined) {
  const { calls = [], clerkCalls = [], options, reviews, checksProgress } = setup;
  const ran = [];
  const scopes = [];
  const api = fakeApi((request) => replyTo(request, setup));
  const common = { client: api.client, model: 'claude-sonnet-5-6' };
  const toolOf = (name) => {
    if (name === 'clerk')
      return createAgent({ ...common, system: 'Clerk', tools: clerkCalls.map(toolOf) }).asTool({
        name,
        description: name,
      });
    const run = (_input, { context }) => {
      ran.push(name);
      scopes.push(context);
      return `${name} done`;
    };
    return defineTool({ name, description: name, input: z.object({}), ...POLICIES[name], run });
  };
  const agent = createAgent({
    ...common,
    ...options,
    store,
    tools: calls.map(toolOf),
    output: reviews ? z.object({ ok: z.boolean() }) : undefined,
    stopWhen: checksProgress ? async () => false : undefined,
  });
  return { api, ran, scopes, agent: agent.with({ context: (scope) => scope }) };
}
