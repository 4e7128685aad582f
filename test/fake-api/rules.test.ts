import { fakeApi } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import { findViolation } from '../../src/history/rules.ts';
import { assistant, call, found, result, send, serverCall, serverResult, stream, tool, user } from './conversation.ts';

const hi = user('Hi');
const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AA==' } };
const text = { type: 'text', text: 'x' };
const thought = { type: 'thinking', thinking: 'Hm', signature: 'from-a-recording' };
const mark = { cache_control: { type: 'ephemeral' } };
const fromCode = call('a', { caller: { type: 'code_execution_20250825', tool_id: 's' } });
const summary = { type: 'compaction', content: 'So far', signature: 'signed' };
const compact = { betas: ['compact-2026-09-04'] };
const managed = { betas: [...compact.betas, 'context-management-2025-06-27'], context_management: {} };
const summarize = { compaction: { type: 'summarize' } };

const around = (...blocks) => ({ messages: [hi, assistant(...blocks), hi] });
const answer = (calls, ...blocks) => ({ messages: [hi, assistant(...calls), user(...blocks)] });
const resultWith = (fields) => answer([call('a')], result('a', fields));
const callWith = (id, fields = {}) => answer([call(id, fields)], result(id));
const inCode = (fields = {}) => ({ ...answer([serverCall('s'), fromCode], result('a', fields)), container: 'c' });
const only = (...messages) => ({ messages });
const hop = { type: 'fallback', from: { model: 'a' }, to: { model: 'b' } };
const citing = { ...text, citations: [{ type: 'web_search_result_location' }] };
const reference = { type: 'tool_reference', tool_name: 'b' };
const hour = { cache_control: { type: 'ephemeral', ttl: '1h' } };
const webSearch = { tools: [{ type: 'web_search_20250305', name: 'web_search' }] };
const formatted = { output_config: { format: { type: 'json_schema', schema: { type: 'string' } } } };
const haiku = { model: 'claude-haiku-4-5', max_tokens: 2000 };
const budget = (budget_tokens) => ({ ...haiku, thinking: { type: 'enabled', budget_tokens } });
const forcing = (name) => ({ tools: [tool('a')], tool_choice: { type: 'tool', name } });
const instructed = (length) => ({ ...compact, compaction: { type: 'summarize', instructions: 'x'.repeat(length) } });
const searched = (page) =>
  around(serverCall('s'), { type: 'web_search_tool_result', tool_use_id: 's', content: [page] });

