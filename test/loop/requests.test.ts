import { createAgent } from 'turnchart';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { MODEL, scripted, spyTool } from '../support/agent.ts';

const tools = [spyTool('a')];
const calls = (count) => Array.from({ length: count }, () => ({ tool: 'a' }));

describe('usage', () => {
  const part = (type, input_tokens, output_tokens) => ({ type, model: MODEL, input_tokens, output_tokens });

  it.each([
    ['an advisor', [part('message', 40, 4), part('advisor_message', 900, 90), part('message', 60, 6)], [1000, 100]],
    ['a compaction', [part('compaction', 900, 90), part('message', 100, 10)], [1000, 100]],
    ['an attempt that was declined midway', [part('message', 900, 90), part('fallback_message', 100, 10)], [1000, 100]],
    ["a fallback model's own tool loop once", [part('message', 40, 4), part('fallback_message', 60, 6)], [100, 10]],
    ['no attempt that was declined at once', [part('message', 900, 0), part('fallback_message', 100, 10)], [100, 10]],
  ])('counts %s', async (_, iterations, expected) => {
    const { agent } = scripted([{ content: 'Hi', usage: { input_tokens: 100, output_tokens: 10, iterations } }]);
    const { usage } = await agent.run('Go');
    expect([usage.inputTokens, usage.outputTokens]).toEqual(expected);
  });
});

describe('the end of the last request gets a cache mark', () => {
  /** Each mark in the messages, as `message.block`. */
  const marksOf = ({ messages }) =>
    messages.flatMap(({ content }, index) =>
      [...content].flatMap((block, at) => (block.cache_control ? `${index}.${at}` : [])),
    );
  const marked = (text, ttl) => [{ type: 'text', text, cache_control: { type: 'ephemeral', ttl } }];
  const long = Array.from({ length: 20 }, (_, index) => `Part ${index}.`);

  it('only while it lies beyond the 20 blocks that the API looks back over, and not in the history', async () => {
    const { agent, api } = scripted([calls(9), calls(10), calls(1), 'Done.'], { tools, system: 'Be brief.' });
    const { messages } = await agent.run('Go');
    expect(api.requests.map(marksOf)).toEqual([[], [], ['2.8'], []]);
    expect(marksOf({ messages })).toEqual([]);
  });

  it('in a new Exchange as in the one that sent it', async () => {
    const { agent, api } = scripted([long, 'Done.']);
    await agent.run('More', { messages: (await agent.run('Go')).messages });
    expect(api.requests[1].messages[0].content).toEqual(marked('Go'));
  });

  it('that lives as long as the mark after it', async () => {
    const { agent, api } = scripted([long, 'Done.']);
    await agent.run(marked('More', '1h'), { messages: (await agent.run('Go')).messages });
    expect(api.requests[1].messages[0].content).toEqual(marked('Go', '1h'));
  });

  it.each([
    ["the host's marks leave no room", { system: [...marked('A'), ...marked('B'), ...marked('C')] }],
    ['caching is off', { cache: false }],
    ['a thread holds that message', { thread: true }],
  ])('unless %s', async (_, options) => {
    const { agent, api } = scripted([calls(12), 'Done.'], { tools, ...options });
    await agent.run('Go');
    expect([api.requests.map(marksOf), api.requests[1].messages.length]).toEqual([[[], []], options.thread ? 1 : 3]);
  });

  it("on Bedrock's older API too, beside the mark on the last block", async () => {
    const { agent, api } = scripted([calls(12), 'Done.'], { tools });
    await agent.with({ client: Object.assign(api.client, { awsSecretKey: null }) }).run('Go');
    expect([marksOf(api.requests[1]), api.requests[1].cache_control]).toEqual([['0.0', '2.11'], undefined]);
  });
});

describe('the request for a summary', () => {
  const script = [{ content: calls(1), usage: { input_tokens: 5000 } }, 'So far.', calls(1)];
  const compaction = { atTokens: 1000, instructions: 'Keep the paths.' };

  it('has our instructions, and leaves out what only shapes a reply, which later requests keep', async () => {
    const format = { type: 'json_schema', schema: { type: 'object', properties: {}, additionalProperties: false } };
    const params = {
      betas: ['context-management-2025-06-27', 'server-side-fallback-2026-07-01'],
      tool_choice: { type: 'any' },
      stop_sequences: ['END'],
      context_management: { edits: [{ type: 'clear_tool_uses_20250919' }] },
      fallbacks: [{ model: 'claude-opus-4-8', output_config: { effort: 'low', format } }],
    };
    const options = { model: 'claude-haiku-4-5', tools, compaction, params, output: z.object({}), maxTurns: 2 };
    const { agent, api } = scripted(script, options);
    await agent.run('Go');
    const [first, summary, last] = api.requests.map(({ messages: _, ...fields }) => fields);
    expect(last).toEqual(first);
    expect(summary).toEqual({
      ...first,
      compaction: { type: 'summarize', instructions: 'Keep the paths.' },
      fallbacks: [{ model: 'claude-opus-4-8', output_config: { effort: 'low' } }],
      tool_choice: undefined,
      stop_sequences: undefined,
      context_management: undefined,
      output_config: undefined,
    });
  });
});

describe('a thread is not used', () => {
  const kinds = ({ requests }) => requests.map(({ thread }) => thread?.type ?? 'plain').join(' ');

  it('for a wrap-up, which changes tool_choice', async () => {
    const { agent, api } = scripted([calls(1), calls(1), 'Done.'], { tools, thread: true, wrapUp: true, maxTurns: 2 });
    await agent.run('Go');
    expect([kinds(api), api.requests[2].messages.length]).toEqual(['create continue plain', 6]);
  });

  it('for a summary, nor for a history that holds one, in that Exchange or the next', async () => {
    const script = [{ content: calls(1), usage: { input_tokens: 5000 } }, 'So far.', calls(1), 'Done.', 'Again.'];
    const { agent, api } = scripted(script, { tools, thread: true, compaction: { atTokens: 1000 } });
    await agent.run('More', { messages: (await agent.run('Go')).messages });
    expect(kinds(api)).toBe('create plain plain plain plain');
  });
});

it.each([
  [{ params: { resumption: { type: 'enabled' } } }, /`params.resumption` cannot be enabled/],
  [{ compaction: { atTokens: 1, instructions: 5 } }, /`instructions` must be a string/],
])('createAgent refuses %j', (options, message) => {
  expect(() => createAgent({ client: scripted([]).api.client, model: MODEL, ...options })).toThrow(message);
});
