import { createAgent, createView, memoryStore } from 'turnchart';
import { fakeApi, gate } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import { MODEL, resultsIn, scripted, spyTool } from '../support/agent.ts';
import { CHOOSE, changesIn, IDENTIFY, READY, REFUND, returnsAgent } from '../workflow/returns.ts';

const [READ, PAY] = [
  { tool: 'read', id: 'r' },
  { tool: 'pay', id: 'p', input: { eur: 5 } },
];
const said = (transcript) => transcript.map((entry) => entry.text ?? entry.name);
const contents = ({ messages }) => resultsIn(messages).map(({ content }) => content);

function shop(script, options = {}) {
  const [read, pay, store] = [spyTool('read', { readOnly: true }), spyTool('pay'), memoryStore()];
  const made = scripted(script, { tools: [read, pay], store, ...options });
  const run = (exchangeId, more = {}) => made.agent.run(exchangeId, { conversationId: 'c', exchangeId, ...more });
  return { ...made, read, pay, store, run };
}

describe('replace', () => {
  it('drops an Exchange and the later ones from the history and the transcript, and only appends', async () => {
    const { agent, api, store, run } = shop([[{ thinking: 'Hm.' }, 'A'], [READ], 'B', 'C', 'D']);
    const first = await run('one');
    for (const id of ['two', 'three']) await run(id);
    const before = await store.load('c');
    const exchange = agent.start('edited', { conversationId: 'c', replace: 'two', pastEffects: false });
    const view = createView(exchange.actor);
    await exchange.result;
    expect(api.requests.at(-1).messages).toEqual([...first.messages, { role: 'user', content: 'edited' }]);
    for (const { transcript } of [view.getSnapshot(), await agent.load('c')])
      expect(said(transcript)).toEqual(['one', 'A', 'edited', 'D']);
    expect((await store.load('c')).slice(0, before.length)).toEqual(before);
    await expect(run('four', { replace: 'three' })).rejects.toMatchObject({ code: 'unknown_exchange' });
    expect(() => agent.start('Hi', { replace: 'one' })).toThrow(/needs a `conversationId`/);
  });

  it('never hides a side effect, however often it is repeated, nor one of a sub-agent', async () => {
    const inner = shop([[PAY], 'Paid.']);
    const helper = inner.agent.with({ store: undefined }).asTool({ name: 'helper', description: '' });
    const { api, run } = shop(['A', [{ tool: 'helper', input: { prompt: 'Pay' } }], 'B', 'C', 'D', 'E'], {
      tools: [helper],
    });
    for (const id of ['one', 'two']) await run(id);
    await expect(run('x', { replace: 'one', pastEffects: false })).rejects.toMatchObject({ code: 'has_side_effects' });
    for (const [id, replace] of [
      ['three', 'two'],
      ['four', 'three'],
      ['five', 'one'],
    ]) {
      await run(id, { replace });
      expect(JSON.stringify(api.requests.at(-1).messages).match(/- \w+ {[^}]*}: \w+/g), id).toEqual([
        '- pay {\\"eur\\":5}: succeeded',
      ]);
    }
  });

  it('goes back past a summary and a change of the system prompt', async () => {
    const big = { content: [{ thinking: 'Hm.' }, 'B'], usage: { input_tokens: 900 } };
    const summary = [{ type: 'compaction', content: 'So far', encrypted_content: null, signature: 'signed' }];
    const { agent, api, run } = shop([[{ thinking: 'Hm.' }, 'A'], big, summary, 'C', 'D'], {
      compaction: { atTokens: 500 },
    });
    for (const id of ['one', 'two']) await run(id);
    const deployed = agent.with({ system: 'New.' });
    await deployed.run('three', { conversationId: 'c' });
    await deployed.run('edited', { conversationId: 'c', replace: 'two' });
    expect(api.requests.at(-1).messages.map(({ content }) => content)).toEqual([
      'one',
      [{ type: 'text', text: 'A' }],
      'edited',
    ]);
  });

  it("keeps a workflow's state", async () => {
    const { agent, refund } = returnsAgent([[REFUND], 'Paid.', [REFUND], 'Paid before.'], { store: memoryStore() });
    const { conversationId, exchangeId } = await agent.run('Refund', { workflow: READY });
    const { workflow } = await agent.run('Refund', { conversationId, replace: exchangeId });
    expect([workflow.value, refund.runs.length]).toEqual(['refunded', 1]);
  });
});

