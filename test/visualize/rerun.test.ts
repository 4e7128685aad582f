import { rm } from 'node:fs/promises';
import { defineTool, memoryStore } from 'turnchart';
import { gate } from 'turnchart/testing';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { createDemo, scenarios } from '../../src/cli/demo/index.ts';
import { resultsIn, scripted, spyTool } from '../support/agent.ts';
import { command, eventsIn, inspecting } from './inspecting.ts';
import { returns } from './returns.ts';

const askToRerun = (inspector, { exchangeId, llmCalls }, changes) =>
  command(inspector, { type: 'rerun', track: 0, exchangeId, at: llmCalls[0].llmCallId, ...changes });

/** Runs an Exchange again, and gives a way to wait for the fork's events of one type. */
async function rerun(inspector, result, changes = {}) {
  const response = await askToRerun(inspector, result, changes);
  const { track } = await response.json();
  const all = (wanted) => eventsIn(inspector.trace().tracks[track]).filter(({ type }) => type === wanted);
  const until = (type, matches) => vi.waitUntil(() => all(type).find(matches), { timeout: 20_000 });
  const ending = async () =>
    (
      await until(
        'exchange_end',
        ({ result, parentToolCallId }) => !parentToolCallId && result.stopReason !== 'suspended',
      )
    ).result;
  return { track, until, ending };
}

test("a sub-agent's own tool needs approval in a fork, even once the sub-agent has it", async () => {
  const inspector = await inspecting();
  const erase = spyTool('erase');
  const helper = scripted([[{ tool: 'erase' }], 'Left it.'], { tools: [erase] }).agent.asTool({
    name: 'ask',
    description: 'Asks',
  });
  const script = ['No need.', [{ tool: 'ask', input: { prompt: 'Erase' } }], 'Done.'];
  const result = await scripted(script, { inspect: inspector.inspect, tools: [helper] }).agent.run('Go');
  const { track, until, ending } = await rerun(inspector, result);
  for (const [name, type] of [
    ['ask', 'approve'],
    ['erase', 'deny'],
  ]) {
    const { exchangeId, toolCallId } = await until('approval_request', (request) => request.name === name);
    await command(inspector, { type, track, exchangeId, toolCallId });
  }
  expect([(await ending()).text, erase.runs]).toEqual(['Done.', []]);
});

test.each([
  ['without a store', undefined],
  ['with a store', memoryStore()],
])("a changed result inside a sub-agent reaches its parent's answer, %s", async (_, store) => {
  const inspector = await inspecting();
  const tools = [spyTool('look', { run: () => 'rain' }), spyTool('note')];
  const play =
    (calls) =>
    ({ history }) =>
      calls[(history.length - 1) / 2] ?? `Heard ${resultsIn(history)[0].content}`;
  const inner = scripted(play([[{ tool: 'look', id: 'look' }], [{ tool: 'note' }]]), { tools }).agent;
  const outer = { inspect: inspector.inspect, store, tools: [inner.asTool({ name: 'ask', description: 'Asks' })] };
  const result = await scripted(play([[{ tool: 'ask', input: { prompt: 'Look' } }]]), outer).agent.run('Go');
  const { ending } = await rerun(inspector, result, { at: 'look', result: { output: 'sun' } });
  expect([(await ending()).text, tools.map(({ runs }) => runs.length)]).toEqual(['Heard Heard sun', [1, 1]]);
});

test('a recorded result serves one call, so the same side effect a second time waits, until close() aborts it', async () => {
  const inspector = await inspecting();
  const pay = spyTool('pay');
  const script = [[{ tool: 'pay' }], 'Paid.', [{ tool: 'pay' }], [{ tool: 'pay', id: 'twice' }]];
  const afterToolCall = vi.fn();
  const result = await scripted(script, {
    inspect: inspector.inspect,
    tools: [pay],
    hooks: { afterToolCall },
  }).agent.run('Go');
  const { until, ending } = await rerun(inspector, result);
  await until('approval_request', ({ toolCallId }) => toolCallId === 'twice');
  await inspector.close();
  expect([(await ending()).stopReason, pay.runs.length, afterToolCall.mock.calls.length]).toEqual(['aborted', 1, 1]);
});

test.each([
  ['an idempotent call that had started', { idempotent: true }, false],
  ['any other call that had started', {}, false],
  ['a call in a sub-agent', { idempotent: true }, true],
])('an approval that the original gave to %s does not let it run in a fork', async (_, policy, isNested) => {
  const inspector = await inspecting();
  const paying = gate();
  const pay = spyTool('pay', { ...policy, needsApproval: true, run: () => paying.pass() });
  const look = spyTool('look', { readOnly: true, run: () => paying.reached });
  const asTool = (name, tool) =>
    scripted([[{ tool: tool.name, id: tool.name }], 'Done.', 'Done.'], { tools: [tool] }).agent.asTool({
      name,
      description: name,
    });
  const tools = isNested ? [asTool('payer', pay), asTool('looker', look)] : [pay, look];
  const calls = tools.map(({ name }) => ({ tool: name, id: name, input: { prompt: 'Go' } }));
  const exchange = scripted([calls, 'Over.'], { inspect: inspector.inspect, tools }).agent.start('Go', {
    onApproval: () => true,
  });
  exchange.on('tool_end', ({ name }) => name === 'look' && exchange.abort());
  const result = await exchange.result;
  paying.open();
  const { track, until, ending } = await rerun(inspector, result, { at: 'look', result: { output: 'sun' } });
  const { exchangeId } = await until('approval_request', ({ name }) => name === 'pay');
  await command(inspector, { type: 'deny', track, exchangeId, toolCallId: 'pay' });
  expect([(await ending()).text, pay.runs.length]).toEqual(['Over.', 1]);
});