// What is wrong, the refusal's words, the request, and a near miss.
const rules = [
  [
    'a call with no result',
    /^messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: b\./,
    answer([call('a'), call('b')], result('a')),
    answer([call('a'), call('b')], result('b'), result('a')),
  ],
  [
    'a result that comes a turn late',
    /^messages.3.content.0: unexpected `tool_use_id`/,
    only(hi, assistant(call('a')), { role: 'system', content: 'x' }, user(result('a'))),
    only(hi, assistant(call('a')), assistant(call('b')), user(result('a')), user(result('b'))),
  ],
  [
    'text before the results',
    /immediately after: a\./,
    answer([call('a')], 'x', result('a')),
    answer([call('a')], result('a'), 'x'),
  ],
  [
    'a result with no call',
    /^messages.2.content.\d: unexpected `tool_use_id`/,
    answer(['x'], result('a')),
    callWith('a'),
  ],
  [
    'a call answered twice',
    /^messages.2.content.\d: unexpected `tool_use_id`/,
    answer([call('a')], result('a'), result('a')),
    callWith('a'),
  ],
  [
    'a repeated id',
    /^messages.4.content.0: `tool_use` ids must be unique/,
    only(...callWith('a').messages, ...callWith('a').messages),
    only(...callWith('a').messages, ...callWith('b').messages),
  ],
  ['an id with a dot', /tool_use.id: String should match/, callWith('a.b'), callWith('a-B_9')],
  [
    'an input that is no object',
    /tool_use.input: .* dictionary/,
    callWith('a', { input: [] }),
    callWith('a', { input: { list: [] } }),
  ],
  [
    'text while a server call is open',
    /^messages.1: .* id `s` was found without a corresponding/,
    answer([call('a'), serverCall('s')], result('a'), 'x'),
    answer([call('a'), serverCall('s')], result('a')),
  ],
  [
    'a server result with no call',
    /unexpected `tool_use_id` found in `code_execution_tool_result`/,
    around(serverResult('s')),
    only(hi, assistant(serverCall('s')), assistant(serverResult('s')), hi),
  ],
  [
    'a programmatic call with no caller',
    /source tool `s`/,
    { ...inCode(), ...answer([fromCode], result('a')) },
    inCode(),
  ],
  [
    'a programmatic call with no container',
    /container/,
    { ...inCode(), container: null },
    { ...inCode(), container: { id: 'c' } },
  ],
  ['an image for a programmatic call', /programmatic/, inCode({ content: [image] }), inCode({ content: [text] })],
  [
    'an empty error',
    /cannot be empty if `is_error`/,
    resultWith({ is_error: true, content: '' }),
    resultWith({ content: '' }),
  ],
  [
    'an image in an error',
    /must be type `text` if `is_error`/,
    resultWith({ is_error: true, content: [image] }),
    resultWith({ content: [image] }),
  ],
  [
    'a result without its toolset',
    /toolset_name/,
    callWith('a', { toolset_name: 't' }),
    answer([call('a', { toolset_name: 't' })], result('a', { toolset_name: 't' })),
  ],
  ['no messages', /at least one/, only(), only(hi)],
  [
    'empty content',
    /^messages.0: .* non-empty content/,
    only(user()),
    only(hi, { role: 'system', output_config: { effort: 'low' } }),
  ],
  ['an empty text block', /text content blocks must be non-empty/, around('', 'x'), around(' ', 'x')],
  [
    'an empty text block in a result',
    /text content blocks must be non-empty/,
    resultWith({ content: [{ ...text, text: '' }] }),
    resultWith({ content: [] }),
  ],
  ['a message of white space', /non-whitespace/, around(' ', '\n\n'), answer(['\n\n', call('a')], result('a'))],
  ['a lone surrogate in a message', /surrogate/, callWith('a', { input: { '\ud83d': 1 } }), only(user('😀 \\ud83d'))],
  ['a lone surrogate in the system prompt', /surrogate/, { system: '\ude00' }, { system: '😀' }],
  ['a prefill', /prefill/, only(hi, assistant('x')), only(hi, assistant(serverCall('s')))],
  ['a message that ends in thinking', /^messages.1: The final block/, around('x', thought), around('x', thought, 'y')],
  ['unsigned thinking', /Invalid `signature`/, around({ ...thought, signature: '' }, 'x'), around(thought, 'x')],
  ['a call from the user', /only be in `assistant`/, only(user(call('a'))), only(hi, hi)],
  [
    'a result from the assistant',
    /only be in `user`/,
    around(result('a')),
    around({ type: 'new_tool_use', id: 'a' }, { type: 'new_tool_result', tool_use_id: 'a' }),
  ],
  [
    'an unknown role',
    /^messages.0.role/,
    only({ role: 'tool', content: 'x' }),
    only(hi, { role: 'system', content: 'x' }),
  ],
  [
    'a repeated tool name',
    /must be unique/,
    { tools: [tool('a'), tool('a')] },
    { tools: [tool('a'), { type: 'web_search_20250305', name: 'web_search' }] },
  ],
  [
    'a tool name too long',
    /^tools.0.custom.name/,
    { tools: [tool('a'.repeat(129))] },
    { tools: [tool('a'.repeat(128))] },
  ],
  ['a schema of no object', /input_schema/, { tools: [tool('a', { type: 'string' })] }, { tools: [tool('a')] }],
  ...['anyOf', 'oneOf', 'allOf'].map((key) => [
    `${key} at a schema's top`,
    new RegExp(key),
    { tools: [tool('a', { [key]: [{}] })] },
    { tools: [tool('a', { properties: { p: { [key]: [{}] } } })] },
  ]),
  [
    'five cache breakpoints',
    /Found 5/,
    {
      ...mark,
      system: [{ ...text, ...mark }],
      tools: [{ ...tool('a'), ...mark }],
      ...resultWith({ ...mark, content: [{ ...text, ...mark }] }),
    },
    {
      ...mark,
      system: [{ ...text, ...mark }],
      tools: [{ ...tool('a'), ...mark }],
      ...callWith('a', { ...mark, input: mark }),
    },
  ],
  ['a forced tool', /tool_choice/, { tool_choice: { type: 'any' } }, { tool_choice: { type: 'none' } }],
  [
    'a thinking budget',
    /"thinking.type.enabled" is not supported/,
    { thinking: { type: 'enabled', budget_tokens: 1024 } },
    { thinking: { type: 'adaptive' } },
  ],
  ['a temperature', /temperature/, { temperature: 0 }, { stop_sequences: ['x'] }],
  ['compaction without its beta', /requires anthropic-beta/, summarize, { ...summarize, ...compact }],
  ['compaction with context management', /combined/, { ...summarize, ...managed }, managed],
  [
    'a summary after what it summarises',
    /must come first/,
    { ...around(summary), ...compact },
    { ...only(assistant(summary)), ...compact },
  ],
  [
    'a summary without its beta',
    /^messages.0.content.0: Input tag 'compaction'/,
    only(assistant(summary), hi),
    around({ ...summary, signature: null }, 'x'),
  ],
  [
    'a thread without its beta',
    /requires anthropic-beta/,
    { thread: { type: 'create' } },
    { thread: { type: 'create' }, betas: ['message-threads-2026-08-12'] },
  ],
  ['a blank system prompt', /^system: .*non-whitespace/, { system: ' ' }, { system: 'x ' }],
  [
    'a citation of a search that is gone',
    /citation index/,
    around(citing),
    around(...searched({ encrypted_content: 'x' }).messages[1].content, citing),
  ],
  ['a field that the API lacks', /^max_turns: Extra inputs/, { max_turns: 1 }, { metadata: {} }],
  ['a message with a field of its own', /^messages.0.id: Extra inputs/, only({ ...hi, id: 1 }), only(hi)],
  [
    'a block with a field of its own',
    /^messages.2.content.0.tool_result.content.0.text.annotations: Extra/,
    resultWith({ content: [{ ...text, annotations: {} }] }),
    resultWith({ content: [{ ...text, citations: null }] }),
  ],
  [
    'a block that lacks a field',
    /^messages.0.content.0.image.source: Field required/,
    only(user({ type: 'image' })),
    only(user(image)),
  ],
  [
    'a block of no known type from the user',
    /Input tag 'audio'/,
    only(user({ type: 'audio' })),
    around({ type: 'audio' }),
  ],
  [
    'a call with a very long name',
    /tool_use.name/,
    callWith('a', { name: 'n'.repeat(201) }),
    callWith('a', { name: 'n'.repeat(200) }),
  ],
  [
    'a call before a fallback',
    /^messages.1.content.0: .*`fallback`/,
    answer([call('a'), hop, 'x'], result('a')),
    answer(['x', hop, call('a')], result('a')),
  ],
  [
    'narration before a fallback',
    /connector_text/,
    around({ type: 'connector_text' }, hop, 'x'),
    around(hop, { type: 'connector_text' }, 'x'),
  ],
  [
    'text beside a search result',
    /^messages.2.content.0.tool_result: .*`search_result`/,
    resultWith({ content: [text, found()] }),
    resultWith({ content: [found(), found()] }),
  ],
  [
    'text beside a tool reference',
    /cannot be mixed/,
    { ...resultWith({ content: [reference, text] }), tools: [tool('b')] },
    { ...resultWith({ content: [reference] }), tools: [tool('b')] },
  ],
  [
    'a reference to no tool',
    /Tool reference 'b' not found/,
    { ...resultWith({ content: [reference] }), tools: [tool('a')] },
    { ...resultWith({ content: [reference] }), tools: [tool('b')] },
  ],
  [
    'a web result without its encrypted content',
    /^messages.1.content.1: Invalid `encrypted_content`/,
    searched({}),
    searched({ encrypted_content: 'x' }),
  ],
  [
    'citations on one search result of two',
    /mixture/,
    only(user(found(true), found())),
    only(user(found(true), found(true))),
  ],
  [
    'citations with an output format',
    /output format/,
    { ...only(user(found(true))), ...formatted },
    { ...only(user(found())), ...formatted },
  ],
  [
    'a search result without citations beside web search',
    /citations: must be enabled/,
    { ...only(user(found())), ...webSearch },
    { ...only(user(found(true))), ...webSearch },
  ],
  [
    'a long cache mark after a short one',
    /^messages.0.content.1.cache_control.ttl/,
    only(user({ ...text, ...mark }, { ...text, ...hour })),
    only(user({ ...text, ...hour }, { ...text, ...mark })),
  ],
  [
    'two lifetimes for the last block',
    /different ttl/,
    { ...mark, ...only(user({ ...text, ...hour })) },
    { ...mark, ...only(user({ ...text, ...hour }, text)) },
  ],
  [
    'a cache mark on thinking',
    /thinking.cache_control: Extra/,
    around({ ...thought, ...mark }, 'x'),
    around(thought, { ...text, ...mark }),
  ],
  [
    'more output than the model gives',
    /^max_tokens: 128001 > 128000/,
    { max_tokens: 128_001 },
    { max_tokens: 128_000 },
  ],
  ['a budget under the least', /budget_tokens.*1024/, budget(1023), budget(1024)],
  ['a budget that fills max_tokens', /must be greater than `thinking.budget_tokens`/, budget(2000), budget(1999)],
  [
    'a forced tool with a budget',
    /forces tool use/,
    { ...budget(1024), ...forcing('a') },
    { ...haiku, ...forcing('a') },
  ],
  ['forcing a tool that is not there', /'b' not found/, { ...haiku, ...forcing('b') }, { ...haiku, ...forcing('a') }],
  [
    'the top effort with no thinking',
    /effort 'max'/,
    { thinking: { type: 'between_tools' }, output_config: { effort: 'max' } },
    { thinking: { type: 'between_tools' }, output_config: { effort: 'high' } },
  ],
  [
    'a prefill that ends in a space',
    /trailing whitespace/,
    { ...haiku, ...only(hi, assistant('x ')) },
    { ...haiku, ...only(hi, assistant('x')) },
  ],
  ...Object.entries({
    stop_sequences: { stop_sequences: ['x'] },
    tool_choice: { model: 'claude-opus-5', ...forcing('a') },
    'output_config.format': formatted,
  }).map(([field, params]) => [
    `compaction with ${field}`,
    new RegExp(`^${field}: cannot be combined`),
    { ...summarize, ...compact, ...params },
    { ...compact, ...params },
  ]),
  ['instructions too long for a summary', /16384/, instructed(16_385), instructed(16_384)],
];

