import * as ours from 'turnchart';
import { checkAgent, fakeApi } from 'turnchart/testing';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { MODEL, resultsIn, scripted, spyTool } from '../support/agent.ts';
import { hostOf } from './host.ts';

const c = { conversationId: 'c' };
const delegates = [[{ tool: 'clerk', id: 'h', input: { prompt: 'Pay' } }], 'Done.'];

function clerkOf({ createAgent }) {
  const pay = spyTool('pay', { needsApproval: true });
  const { client } = fakeApi([[{ tool: 'pay', id: 'p' }], 'Paid.']);
  return {
    pay,
    clerk: createAgent({ client, model: MODEL, tools: [pay] }).asTool({ name: 'clerk', description: 'Pays' }),
  };
}

/** Runs a lead through its sub-agent's approval, with a suspension between. */
async function expectDelegates(tool, pay, answer = 'Paid.') {
  const { agent } = scripted(delegates, { tools: [tool], store: ours.memoryStore() });
  expect((await agent.run('Go', c)).pendingApprovals).toMatchObject([{ toolCallId: 'p' }]);
  const { messages, llmCalls } = await agent.resume('c', { decisions: [{ toolCallId: 'p', approved: true }] }).result;
  expect([resultsIn(messages)[0].content, llmCalls.length, pay.runs.length]).toEqual([answer, 4, 1]);
}

describe('two copies of the package in one process', () => {
  let theirs = ours;
  beforeAll(async () => {
    vi.resetModules();
    theirs = await import('turnchart');
    expect(theirs.createAgent).not.toBe(ours.createAgent);
  });

  it("run each other's agents as sub-agents", () => {
    const { clerk, pay } = clerkOf(theirs);
    return expectDelegates(clerk, pay);
  });

  it("watch, view and intercept each other's actors", async () => {
    const { client } = fakeApi(['Hello.']);
    const host = createActor(hostOf(theirs.createAgent({ client, model: MODEL }).machine, { prompt: 'Hi' })).start();
    const heard = [];
    ours.watch(host, ({ type }) => heard.push(type));
    ours.intercept(host, ({ type }) => heard.push(type));
    const view = ours.createView(host);
    await toPromise(host);
    expect(heard).toEqual(expect.arrayContaining(['llm_call', 'text_delta']));
    expect(view.getSnapshot().transcript.map(({ text }) => text)).toEqual(['Hi', 'Hello.']);
    expect(theirs.createView(host)).toBe(view);
  });

  it("know each other's errors", async () => {
    const agent = theirs.createAgent({
      client: fakeApi([{ status: 403 }]).client,
      model: MODEL,
      store: ours.memoryStore(),
    });
    await expect(agent.run('Hi')).rejects.toBeInstanceOf(ours.ExchangeError);
    await expect(agent.fork('none')).rejects.toBeInstanceOf(ours.ConversationError);
    expect(new Error('Another') instanceof ours.ExchangeError).toBe(false);
  });

  it("check each other's agents", async () => {
    const agent = theirs.createAgent({ client: fakeApi([]).client, model: MODEL, tools: [spyTool('look')] });
    const script = [[{ tool: 'look' }], 'Done.'];
    const check = checkAgent({ agent, prompt: 'Go', script, invariants: { never: () => false } });
    await expect(check).rejects.toMatchObject({ invariant: 'never' });
  });
});

describe("a tool that wraps a sub-agent's run", () => {
  it('keeps its approvals, its usage and its place in the log', () => {
    const { clerk, pay } = clerkOf(ours);
    const run = async (input, options) => `Wrapped: ${await clerk.run(input, { ...options })}`;
    return expectDelegates({ ...clerk, run }, pay, 'Wrapped: Paid.');
  });

  it('is told what it must pass on', async () => {
    const { clerk } = clerkOf(ours);
    const { agent } = scripted(delegates, { tools: [{ ...clerk, run: (input) => clerk.run(input) }] });
    expect(resultsIn((await agent.run('Go')).messages)[0].content).toMatch(/needs the second argument/);
  });
});

it.each(['readOnly', 'idempotent', 'needsAproval', 'run'])('asTool refuses the option %s', (option) => {
  expect(() => scripted([]).agent.asTool({ name: 'a', description: '', [option]: true })).toThrow(option);
});
