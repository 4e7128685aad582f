import * as z from 'zod';
import { createAgent, defineTool } from '../../src/index.ts';
import { fakeApi } from '../../src/testing/index.ts';
import { REFERENCE, scriptOf } from './scripts.ts';

const POLICIES = {
  read: { readOnly: true },
  grep: { readOnly: true },
  upsert: { idempotent: true },
  edit: {},
  deploy: { needsApproval: true },
};

/** The agent of the crash and two-writer suites, in a test or a child process. `effect` hears each run of a tool. */
export function editorAgent(client, store, effect, options = {}) {
  const tools = Object.entries(POLICIES).map(([name, policy]) =>
    defineTool({
      name,
      description: `The ${name} tool`,
      input: z.object({ path: z.string() }),
      ...policy,
      async run(_, context) {
        await effect(context.toolCallId, context);
        return `${context.toolCallId} done`;
      },
    }),
  );
  const base = createAgent({ client, model: 'claude-sonnet-5-6', system: 'You edit files.', tools });
  const helper = base.asTool({ name: 'helper', description: 'Ships a change' });
  return base.with({ store, tools: [...tools, helper], ...options });
}

/** Runs the reference Exchange with a model and tools that take no time. */
export const referenceAgent = (store) => editorAgent(fakeApi(scriptOf(REFERENCE)).client, store, () => {});

/** What a lone server does after any restart: sends its input again, then resumes and approves until the Exchange ends. */
export async function finish(agent, id, attend = (exchange) => exchange) {
  let result = await attend(
    agent.start(`Fix ${id}`, { conversationId: id, exchangeId: 'ex', onApproval: 'suspend' }),
  ).result.catch((error) => (error.code === 'duplicate_exchange' ? undefined : Promise.reject(error)));
  while (!result || result.stopReason === 'suspended') {
    const decisions = result?.pendingApprovals.map(({ toolCallId }) => ({ toolCallId, approved: true }));
    result = await attend(agent.resume(id, { decisions, onApproval: 'suspend', takeOver: true })).result;
  }
  return result;
}