test.each(rules)('%s is refused, and takes no step from a near miss', async (_, words, broken, nearMiss) => {
  const api = fakeApi(['Fine']);
  const error = await send(api, broken).catch((thrown) => thrown);
  expect(error).toMatchObject({ status: 400, type: 'invalid_request_error', apiMessage: expect.stringMatching(words) });
  await send(api, nearMiss);
  expect(api.refusals).toEqual([error.apiMessage]);
});

test('a body over 32 MB gets a 413, and one just under is answered', async () => {
  const api = fakeApi(['Fine'], { contextWindow: Number.POSITIVE_INFINITY });
  await expect(send(api, only(user('é'.repeat(16_000_000))))).rejects.toMatchObject({ status: 413 });
  expect((await send(api, only(user('x'.repeat(31_999_000))))).stop_reason).toBe('end_turn');
});

test('a trailing assistant message is taken only if it was paused', async () => {
  const api = fakeApi(['Done', { content: ['Wait', ''], stop: 'pause_turn' }, 'More']);
  await send(api);
  await send(api);
  await expect(send(api, only(hi, assistant('Done')))).rejects.toThrow('prefill');
  expect((await send(api, only(hi, assistant('Wait')))).content).toEqual([{ type: 'text', text: 'More' }]);
});

test("a programmatic call needs its own reply's container", async () => {
  const api = fakeApi([[serverCall('s'), { tool: 'read', id: 'a', caller: 's' }], [serverResult('s')]]);
  const { content, container } = await send(api);
  const next = answer(content, result('a'));
  await expect(send(api, { ...next, container: 'other' })).rejects.toThrow('container_id is required');
  expect((await send(api, { ...next, container: container.id })).stop_reason).toBe('end_turn');
});

