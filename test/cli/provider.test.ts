import { defineTool, memoryStore } from 'turnchart';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { provideResults } from '../../src/cli/terminal/provider.ts';
import { next, resultsIn, scripted } from '../support/agent.ts';

const askTool = (output, policy) =>
  defineTool({ name: 'ask', description: 'Asks', input: z.object({}), output, ...policy });
const ASKING = [[{ tool: 'ask' }], ({ history }) => `Got ${resultsIn(history)[0].content}`];

function runWith(agent, ask) {
  const exchange = agent.start('Go');
  provideResults({ agent, exchange, keyboard: { ask }, isInspected: false });
  return exchange.result;
}

test.each([
  [z.string().transform((text) => `text ${text}`), '42', 'text 42'],
  [z.number().transform((n) => n + 1), '42', '43'],
  [z.object({ a: z.boolean() }), '{ "a": true }', '{"a":true}'],
  [{ enum: ['Red', 'Blue'] }, '"Blue"', 'Blue'],
])('a line is read as text or as JSON, whichever the tool takes (%#)', async (output, line, result) => {
  const { agent } = scripted(ASKING, { tools: [askTool(output)] });
  expect((await runWith(agent, async () => line)).text).toBe(`Got ${result}`);
});

test("a sub-agent's question is held to its own tool's schema, and asked again with the cause", async () => {
  const helper = scripted(ASKING, { tools: [askTool(z.number())] }).agent.asTool({ name: 'helper', description: '' });
  const { agent } = scripted([[{ tool: 'helper', input: { prompt: 'Ask' } }], ASKING[1]], {
    tools: [helper, askTool(z.string())],
  });
  const questions = [];
  const { text } = await runWith(agent, async (question) => (questions.push(question) === 1 ? 'many' : '3'));
  expect(text).toBe('Got Got 3');
  expect(questions).toEqual([expect.stringContaining('{"type":"number"}'), expect.stringContaining('expected number')]);
});

test('a question is taken back when its call times out, and the Exchange goes on', async () => {
  const { agent } = scripted(ASKING, { tools: [askTool(z.string(), { timeoutMs: 1 })] });
  const unanswered = (_, signal) => new Promise((resolve) => signal.addEventListener('abort', () => resolve()));
  expect((await runWith(agent, unanswered)).text).toContain('No result came');
});

test('with no terminal, a resume that brings the result to a live owner follows it to the answer', async () => {
  const { agent } = scripted(ASKING, { tools: [askTool(z.string())], store: memoryStore() });
  const { toolCallId } = await next(agent.start('Go', { conversationId: 'c' }), 'result_request');
  const exchange = agent.resume('c', { results: [{ toolCallId, output: 'Blue' }] });
  provideResults({ agent, exchange, keyboard: { ask: async () => undefined }, isInspected: false });
  expect((await exchange.result).text).toBe('Got Blue');
});
