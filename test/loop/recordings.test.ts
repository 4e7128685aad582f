import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fakeApi } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import { ReplyFold } from '../../src/api/fold.ts';
import { EventReader } from '../../src/api/sse.ts';
import { expectContinuable, MODEL, resultsIn, scripted, spyTool } from '../support/agent.ts';

const folder = new URL('../../../shared/streams/', import.meta.url);
const names = existsSync(folder) ? readdirSync(folder).flatMap((file) => file.match(/^.*(?=\.jsonl$)/) ?? []) : [];
if (names.length === 0) console.warn('Skipped the tests on recorded traffic: ../shared/streams is absent.');

const recorded = (name) => ({
  events: readFileSync(new URL(`${name}.jsonl`, folder), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line)),
});
const request = { model: MODEL, max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] };
const bySdk = (name) =>
  fakeApi([recorded(name)])
    .client.beta.messages.stream(request)
    .finalMessage();

async function byUs(name, chunking) {
  const ignore = () => {};
  const fold = new ReplyFold({
    text: ignore,
    thinking: ignore,
    toolInput: ignore,
    closed: ignore,
    leadingCall: ignore,
    uniqueId: (id) => id,
  });
  const response = await fakeApi([recorded(name)], { chunking })
    .client.beta.messages.create({ ...request, stream: true })
    .asResponse();
  const reader = new EventReader(fold);
  for await (const chunk of response.body) reader.feed(chunk);
  expect(fold.isComplete).toBe(true);
  return fold;
}

describe.skipIf(names.length === 0)('recorded traffic', () => {
  it.each(names)("%s folds to the SDK's content and usage, whole and in random chunks", async (name) => {
    const expected = JSON.parse(JSON.stringify(await bySdk(name)));
    // The SDK guesses at an input that was cut short. We keep no such block.
    if (name === 'max-tokens-mid-tool-input') expected.content.pop();
    const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens, iterations } =
      expected.usage;
    const extras = iterations?.filter(({ type }) => type === 'compaction' || type === 'advisor_message') ?? [];
    const withExtras = (base, key) => extras.reduce((sum, each) => sum + each[key], base ?? 0);
    for (const chunking of ['event', { seed: 1 }, { seed: 2 }]) {
      const fold = await byUs(name, chunking);
      expect([fold.blocks(), fold.stopReason, fold.model]).toEqual([
        expected.content,
        expected.stop_reason,
        expected.model,
      ]);
      expect(fold.meter.usage).toEqual({
        inputTokens: withExtras(input_tokens, 'input_tokens'),
        outputTokens: withExtras(output_tokens, 'output_tokens'),
        cacheReadTokens: withExtras(cache_read_input_tokens, 'cache_read_input_tokens'),
        cacheWriteTokens: withExtras(cache_creation_input_tokens, 'cache_creation_input_tokens'),
      });
    }
  });

  it.each([
    [['tool-parallel', 'tool-parallel-followup']],
    [['thinking-then-tool', 'thinking-then-tool-followup']],
    [['tool-with-pending-server-tool', 'tool-with-pending-server-tool-followup', 'text']],
    [['programmatic-tool-call-first', 'programmatic-tool-call-prefilled-start', 'programmatic-tool-call-last']],
    [['pause-turn', 'pause-turn-resumed']],
    [['tool-single', 'tool-no-args', 'tool-after-text', 'tool-with-caller', 'tool-search-then-tool', 'text-short']],
  ])('%j runs as one Exchange', async (sequence) => {
    const replies = JSON.parse(JSON.stringify(await Promise.all(sequence.map(bySdk))));
    const calls = replies.flatMap(({ content }) => content.filter(({ type }) => type === 'tool_use'));
    const ran = [];
    const tools = [...new Set(calls.map(({ name }) => name))].map((name) =>
      spyTool(name, { run: (input) => ran.push(input) }),
    );
    const { agent, api } = scripted(sequence.map(recorded), { tools }, { chunking: { seed: 7 } });
    const { stopReason, messages } = await agent.run('Go');
    expect([stopReason, ran, resultsIn(messages).length]).toEqual([
      'end_turn',
      calls.map(({ input }) => input),
      calls.length,
    ]);
    expect(messages.filter(({ role }) => role === 'assistant').map(({ content }) => content)).toEqual(
      replies.map(({ content }) => content.filter(({ text }) => text !== '')),
    );
    await expectContinuable(messages, api);
  });
});