describe('a fork from inside an Exchange', () => {
  it('stops just before a model call, and takes the system prompt and the hook of whoever resumes it', async () => {
    const hooks = { beforeLlmCall: () => ({ guidance: 'Old.' }) };
    const { agent, api, read, run } = shop([[{ thinking: 'Hm.' }, READ], 'A', [PAY], 'B'], { hooks });
    await run('one');
    const fork = await agent.fork('c', { at: 'one.2' });
    expect((await agent.load(fork)).status).toBe('suspended');
    const other = agent.with({ system: 'New.', hooks: { beforeLlmCall: () => ({ guidance: 'Fresh.' }) } });
    expect((await other.resume(fork, { onApproval: 'suspend' }).result).text).toBe('B');
    expect([api.requests[2].system[0].text, api.requests[2].guidance, read.runs.length]).toEqual([
      'New.',
      ['Fresh.'],
      1,
    ]);
    expect(said((await agent.load('c')).transcript).at(-1)).toBe('A');
  });

  it('goes on as if a call had given another result, with the recorded results of the others', async () => {
    const { agent, read, pay, run } = shop([[READ, PAY], 'A', 'B']);
    await run('one');
    const fork = await agent.fork('c', { at: 'r', result: { output: 'RIGHT' } });
    expect(contents(await agent.load(fork))).toEqual(['RIGHT', 'pay done']);
    expect((await agent.resume(fork).result).text).toBe('B');
    expect([read.runs.length, pay.runs.length]).toEqual([1, 1]);
  });

  it.each([
    [{ at: 'one.1' }, [[READ, PAY]]],
    [{ at: 'one', prompt: 'other' }, [[READ, PAY]]],
    [{ at: 'p' }, []],
    [{ at: 'p', result: { error: 'Try again' } }, [[PAY]]],
  ])('asks before it repeats a side effect: %j', async (point, again) => {
    const { agent, api, pay, run } = shop([[READ, PAY], 'A', ...again, 'B', [PAY]]);
    await run('one');
    const conversationId = await agent.fork('c', point);
    const { pendingApprovals } = await agent.resume(conversationId, { onApproval: 'suspend' }).result;
    expect([pendingApprovals.map(({ name }) => name), pay.runs.length]).toEqual([['pay'], 1]);
    await agent.resume(conversationId, { onApproval: () => true }).result;
    expect([pay.runs.length, api.requests.at(-1).messages[0].content]).toEqual([2, point.prompt ?? 'one']);
    expect((await agent.run('More', { conversationId })).stopReason).toBe('suspended');
  });

  it('can begin inside a sub-agent, and inside an Exchange that was aborted', async () => {
    const echo = ({ history }) => (history.length === 1 ? [READ] : `Saw ${resultsIn(history)[0].content}`);
    const context = { abort: () => exchange.abort() };
    const read = spyTool('read', { readOnly: true, run: (_, given) => given.context.abort() });
    const helper = scripted(echo, { tools: [read] }).agent.asTool({ name: 'helper', description: '' });
    const { agent } = shop([[{ tool: 'helper', input: { prompt: 'Look' } }], 'Done.'], { tools: [helper] });
    const exchange = agent.start('Go', { conversationId: 'c', context });
    expect((await exchange.result).stopReason).toBe('aborted');
    const result = await agent.resume(await agent.fork('c', { at: 'r', result: { output: 'RIGHT' } })).result;
    expect([result.text, contents(result), read.runs.length]).toEqual(['Done.', ['Saw RIGHT'], 1]);
  });

  it('has the workflow as it stood, and tells it of the given result', async () => {
    const store = memoryStore();
    const { agent } = returnsAgent([[{ ...IDENTIFY, id: 'i' }, CHOOSE, { ...REFUND, id: 'r' }], 'A', 'B'], { store });
    await agent.run('Go', { conversationId: 'c', exchangeId: 'one' });
    const stateOf = async (point) => (await agent.load(await agent.fork('c', point))).workflow;
    expect((await stateOf({ at: 'one.1' })).value).toBe('anonymous');
    expect(await stateOf({ at: 'i', result: { output: { id: 9 } } })).toMatchObject({
      value: 'choosing',
      context: { customer: { id: 9 } },
    });
    await expect(stateOf({ at: 'r', result: { output: 'Paid' } })).rejects.toMatchObject({ code: 'workflow_error' });
    const fork = await agent.fork('c', { at: 'i', result: { error: 'Unknown' } });
    await agent.resume(fork).result;
    expect(changesIn(await store.load(fork)).slice(1)).toEqual(['identify', 'identify.error']);
  });

  it('keeps the result and the transition of a governed call beside the one that it is at', async () => {
    const script = [[{ tool: 'faq', id: 'f' }, REFUND], 'A', 'B'];
    const { agent, refund } = returnsAgent(script, { store: memoryStore(), maxConcurrentTools: 1 });
    const { conversationId } = await agent.run('Go', { workflow: READY });
    const result = await agent.resume(await agent.fork(conversationId, { at: 'f', result: { output: 'Other' } }))
      .result;
    expect([contents(result), result.workflow.value, refund.runs.length]).toEqual([
      ['Other', 'refund done'],
      'refunded',
      1,
    ]);
  });

  it("switches the API's MCP connector off if it was cut before a side effect", async () => {
    const tools = [spyTool('pay'), { type: 'mcp_toolset', mcp_server_name: 'crm' }];
    const { agent, api, run } = shop([[PAY], 'A', 'B', 'C'], { tools });
    await run('one');
    for (const at of ['one.1', 'one.2']) await agent.resume(await agent.fork('c', { at })).result;
    expect(api.requests.slice(2).map((request) => request.tools[1].default_config)).toEqual([
      { enabled: false },
      undefined,
    ]);
  });

  it('names what it cannot find', async () => {
    const { agent, run } = shop(['A']);
    await run('one');
    await expect(agent.fork('c', { at: 'nope' })).rejects.toThrow(/no Exchange, model call or tool call "nope"/);
    await expect(agent.fork('c', { at: 'one.1', result: { output: 1 } })).rejects.toThrow(/no tool call "one.1"/);
    await expect(agent.fork('c', { at: 'one.1', prompt: 'Hi' })).rejects.toThrow(/no Exchange "one.1"/);
  });
});

