import { createAgent, defineTool, optionsOf } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { MODEL, resultsIn, scripted, spyTool } from '../support/agent.ts';

const { client } = fakeApi([]);

const SEARCH = { type: 'web_search_20250305', name: 'web_search' };
const FROM_CODE = { allowed_callers: ['direct', 'code_execution_20260120'] };
const Tree = z.object({ twigs: z.lazy(() => z.array(Tree)) });
const withParams = (params, input = z.object({})) => spyTool('a', { params, input });
const mark = (ttl) => ({ cache_control: { type: 'ephemeral', ttl } });
const line = (ttl) => ({ type: 'text', text: 'Be brief.', ...mark(ttl) });

describe('a wrong option throws at once, and names the mend', () => {
  it.each([
    [{ maxTurns: -1 }, /`maxTurns` must be a whole number, 0 or more \(0 means no limit\), not -1/],
    [{ maxTurns: 1.5 }, /maxTurns/],
    [{ max_turns: 3 }, /no option `max_turns`.*maxTurns/],
    [{ client: undefined }, /`client` must be an SDK client/],
    [{ model: ' ' }, /`model`/],
    [{ tools: [spyTool('a'), spyTool('a')] }, /two tools are named "a". Rename one/],
    [{ tools: [{ name: 'a', input_schema: { type: 'object' } }] }, /tools\[0\].*defineTool/],
    [{ retry: { attempts: 0 } }, /includes the first/],
    [{ hooks: { beforeTool() {} } }, /no option `beforeTool`/],
    [{ params: { max_tokens: 5 } }, /Use the `maxTokens` option/],
    [
      { params: { context_management: { edits: [{ type: 'compact_20260112' }] } }, compaction: { atTokens: 5 } },
      /cannot combine/,
    ],
    [
      { params: { output_config: { task_budget: { remaining: 5 } } }, compaction: { atTokens: 5 } },
      /Remove `remaining`/,
    ],
    [{ output: z.date() }, /`output` schema/],
    [{ output: z.object({ counts: z.record(z.string(), z.number()) }) }, /array of \{ key, value \}/],
    [{ thinking: {} }, /goes in `params`/],
    [{ tools: [withParams({ defer_loading: true })] }, /every tool has `defer_loading`/],
    [{ tools: [{ ...SEARCH, defer_loading: true }] }, /every tool has `defer_loading`/],
    [{ tools: [SEARCH, withParams({ defer_loading: true, ...mark() })] }, /"a".*`cache_control` on another tool/],
    [{ tools: [withParams({ strict: true, ...FROM_CODE })] }, /"a".*take `strict` off/],
    [{ tools: [withParams(FROM_CODE, Tree)] }, /"a".*lets code call it, and it is recursive/],
    [{ tools: [withParams(mark())], system: [line('1h')] }, /'1h'` cannot follow/],
    [{ system: [line('1h'), line('5m')], params: mark('1h') }, /'1h'` cannot follow/],
    [{ system: [line(), line(), line(), line()], params: mark() }, /takes four `cache_control` marks/],
  ])('createAgent %#', (options, message) => {
    expect(() => createAgent({ client, model: MODEL, ...options })).toThrow(message);
  });

  it.each([
    [{ name: 'a b' }, /"a b".*letters, digits/],
    [{ input: z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]) }, /"pick".*no union. Wrap it/],
    [{ input: z.string() }, /"pick".*object at the top/],
    [{ input: z.object({ when: z.date() }) }, /"pick".*plain JSON types/],
    [{ input: { type: 'object', oneOf: [] } }, /"pick"/],
    [{ needApproval: true }, /no option `needApproval`/],
    [{ timeoutMs: 0 }, /`timeoutMs`/],
  ])('defineTool %#', (options, message) => {
    expect(() => defineTool({ name: 'pick', description: 'Picks', input: z.object({}), run() {}, ...options })).toThrow(
      message,
    );
  });

  it.each([
    [' \n', {}, /prompt is blank/],
    [[], {}, /prompt is blank/],
    [undefined, {}, /must be a string/],
    [[{ type: 'text', text: 'Hi', size: 1n }], {}, /prompt is not JSON.*BigInt/],
    [[{ type: 'tool_result', tool_use_id: 'a' }], {}, /pass earlier turns in `messages`/],
    ['Hi', { kind: 'system' }, /'user', 'notification', 'event' or 'reminder'/],
    ['Hi', { conversationId: 'c' }, /needs a store/],
    ['Hi', { conversationId: 'c', messages: [] }, /cannot be combined/],
    ['Hi', { onApproval: true }, /'wait', 'suspend' or a function/],
  ])('start %#', (prompt, options, message) => {
    expect(() => createAgent({ client, model: MODEL }).start(prompt, options)).toThrow(message);
  });
});

