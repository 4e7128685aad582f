import { fakeApi } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import { findViolation } from '../../src/history/rules.ts';
import { assistant, call, result, send, serverCall, serverResult, tool, user } from './conversation.ts';

const hi = user('Hi');
const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AA==' } };
const text = { type: 'text', text: 'x' };
const thought = { type: 'thinking', thinking: 'Hm', signature: 'from-a-recording' };
const mark = { cache_control: { type: 'ephemeral' } };
const fromCode = call('a', { caller: { type: 'code_execution_20250825', tool_id: 's' } });
const summary = { type: 'compaction', content: 'So far', signature: 'signed' };
const compact = { betas: ['compact-2026-09-04'] };
const summarize = { compaction: { type: 'summarize' } };

const around = (...blocks) => ({ messages: [hi, assistant(...blocks), hi] });
const answer = (calls, ...blocks) => ({ messages: [hi, assistant(...calls), user(...blocks)] });
const resultWith = (fields) => answer([call('a')], result('a', fields));
const callWith = (id, fields = {}) => answer([call(id, fields)], result(id));
const inCode = (fields = {}) => ({ ...answer([serverCall('s'), fromCode], result('a', fields)), container: 'c' });
const only = (...messages) => ({ messages });

// What is wrong, the refusal's words, the request, and a near miss.
const rules = [
  [
    'a call with no result',
    /messages.1.*b with no tool_result/,
    answer([call('a'), call('b')], result('a')),
    answer([call('a'), call('b')], result('b'), result('a')),
  ],
  [
    'a result that comes a turn late',
    /no tool_result/,
    only(hi, assistant(call('a')), { role: 'system', content: 'x' }, user(result('a'))),
    only(hi, assistant(call('a')), assistant(call('b')), user(result('a')), user(result('b'))),
  ],
  [
    'text before the results',
    /must come first/,
    answer([call('a')], 'x', result('a')),
    answer([call('a')], result('a'), 'x'),
  ],
  ['a result with no call', /answers no open/, answer(['x'], result('a')), callWith('a')],
  ['a call answered twice', /answers no open/, answer([call('a')], result('a'), result('a')), callWith('a')],
  [
    'a repeated id',
    /repeats/,
    only(...callWith('a').messages, ...callWith('a').messages),
    only(...callWith('a').messages, ...callWith('b').messages),
  ],
  ['an id with a dot', /outside/, callWith('a.b'), callWith('a-B_9')],
  ['an input that is no object', /not an object/, callWith('a', { input: [] }), callWith('a', { input: { list: [] } })],
  [
    'text while a server call is open',
    /server call s is open/,
    answer([call('a'), serverCall('s')], result('a'), 'x'),
    answer([call('a'), serverCall('s')], result('a')),
  ],
  [
    'a server result with no call',
    /never called/,
    around(serverResult('s')),
    only(hi, assistant(serverCall('s')), assistant(serverResult('s')), hi),
  ],
  ['a programmatic call with no caller', /caller s/, { ...inCode(), ...answer([fromCode], result('a')) }, inCode()],
  [
    'a programmatic call with no container',
    /container/,
    { ...inCode(), container: null },
    { ...inCode(), container: { id: 'c' } },
  ],
  ['an image for a programmatic call', /programmatic/, inCode({ content: [image] }), inCode({ content: [text] })],
  ['an empty error', /empty error/, resultWith({ is_error: true, content: '' }), resultWith({ content: '' })],
  [
    'an image in an error',
    /more than text/,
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
  ['empty content', /empty content/, only(user()), only(hi, { role: 'system', output_config: { effort: 'low' } })],
  ['an empty text block', /empty text/, around('', 'x'), around(' ', 'x')],
  [
    'an empty text block in a result',
    /empty text/,
    resultWith({ content: [{ ...text, text: '' }] }),
    resultWith({ content: [] }),
  ],
  ['a message of white space', /white space/, around(' ', '\n\n'), answer(['\n\n', call('a')], result('a'))],
  ['a lone surrogate in a message', /surrogate/, callWith('a', { input: { '\ud83d': 1 } }), only(user('😀 \\ud83d'))],
  ['a lone surrogate in the system prompt', /surrogate/, { system: '\ude00' }, { system: '😀' }],
  ['a prefill', /ends in an assistant/, only(hi, assistant('x')), only(hi, assistant(serverCall('s')))],
  ['a message that ends in thinking', /ends in a thinking/, around('x', thought), around('x', thought, 'y')],
  ['unsigned thinking', /unsigned/, around({ ...thought, signature: '' }, 'x'), around(thought, 'x')],
  ['a call from the user', /only an assistant/, only(user(call('a'))), only(hi, hi)],
  [
    'a result from the assistant',
    /only a user/,
    around(result('a')),
    around({ type: 'new_tool_use', id: 'a' }, { type: 'new_tool_result', tool_use_id: 'a' }),
  ],
  ['an unknown role', /unknown role/, only({ role: 'tool', content: 'x' }), only(hi, { role: 'system', content: 'x' })],
  [
    'a repeated tool name',
    /repeated/,
    { tools: [tool('a'), tool('a')] },
    { tools: [tool('a'), { type: 'web_search_20250305', name: 'web_search' }] },
  ],
  ['a tool name too long', /outside/, { tools: [tool('a'.repeat(65))] }, { tools: [tool('a'.repeat(64))] }],
  ['a schema of no object', /input_schema/, { tools: [tool('a', { type: 'string' })] }, { tools: [tool('a')] }],
  ...['anyOf', 'oneOf', 'allOf'].map((key) => [
    `${key} at a schema's top`,
    new RegExp(key),
    { tools: [tool('a', { [key]: [] })] },
    { tools: [tool('a', { properties: { p: { [key]: [] } } })] },
  ]),
  [
    'five cache breakpoints',
    /5 breakpoints/,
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
    /budget/,
    { thinking: { type: 'enabled', budget_tokens: 1024 } },
    { thinking: { type: 'adaptive' } },
  ],
  ['a temperature', /temperature/, { temperature: 0 }, { stop_sequences: ['x'] }],
  ['compaction without its beta', /needs the beta/, summarize, { ...summarize, ...compact }],
  [
    'compaction with context management',
    /combined/,
    { ...summarize, ...compact, context_management: {} },
    { ...compact, context_management: {} },
  ],
  [
    'a summary after what it summarises',
    /comes first/,
    { ...around(summary), ...compact },
    { ...only(assistant(summary)), ...compact },
  ],
  [
    'a summary without its beta',
    /needs the beta/,
    only(assistant(summary), hi),
    around({ ...summary, signature: null }, 'x'),
  ],
  [
    'a thread without its beta',
    /needs the beta/,
    { thread: { type: 'create' } },
    { thread: { type: 'create' }, betas: ['message-threads-2026-08-12'] },
  ],
];

test.each(rules)('%s is refused, and takes no step from a near miss', async (_, words, broken, nearMiss) => {
  const api = fakeApi(['Fine']);
  const error = await send(api, broken).catch((thrown) => thrown);
  expect(error).toMatchObject({ status: 400, type: 'invalid_request_error', apiMessage: expect.stringMatching(words) });
  await send(api, nearMiss);
  expect(api.refusals).toEqual([error.apiMessage]);
});

test('a body over 32 MB gets a 413, and one just under is answered', async () => {
  const api = fakeApi(['Fine']);
  await expect(send(api, only(user('é'.repeat(16_000_000))))).rejects.toMatchObject({ status: 413 });
  expect((await send(api, only(user('x'.repeat(31_999_000))))).stop_reason).toBe('end_turn');
});

test('a trailing assistant message is taken only if it was paused', async () => {
  const api = fakeApi(['Done', { content: ['Wait', ''], stop: 'pause_turn' }, 'More']);
  await send(api);
  await send(api);
  await expect(send(api, only(hi, assistant('Done')))).rejects.toThrow('paused turn');
  expect((await send(api, only(hi, assistant('Wait')))).content).toEqual([{ type: 'text', text: 'More' }]);
});

test("a programmatic call needs its own reply's container", async () => {
  const api = fakeApi([[serverCall('s'), { tool: 'read', id: 'a', caller: 's' }], [serverResult('s')]]);
  const { content, container } = await send(api);
  const next = answer(content, result('a'));
  await expect(send(api, { ...next, container: 'other' })).rejects.toThrow('container.id');
  expect((await send(api, { ...next, container: container.id })).stop_reason).toBe('end_turn');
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