it('a fork asks afresh for a call that the original approved and did not finish', async () => {
  const paying = gate();
  const pay = spyTool('pay', { idempotent: true, needsApproval: true, run: () => paying.pass() });
  const read = spyTool('read', { readOnly: true, run: () => paying.reached });
  const { agent } = scripted([[PAY, READ], 'Paid.'], { tools: [pay, read], store: memoryStore() });
  const exchange = agent.start('Pay', { conversationId: 'c', onApproval: () => true });
  exchange.on('tool_end', () => exchange.abort());
  await exchange.result;
  paying.open();
  const copy = await agent.fork('c', { at: 'r', result: { output: 'Other' } });
  const { pendingApprovals } = await agent.resume(copy, { onApproval: 'suspend' }).result;
  expect([pendingApprovals?.map(({ name }) => name), pay.runs.length]).toEqual([['pay'], 1]);
});

describe("a fork's code", () => {
  const inBox = (content) => ({ content, container: 'box' });

  it.each([
    {},
    { at: 'one' },
    { at: 'two', prompt: 'other' },
    { at: 'one.2' },
    { at: 'two.1' },
    { at: 'r' },
    { at: 'r', result: { output: 'RIGHT' } },
  ])("never runs in the original's container: %j", async (point) => {
    const { agent, api, run } = shop([inBox([READ]), inBox('A'), inBox('B'), 'C', 'D', 'E']);
    for (const id of ['one', 'two']) await run(id);
    const conversationId = await agent.fork('c', point);
    await agent.resume(conversationId).result;
    await agent.run('More', { conversationId });
    expect(new Set(api.requests.slice(3).map(({ container }) => container))).toEqual(new Set([undefined]));
    await run('three');
    expect(api.requests.at(-1).container).toBe('box');
  });

  it("nor does that of the fork's sub-agent", async () => {
    const inner = shop([inBox([READ]), 'Read.', 'Read again.']);
    const helper = inner.agent.with({ store: undefined }).asTool({ name: 'helper', description: '' });
    const { agent, run } = shop([[{ tool: 'helper', input: { prompt: 'Read' } }], 'A', 'B'], { tools: [helper] });
    await run('one');
    await agent.resume(await agent.fork('c', { at: 'r' })).result;
    expect(inner.api.requests.map(({ container }) => container)).toEqual([undefined, 'box', undefined]);
  });

  it("is not continued if it was waiting for a tool in the original's container", async () => {
    const code = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'code_execution', input: { code: 'read()' } };
    const caller = { type: 'code_execution_20250825', tool_id: code.id };
    const api = fakeApi([inBox([code, { type: 'tool_use', id: 'r', name: 'read', input: {}, caller }]), 'Again.']);
    const tools = [spyTool('read', { needsApproval: true })];
    const agent = createAgent({ client: api.client, model: MODEL, tools, store: memoryStore() });
    await agent.run('Go', { conversationId: 'c' });
    const fork = await agent.fork('c', { at: 'r', result: { output: 'RIGHT' } });
    expect((await agent.resume(fork).result).text).toBe('Again.');
    expect(api.requests.filter(({ container }) => container)).toEqual([]);
    expect(JSON.stringify(api.requests.at(-1).messages)).toContain('RIGHT');
  });

  it('gets a new container in a log of version 1 too, where a fork cannot be told from its original', async () => {
    const { agent, api, store, run } = shop([inBox('A'), 'B']);
    await run('one');
    await store.append(
      'old',
      0,
      (await store.load('c')).map((record) => ({ ...record, v: 1 })),
    );
    await agent.run('More', { conversationId: 'old' });
    expect(api.requests[1].container).toBeUndefined();
  });
});