it('takes cache marks whose lifetimes fall, and refuses a hook that puts a longer one last', async () => {
  const tools = [withParams({ strict: true, allowed_callers: ['direct'], ...mark('1h') })];
  const { agent } = scripted(['Hi'], { tools, system: [line('1h'), line()], params: mark() });
  expect((await agent.run('Hi')).text).toBe('Hi');
  const hooks = { beforeLlmCall: () => ({ params: mark('1h') }) };
  await expect(agent.with({ hooks }).run('Hi')).rejects.toThrow(/'1h'` cannot follow/);
});

it('refuses a listener to an event that does not exist, and a run() that could only hang', () => {
  const { agent } = scripted(['Hi']);
  expect(() => agent.start('Hi').on('text', () => {})).toThrow(/no event "text".*text_delta/);
  expect(() => agent.run('Hi', { onApproval: 'wait' })).toThrow(/Use start\(\)/);
});

describe('params', () => {
  it('pass through to the request', async () => {
    const { agent, api } = scripted(['Hi'], {
      maxTokens: 50,
      params: { thinking: { type: 'adaptive' }, betas: ['some-beta'] },
    });
    await agent.run('Hi');
    expect(api.requests[0]).toMatchObject({ max_tokens: 50, thinking: { type: 'adaptive' } });
    expect(api.requests[0].headers['anthropic-beta']).toBe('some-beta');
  });
});

describe("a host's history", () => {
  const user = (content) => ({ role: 'user', content });
  const calling = { role: 'assistant', content: [{ type: 'tool_use', id: 'x', name: 'a', input: {} }] };

  it('has an open call at its tail answered, not run, and is not changed', async () => {
    const a = spyTool('a');
    const history = [user('Go'), calling];
    const { messages } = await scripted(['Hi'], { tools: [a] }).agent.run('Well?', { messages: history });
    expect(resultsIn(messages)).toMatchObject([{ tool_use_id: 'x', is_error: true }]);
    expect([a.runs.length, history.length]).toEqual([0, 2]);
  });

  it('has the rest of a partly answered tail answered', async () => {
    const two = {
      role: 'assistant',
      content: ['x', 'y'].map((id) => ({ type: 'tool_use', id, name: 'a', input: {} })),
    };
    const history = [user('Go'), two, user([{ type: 'tool_result', tool_use_id: 'x', content: 'kept' }])];
    const { messages } = await scripted(['Hi']).agent.run('Well?', { messages: history });
    expect(messages[2].content).toMatchObject([{ content: 'kept' }, { tool_use_id: 'y', is_error: true }]);
  });

  it.each([
    [
      [user('Go'), calling, user('Skip it'), { role: 'assistant', content: 'Fine.' }],
      /messages\[2\].*tool_result for x/,
    ],
    [[user([{ type: 'tool_result', tool_use_id: 'x' }])], /messages\[0\].*answers no open tool_use/],
    [[user('Go'), user('')], /messages\[1\] has empty content/],
    [[null], /messages\[0\] is not an object/],
    [[user('Go'), { role: 'assistant', content: 7 }], /messages\[1\]/],
  ])('is refused before any request, naming the message %#', (messages, message) => {
    const { agent, api } = scripted([]);
    expect(() => agent.run('Hi', { messages })).toThrow(message);
    expect(api.requests).toEqual([]);
  });
});

it("optionsOf reads an agent's options, and a sub-agent's through its tool, and cannot change them", () => {
  const helper = createAgent({ client, model: 'small' }).asTool({ name: 'helper', description: 'Helps' });
  const tools = [{ ...helper, needsApproval: true }, spyTool('read')];
  const options = optionsOf(createAgent({ client, model: MODEL, tools }).with({ maxTurns: 3 }));
  expect(options).toMatchObject({ model: MODEL, maxTurns: 3 });
  expect(options.tools.map((tool) => optionsOf(tool)?.model)).toEqual(['small', undefined]);
  expect(() => Object.assign(options, { maxTurns: 9 })).toThrow(TypeError);
});
