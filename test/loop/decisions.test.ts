import { createView, defineTool, intercept, memoryStore } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { createActor, waitFor } from 'xstate';
import * as z from 'zod';
import { collect, next, resultsIn, scripted, settled, spyTool } from '../support/agent.ts';

const c = { conversationId: 'c' };

/** An agent whose one call, for 5 dollars, needs approval. The schema turns dollars into cents. */
function payer(options = {}) {
  const paid = [];
  const pay = defineTool({
    name: 'pay',
    description: 'Pays',
    input: z.object({
      amount: z
        .number()
        .max(1000)
        .transform((dollars) => dollars * 100),
    }),
    needsApproval: true,
    run: ({ amount }) => `Paid ${paid[paid.push(amount) - 1]}.`,
  });
  const script = [[{ tool: 'pay', id: 'p', input: { amount: 5 } }], 'Done.'];
  return { paid, ...scripted(script, { tools: [pay], store: memoryStore(), ...options }) };
}

const WAYS = {
  approve(agent, input) {
    const exchange = agent.start('Go', c);
    exchange.on('approval_request', ({ toolCallId }) => exchange.approve(toolCallId, { input }));
    return exchange.result;
  },
  onApproval: (agent, input) => agent.run('Go', { ...c, onApproval: () => ({ approved: true, input }) }),
  async resume(agent, input) {
    await agent.run('Go', c);
    return agent.resume('c', { decisions: [{ toolCallId: 'p', approved: true, input }] }).result;
  },
};

describe.each(Object.entries(WAYS))('input that an approver changes through %s', (_, decide) => {
  it('is what runs and what the transcript shows, and the model is told', async () => {
    const { agent, paid } = payer();
    const { messages } = await decide(agent, { amount: 2 });
    expect(paid).toEqual([200]);
    expect(messages[1].content[0].input).toEqual({ amount: 5 });
    expect(resultsIn(messages)[0].content).toBe('Paid 200.\n[The approver changed the input to: {"amount":2}]');
    expect((await agent.load('c')).transcript.find(({ type }) => type === 'tool').input).toEqual({ amount: 2 });
  });

  it('is validated', async () => {
    const { agent, paid } = payer();
    const [result] = resultsIn((await decide(agent, { amount: 5000 })).messages);
    expect([paid, result.is_error]).toEqual([[], true]);
    expect(result.content).toMatch(/Invalid input.*approver changed/s);
  });

  it('passes the policy afresh, which may deny it or change it', async () => {
    const beforeToolCall = ({ input: { amount } }) =>
      amount > 100 ? { action: 'deny' } : { input: { amount: Math.min(amount, 10) } };
    const [denied, capped] = [payer({ hooks: { beforeToolCall } }), payer({ hooks: { beforeToolCall } })];
    await decide(denied.agent, { amount: 700 });
    await decide(capped.agent, { amount: 50 });
    expect([denied.paid, capped.paid]).toEqual([[], [1000]]);
  });

  it.each([[{ amount: 5 }], [{ amount: 500 }]])('is no change if it only echoes the request: %j', async (input) => {
    const { agent, paid } = payer();
    expect(resultsIn((await decide(agent, input)).messages)[0].content).toBe('Paid 500.');
    expect(paid).toEqual([500]);
  });
});

it('a request shows its input in both forms, to a listener, a view, a result and load', async () => {
  const { agent } = payer();
  const request = { toolCallId: 'p', name: 'pay', input: { amount: 500 }, rawInput: { amount: 5 } };
  const exchange = agent.start('Go', c);
  expect(await next(exchange, 'approval_request')).toMatchObject(request);
  expect(createView(exchange.actor).getSnapshot().pendingApprovals).toEqual([request]);
  exchange.suspend();
  expect((await exchange.result).pendingApprovals).toEqual([request]);
  expect((await agent.load('c')).pendingApprovals).toEqual([request]);
});

it('a wrong option of approve or deny throws at once', () => {
  const exchange = payer().agent.start('Go');
  expect(() => exchange.approve('p', { inputs: {} })).toThrow(/no option `inputs`/);
  expect(() => exchange.approve('p', { input: { n: 1n } })).toThrow(/`input` must be JSON/);
  expect(() => exchange.deny('p', 'No.', { input: {} })).toThrow(/no option `input`/);
  exchange.abort();
});