test.each([
  ['claude-3-7-sonnet-20250219', 'prefill forced budget disabled'],
  ['claude-sonnet-4-20250514', 'prefill forced budget disabled'],
  ['us.anthropic.claude-haiku-4-5-20251001-v1:0', 'prefill forced budget disabled'],
  ['claude-opus-4-6', 'forced budget adaptive disabled'],
  ['claude-sonnet-5', 'forced adaptive disabled'],
  ['claude-fable-5', 'forced adaptive'],
  ['claude-fable-5-1', 'adaptive'],
  ['claude-haiku-5-5', 'forced adaptive disabled'],
  ['claude-opus-5-6', 'adaptive'],
  ['a-gateway-alias', 'adaptive'],
])('%s takes only: %s', async (model, expected) => {
  const features = {
    prefill: only(hi, assistant('x')),
    forced: forcing('a'),
    budget: budget(1024),
    adaptive: { thinking: { type: 'adaptive' } },
    disabled: { thinking: { type: 'disabled' } },
  };
  const taken = [];
  for (const [name, params] of Object.entries(features)) {
    await send(fakeApi(['Fine']), { ...params, model }).then(
      () => taken.push(name),
      () => {},
    );
  }
  expect(taken.join(' ')).toBe(expected);
});

test('a request past the context window is refused with its size, and the window follows the model', async () => {
  const api = fakeApi(() => 'Fine', { contextWindow: 100 });
  await send(api, only(user('word'.repeat(100))));
  await expect(send(api, { ...only(user('word'.repeat(100))), system: 'More' })).rejects.toMatchObject({ status: 400 });
  expect(api.refusals).toEqual(['prompt is too long: 101 tokens > 100 maximum']);

  const long = only(user('word'.repeat(200_001)));
  await send(fakeApi(['Fine']), long);
  await expect(send(fakeApi(['Fine']), { ...long, ...haiku })).rejects.toThrow('200001 tokens > 200000 maximum');
});

