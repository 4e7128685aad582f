import { fakeApi } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import { assistant, call, result, send, serverCall, serverResult, tool, user } from './conversation.ts';

const CHANGES = 'mid-conversation-tool-changes-2026-07-01';
const CLEAR_AT = 'mid-conversation-system-clear-at-2026-08-21';
const betas = [CHANGES, CLEAR_AT, 'compact-2026-09-04', 'message-threads-2026-08-12'];
const rare = { ...tool('rare'), defer_loading: true };
const tools = [tool('read'), tool('write'), rare, { type: 'mcp_toolset', mcp_server_name: 'crm' }];

const hi = user('Hi');
const said = assistant('Hello');
const system = (...content) => ({ ...user(...content), role: 'system' });
const once = (...content) => ({ ...system(...content), clear_at: 'next_user_message' });
const change = (type) => (target) => ({
  type,
  tool: typeof target === 'string' ? { type: 'tool_reference', name: target } : target,
});
const [add, remove] = [change('tool_addition'), change('tool_removal')];
const toolset = (server_name) => ({ type: 'mcp_toolset_reference', server_name });
const inline = add({ type: 'tool_definition', definition: tool('new') });
const marked = { type: 'text', text: 'x', cache_control: { type: 'ephemeral' } };
const ran = assistant(serverCall('s'), serverResult('s'));
const fromCode = call('a', { caller: { type: 'code_execution_20250825', tool_id: 's' } });
const of = (...messages) => ({ messages, tools, betas });

// What is wrong, the refusal's words, the request, and a near miss.
test.each([
  [
    'a system message that comes first',
    /^messages.0: use the top-level/,
    of(system('x'), hi),
    of({ ...system(), output_config: { effort: 'low' } }, hi),
  ],
  ['one after a reply', /^messages.2: .* must follow/, of(hi, said, system('x')), of(hi, ran, system('x'))],
  [
    'one that got no reply',
    /^messages.1: .* must precede/,
    of(hi, system('x'), once('y'), hi),
    of(hi, system('x'), once('y'), said, hi),
  ],
  [
    'a tool change in a paused turn',
    /paused/,
    of(hi, ran, system(remove('read'))),
    of(hi, system(remove('read')), ran, hi),
  ],
  [
    'one while code waits for its call',
    /without a corresponding `code_execution_tool_result`/,
    { ...of(hi, assistant(serverCall('s'), fromCode), user(result('a')), once('x')), container: 'c' },
    of(hi, assistant(call('a')), user(result('a')), once('x')),
  ],
  [
    'a call in one',
    /supports text, tool_addition/,
    of(hi, system(serverResult('s'))),
    of(hi, system('x', add('rare'))),
  ],
  ['an unknown field', /^messages.1.name: Extra/, of(hi, { ...system('x'), name: 'a' }), of(hi, system('x'))],
  ['a tool change from the user', /only be in `system`/, of(user(add('rare'))), of(hi, system(add('rare')))],
  ['a change that names no tool', /^messages.1.content.0.tool/, of(hi, system(add({}))), of(hi, system(add('read')))],
  [
    'a tool change without its beta, however old',
    new RegExp(`^messages.1.content.0: .*${CHANGES}`),
    { ...of(hi, system(remove('read')), said, hi), betas: [CLEAR_AT] },
    { ...of(hi, system('x')), betas: [] },
  ],
  [
    'a definition without its beta',
    /inline-tools/,
    of(hi, system(inline)),
    { ...of(hi, system(inline, remove('new'))), betas: ['inline-tools-2026-09-15'] },
  ],
  ['an undeclared tool', /references 'gone'/, of(hi, system(remove('gone'))), of(hi, system(remove('rare')))],
  [
    'an undeclared MCP server',
    /references 'erp'/,
    of(hi, system(remove(toolset('erp')))),
    of(hi, system(remove({ type: 'mcp_tool_reference', server_name: 'crm', name: 'any' }))),
  ],
  [
    'clear_at without its beta',
    /^messages.1.clear_at: Extra inputs/,
    { ...of(hi, once('x')), betas: [CHANGES] },
    { ...of(hi, once('x')), betas: [CLEAR_AT] },
  ],
  [
    'an unknown clear_at',
    /Input should be 'next_user_message' or 'never'/,
    of(hi, { ...system('x'), clear_at: 'soon' }),
    of(hi, { ...system(marked), clear_at: 'never' }),
  ],
  ['clear_at from the user', /only permitted on role 'system'/, of({ ...once('x'), role: 'user' }), of(hi)],
  ['a tool change for one turn', /text blocks only/, of(hi, once(add('rare'))), of(hi, system(add('rare')), once('x'))],
  [
    'an effort for one turn',
    /output_config is not permitted/,
    of(hi, { ...once('x'), output_config: { effort: 'low' } }),
    of(hi, once('x')),
  ],
  [
    'a cache mark for one turn',
    /^messages.1.content.1: cache_control/,
    of(hi, once('x', marked)),
    of(hi, system(marked)),
  ],
])('%s is refused, and takes no step from a near miss', async (_, words, broken, nearMiss) => {
  const api = fakeApi(['Fine']);
  await expect(send(api, broken)).rejects.toMatchObject({ status: 400, apiMessage: expect.stringMatching(words) });
  await send(api, nearMiss);
  expect(api.refusals).toHaveLength(1);
});