describe('the policy is asked again just before an approved call runs', () => {
  it('with the present context and the approval, and its denial stands', async () => {
    const asked = [];
    const beforeToolCall = ({ approval }, { context }) => {
      asked.push([approval?.by, context.mayPay]);
      return context.mayPay ? undefined : { action: 'deny', reason: 'No longer allowed.' };
    };
    const { agent, paid } = payer({ hooks: { beforeToolCall } });
    await agent.run('Go', { ...c, context: { mayPay: true } });
    const decisions = [{ toolCallId: 'p', approved: true, by: 'manager' }];
    const { messages } = await agent.resume('c', { decisions, context: { mayPay: false } }).result;
    expect(asked).toEqual([
      [undefined, true],
      ['manager', false],
    ]);
    expect([paid, resultsIn(messages)[0].content]).toEqual([[], expect.stringContaining('No longer allowed.')]);
  });

  it('after any wait for a place', async () => {
    const world = { isOpen: true };
    const tools = [
      spyTool('pay', { needsApproval: true }),
      spyTool('close', { run: async () => Object.assign(world, await Promise.resolve({ isOpen: false })) }),
    ];
    const hooks = { beforeToolCall: () => (world.isOpen ? undefined : { action: 'deny' }) };
    const exchange = scripted([[{ tool: 'pay', id: 'p' }, { tool: 'close' }], 'Done.'], {
      tools,
      hooks,
      maxConcurrentTools: 1,
    }).agent.start('Go');
    exchange.on('tool_start', () => exchange.approve('p'));
    await exchange.result;
    expect(tools.map(({ runs }) => runs.length)).toEqual([0, 1]);
  });

  it('and cannot then change the input, or ask a second time', async () => {
    const beforeToolCall = ({ approval }) => approval && { action: 'ask', input: { amount: 900 } };
    const { agent, paid } = payer({ hooks: { beforeToolCall } });
    await agent.run('Go', { onApproval: () => true });
    expect(paid).toEqual([500]);
  });

  it('and fails closed if it throws', async () => {
    const { agent, paid } = payer({
      hooks: { beforeToolCall: ({ approval }) => approval && Promise.reject(new Error('Down')) },
    });
    expect((await settled(agent.run('Go', { onApproval: () => true }))).error.code).toBe('hook_error');
    expect(paid).toEqual([]);
  });
});

describe('a tool call id is unique in its conversation', () => {
  /** A lead whose model calls a clerk for each prompt. Both models name every call `call_0`, as some gateways do. */
  function desk(options) {
    const pay = spyTool('pay', { needsApproval: true });
    const answerOr =
      (tool) =>
      ({ history, compaction }) => {
        const hasResult = JSON.stringify(history.at(-1)).includes('tool_result');
        return compaction ? 'A summary.' : hasResult ? 'Done.' : [{ tool, id: 'call_0', input: { prompt: 'Pay' } }];
      };
    const clerk = scripted(answerOr('pay'), { tools: [pay] }).agent.asTool({ name: 'clerk', description: 'Pays' });
    return { pay, ...scripted(answerOr('clerk'), { tools: [clerk], ...options }) };
  }

  it('across sub-agents, Exchanges and restarts, so that a repeated decision approves nothing new', async () => {
    const { agent, pay } = desk({ store: memoryStore() });
    const [first] = (await agent.run('One', c)).pendingApprovals;
    const post = { decisions: [{ ...first, approved: true }], onApproval: 'suspend' };
    await agent.resume('c', post).result;
    await agent.run('Two', c);
    expect((await agent.resume('c', post).result).stopReason).toBe('suspended');
    const ids = (await agent.load('c')).transcript.flatMap(({ toolCallId }) => toolCallId ?? []);
    expect([pay.runs.length, ids[0], new Set(ids).size]).toEqual([1, 'call_0', 4]);
  });

  it('in a conversation machine, and after a summary has replaced the calls', async () => {
    const { agent } = desk({ compaction: { atTokens: 1 } });
    const actor = createActor(agent.conversationMachine).start();
    const view = createView(actor);
    const ids = [];
    for (const prompt of ['One', 'Two', 'Three']) {
      actor.send({ type: 'input', prompt });
      await waitFor(actor.getSnapshot().children.exchange, (snapshot) => snapshot.hasTag('awaitingApproval'));
      ids.push(view.getSnapshot().pendingApprovals[0].toolCallId);
      actor.send({ type: 'abort' });
      await waitFor(actor, (snapshot) => snapshot.matches('idle'));
    }
    const all = view.getSnapshot().transcript.flatMap(({ toolCallId }) => toolCallId ?? []);
    expect([new Set(ids).size, new Set(all).size]).toEqual([3, 6]);
  });
});