test('a summary arrives whole, and each way to misuse it has its own code', async () => {
  const api = fakeApi(['So far', 'Fine']);
  const types = [];
  const asking = stream(api, { ...summarize, ...compact }).on('streamEvent', ({ type }) => types.push(type));
  const [signed] = (await asking.finalMessage()).content;
  expect(types).not.toContain('content_block_delta');
  const codeOf = (params) => send(api, { ...compact, ...params }).catch(({ errorCode }) => errorCode);
  expect(await codeOf(around(signed))).toBe('compaction_block_misplaced');
  expect(await codeOf(only(assistant(signed, signed), hi))).toBe('compaction_block_ambiguous');
  expect(await codeOf(only(assistant({ ...signed, content: 'Edited' }), hi))).toBe('compaction_content_mismatch');
  expect(await codeOf({ ...summarize, ...only() })).toBe('compaction_nothing_to_summarize');
  expect(await codeOf({ ...summarize, ...only(hi, assistant(call('a'))) })).toBe('compaction_incomplete_turn');
  expect(await codeOf(only(assistant(signed), hi))).toMatchObject({ stop_reason: 'end_turn' });
});

describe("a host's history", () => {
  const circular = user(text);
  circular.content.push(circular);

  test.each([
    [null, 'is not an object'],
    ['Hi', 'is not an object'],
    [{ role: 'user' }, 'neither a string nor an array'],
    [{ role: 'user', content: text }, 'neither a string nor an array'],
    [user(null), 'no type'],
    [user({ type: 'text' }), 'empty text'],
    [assistant(call('a', { caller: 'me' })), 'caller'],
    [assistant(call('a')), 'no tool_result'],
    [circular, 'circular'],
  ])('is refused by the index of its malformed message (%#)', (message, words) => {
    expect(findViolation([hi, message])).toEqual({ index: 1, problem: expect.stringContaining(words) });
  });

  test('may be empty, or end in an answer', () => {
    expect(findViolation([])).toBeUndefined();
    expect(findViolation([hi, assistant('x')])).toBeUndefined();
  });
});