test('only newer models take the system role', async () => {
  const api = fakeApi(() => 'Fine');
  for (const name of ['opus-4-8', 'opus-5', 'fable-5', 'sonnet-5-5', 'sonnet-5-6', 'haiku-5-5']) {
    await send(api, { ...of(hi, system('x')), model: `claude-${name}` });
  }
  for (const name of ['sonnet-5', 'sonnet-4-6', 'opus-4-7', 'haiku-4-5']) {
    const sending = send(api, { ...of(hi, system('x'), said, hi), model: `claude-${name}` });
    await expect(sending).rejects.toThrow("role 'system' is not supported on this model");
  }
});

describe('a request says what the model sees', () => {
  test('tool changes last, and guidance for one turn is cleared by tool results and not by a pause', async () => {
    const api = fakeApi(() => 'Fine');
    const head = [hi, system('Always', remove('write'), remove(toolset('crm'))), once('Now')];
    await send(api, of(hi));
    await send(api, of(...head, assistant(serverCall('s'))));
    await send(api, of(...head, assistant(call('a')), user(result('a')), system(add('write'), add('rare'))));
    expect(api.requests.map(({ offered, deferred, guidance }) => [offered, deferred, guidance])).toEqual([
      [['read', 'write', 'mcp:crm'], ['rare'], []],
      [['read'], ['rare'], ['Always', 'Now']],
      [['read', 'write', 'rare'], [], ['Always']],
    ]);
  });

  test('a tool search loads a deferred tool, unless it was withdrawn', async () => {
    const api = fakeApi(() => [{ serverTool: 'tool_search_tool_regex', result: ['rare'] }, 'Found']);
    const found = assistant(...(await send(api, of(hi))).content);
    await send(api, of(hi, found, hi));
    await send(api, of(hi, system(remove('rare')), found, hi));
    expect(api.requests.map(({ offered }) => offered.includes('rare'))).toEqual([false, true, false]);
  });

  test('a thread keeps its system messages, and is lost if one of them got no reply', async () => {
    const api = fakeApi(['One', [], 'Never']);
    const next = ({ id }, ...messages) =>
      send(api, { messages, betas, thread: { type: 'continue', previous_message_id: id } });
    const first = await send(api, { ...of(hi, system(remove('write')), once('A')), thread: { type: 'create' } });
    const second = await next(first, hi, system(remove('read')), once('B'));
    expect(api.requests[1]).toMatchObject({ offered: ['mcp:crm'], guidance: ['B'] });
    await expect(next(second, hi)).rejects.toMatchObject({ errorCode: 'thread_not_found' });
  });

  test('a summary carries the net tool changes, which must come back as they are', async () => {
    const api = fakeApi(() => 'So far');
    const history = [hi, system('Always', remove('read'), remove('write')), said, hi, system(add('read'), add('rare'))];
    const [summary] = (await send(api, { ...of(...history, said), compaction: { type: 'summarize' } })).content;
    expect(summary.tool_changes).toEqual([remove('write'), add('rare')]);
    await send(api, of(assistant(summary), hi));
    expect(api.requests[1]).toMatchObject({ offered: ['read', 'rare', 'mcp:crm'], guidance: [] });
    const codeOf = (params) => send(api, params).catch(({ errorCode }) => errorCode);
    expect(await codeOf(of(assistant({ ...summary, tool_changes: null }), hi))).toBe(
      'compaction_tool_changes_mismatch',
    );
    expect(await codeOf({ ...of(assistant(summary), hi), tools: [tool('read')] })).toBe('tool_reference_unresolved');
  });
});

test('thinking binds to a cleared message, and to a deferred tool only once it is loaded', async () => {
  const api = fakeApi(() => [{ thinking: 'Hm' }, 'Fine']);
  const loads = system(add('rare'));
  const reply = assistant(...(await send(api, of(hi, loads, once('Now')))).content);
  const whole = of(hi, loads, once('Now'), reply, hi);
  await send(api, { ...whole, tools: [...tools, { ...rare, name: 'later' }] });
  for (const edited of [
    of(hi, loads, reply, hi),
    of(hi, loads, once('Then'), reply, hi),
    of(hi, loads, system('Now'), reply, hi),
    { ...whole, tools: tools.with(2, { ...rare, description: 'Changed' }) },
  ]) {
    await expect(send(api, edited)).rejects.toThrow('bound to a different conversation');
  }
});

test('the cache ends before guidance for one turn, which costs nothing once it is cleared', async () => {
  const api = fakeApi(() => 'Fine', { countTokens: true });
  const words = (tokens) => 'word'.repeat(tokens);
  const bill = async (...messages) => {
    const heavy = { ...rare, description: words(498) };
    const params = { messages, betas, tools: [tool('read'), heavy], cache_control: { type: 'ephemeral' } };
    const { usage } = await send(api, params);
    return [usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.input_tokens];
  };
  const first = [user(words(1999)), once(words(100))];
  const second = [...first, assistant(words(10)), user(words(20)), system(add('rare')), once(words(50))];
  expect(await bill(...first)).toEqual([0, 2000, 100]);
  expect(await bill(...second)).toEqual([2000, 531, 50]);
  expect(await bill(...second, assistant(words(1)), user(words(2)))).toEqual([2531, 3, 0]);
});

test('a refused turn stays refused when its guidance is left out', async () => {
  const api = fakeApi([{ content: [], stop: 'refusal' }]);
  await send(api, of(hi, once('Now')));
  expect((await send(api, of(hi, user('Please'), once('Now')))).stop_reason).toBe('refusal');
});