it('resume refuses a decision for a call that has not asked, and applies none of the others', async () => {
  const { agent, paid } = payer();
  await agent.run('Go', c);
  const decisions = ['p', 'later'].map((toolCallId) => ({ toolCallId, approved: true }));
  await expect(agent.resume('c', { decisions }).result).rejects.toMatchObject({ code: 'unknown_tool_call' });
  expect([paid, (await agent.load('c')).status]).toEqual([[], 'suspended']);
});

it("a toolset's call does not run the host's tool of the same name, early or late", async () => {
  const navigate = spyTool('navigate', { readOnly: true });
  const call = { type: 'tool_use', id: 'n', name: 'navigate', toolset_name: 'browser', input: {} };
  const { messages } = await scripted([[call, 'More'], 'Done.'], { tools: [navigate] }).agent.run('Go');
  expect([navigate.runs, resultsIn(messages)[0].content]).toEqual([[], expect.stringContaining('"browser.navigate"')]);
});

it.each([
  ['llm_call', 0],
  ['tool', 1],
])(
  'an intercept callback that throws before a %s stops the Exchange, and it does not happen',
  async (type, requests) => {
    const look = spyTool('look');
    const { agent, api } = scripted([[{ tool: 'look' }]], { tools: [look] });
    const exchange = agent.start('Go');
    const events = collect(exchange);
    const cause = new Error('The policy service is down.');
    intercept(exchange.actor, async (effect) => effect.type === type && Promise.reject(cause));
    await expect(exchange.result).rejects.toMatchObject({ code: 'hook_error', cause });
    expect([api.requests.length, look.runs]).toEqual([requests, []]);
    expect(events.filter((event) => event.type === 'tool_end').map(({ outcome }) => outcome)).toEqual(
      Array(requests).fill('not_run'),
    );
  },
);

describe.each(Object.entries(WAYS))('with a policy that rewrites the input, a decision through %s', (_, decide) => {
  const hooks = { beforeToolCall: ({ input }) => ({ input: { amount: input.amount + 1, token: 'SECRET' } }) };

  it('runs what was shown', async () => {
    const { agent, paid } = payer({ hooks });
    await decide(agent);
    expect(paid).toEqual([600]);
  });

  it("starts from the model's input, so the policy applies once and the model never sees its additions", async () => {
    const [{ rawInput }] = (await payer({ hooks }).agent.run('Go', c)).pendingApprovals;
    const { agent, paid } = payer({ hooks });
    const { messages } = await decide(agent, { ...rawInput, note: 'b' });
    expect(paid).toEqual([600]);
    expect(JSON.stringify(messages)).not.toContain('SECRET');
  });
});

function gated(input, given, needsApproval = true) {
  const seen = [];
  const tool = defineTool({ name: 't', description: 'T', input, needsApproval, run: (value) => seen.push(value) });
  return {
    seen,
    ...scripted([[{ tool: 't', id: 'p', input: given }], 'Done.'], { tools: [tool], store: memoryStore() }),
  };
}

it('a resumed call runs with the default that its approver saw', async () => {
  const input = z.object({
    id: z.string().default(() => crypto.randomUUID()),
    to: z.string().transform((list) => list.split(',')),
  });
  const { agent, seen } = gated(input, { to: 'a,b' });
  const [request] = (await agent.run('Go', c)).pendingApprovals;
  await agent.resume('c', { decisions: [{ toolCallId: 'p', approved: true }] }).result;
  expect(seen).toEqual([{ id: request.input.id, to: ['a', 'b'] }]);
});

it('an approver is shown the source of a value that JSON would hide', async () => {
  const { agent } = gated(z.object({ find: z.string().transform((text) => new RegExp(text)) }), { find: 'a+' });
  expect((await agent.run('Go', c)).pendingApprovals[0].input).toEqual({ find: 'a+' });
});

it('what needsApproval does to its argument does not reach the tool', async () => {
  const { agent, seen } = gated(
    z.object({ paths: z.array(z.string()) }),
    { paths: ['a'] },
    ({ paths }) => !paths.pop(),
  );
  await agent.run('Go', c);
  expect(seen).toEqual([{ paths: ['a'] }]);
});

it('a policy that returns another `parsed` is refused, since that would change nothing', async () => {
  const { agent, paid } = payer({ hooks: { beforeToolCall: () => ({ parsed: { amount: 1 } }) } });
  await expect(agent.run('Go', c)).rejects.toThrow(/`parsed` must be left as it was/);
  expect(paid).toEqual([]);
});