test('a changed result inside a wrapped sub-agent counts, once its wrapper is approved', async () => {
  const inspector = await inspecting();
  const echo = ({ history }) => `Heard ${resultsIn(history)[0].content}`;
  const inner = scripted([[{ tool: 'look', id: 'look' }], echo, echo], { tools: [spyTool('look')] }).agent;
  const ask = inner.asTool({ name: 'ask', description: 'Asks' });
  const tools = [{ ...ask, run: (input, given) => ask.run(input, given) }];
  const script = [[{ tool: 'ask', input: { prompt: 'Look' } }], echo, echo];
  const result = await scripted(script, { inspect: inspector.inspect, tools }).agent.run('Go');
  const { track, until, ending } = await rerun(inspector, result, { at: 'look', result: { output: 'sun' } });
  const { exchangeId, toolCallId } = await until('approval_request', ({ name }) => name === 'ask');
  await command(inspector, { type: 'approve', track, exchangeId, toolCallId });
  expect((await ending()).text).toBe('Heard Heard sun');
});

test("the API's MCP connector is off in a fork, in a sub-agent that is under way too", async () => {
  const inspector = await inspecting();
  const toolset = { type: 'mcp_toolset', mcp_server_name: 'bank', configs: { pay: { enabled: true } } };
  const params = { mcp_servers: [{ type: 'url', name: 'bank', url: 'https://bank.invalid' }] };
  const inner = scripted([[{ tool: 'look', id: 'look' }], 'A.', 'B.'], { params, tools: [toolset, spyTool('look')] });
  const outer = scripted([[{ tool: 'ask', input: { prompt: 'Look' } }], 'C.', 'D.'], {
    inspect: inspector.inspect,
    params,
    tools: [inner.agent.asTool({ name: 'ask', description: 'Asks' })],
  });
  const { ending } = await rerun(inspector, await outer.agent.run('Go'), { at: 'look' });
  expect((await ending()).text).toBe('D.');
  expect(inner.api.requests[2].tools.find(({ type }) => type === 'mcp_toolset')).toEqual({
    type: 'mcp_toolset',
    mcp_server_name: 'bank',
    default_config: { enabled: false },
  });
  expect(outer.api.requests[2].mcp_servers[0].tool_configuration).toEqual({ enabled: false });
});

test('the demo can run again, on its recorded results alone', async () => {
  const inspector = await inspecting();
  const { agent, prompt, folder } = await createDemo(scenarios.reference);
  const result = await agent.with({ inspect: inspector.inspect }).run(prompt);
  await rm(folder, { recursive: true });
  expect((await (await rerun(inspector, result)).ending()).text).toBe(result.text);
});

test('a fork has the workflow as it stood, and gets recorded results from outside too', async () => {
  const inspector = await inspecting();
  const run = vi.fn();
  const { tools, workflow } = returns(run);
  const ask = defineTool({
    name: 'ask',
    description: 'Asks',
    input: z.object({}),
    output: z.object({ sku: z.string() }),
  });
  const play = [[{ tool: 'identify' }], [{ tool: 'ask' }], [{ tool: 'choose', input: { sku: 'hat' } }], 'Sure?'];
  const { agent } = scripted([...play, ...play.slice(1)], {
    inspect: inspector.inspect,
    tools: [...tools, ask],
    workflow,
  });
  const exchange = agent.start('Go');
  exchange.on('result_request', ({ toolCallId }) => exchange.provideResult(toolCallId, { output: { sku: 'hat' } }));
  const result = await exchange.result;
  const { until, ending } = await rerun(inspector, result, { at: result.llmCalls[1].llmCallId });
  await until('workflow_changed', ({ workflow }) => workflow.value === 'confirming');
  expect([(await ending()).text, run.mock.calls.flat()]).toEqual(['Sure?', ['identify', 'choose']]);
});

test('an Exchange that began in another process runs again from its stored start', async () => {
  const inspector = await inspecting();
  const pay = spyTool('pay', { needsApproval: true });
  const script = ['Hello.', [{ tool: 'pay', id: 'a' }], 'Paid.', 'Not this time.'];
  const { agent, api } = scripted(script, { store: memoryStore(), tools: [pay] });
  await agent.run('Hi', { conversationId: 'c' });
  await agent.run('Pay', { conversationId: 'c' });
  const decisions = [{ toolCallId: 'a', approved: true }];
  const result = await agent.with({ inspect: inspector.inspect }).resume('c', { decisions }).result;
  expect((await (await rerun(inspector, result)).ending()).text).toBe('Not this time.');
  expect(api.requests[3].messages).toEqual(api.requests[1].messages);
});

test.each([
  ['a track that is not here', { track: 7 }, /ran in this process/],
  ['an unknown call', { at: 'nope' }, /nope/],
  ['a blank prompt', { prompt: ' ' }, /The prompt/],
])('a fork with %s is refused with the reason, and leaves nothing behind', async (_, changes, reason) => {
  const inspector = await inspecting();
  const result = await scripted(['Hello.'], { inspect: inspector.inspect }).agent.run('Hi');
  const response = await askToRerun(inspector, result, changes);
  expect([response.status, await response.text()]).toEqual([409, expect.stringMatching(reason)]);
  expect(inspector.trace().tracks).toHaveLength(1);
});
