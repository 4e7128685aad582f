import { fakeApi } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import { expectContinuable, MODEL, scripted, settled, spyTool } from '../support/agent.ts';

const BETA = 'message-threads-2026-08-12';
const SYSTEM = 'Be brief.';

const call = (id) => [{ thinking: 'Hmm.' }, { tool: 'a', id }];
const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'x' } };
const found = { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] };
const paused = { content: ['Searching.', search], stop: 'pause_turn' };
const lost = { status: 404, errorCode: 'thread_not_found' };
const unsupported = { status: 400, errorCode: 'thread_unsupported_request', details: { unsupported: ['x'] } };
const overloaded = { status: 529, headers: { 'retry-after-ms': '1' } };
const iteration = (type) => ({ type, model: MODEL, input_tokens: 10, output_tokens: 5 });

const threaded = (script, options = {}) =>
  scripted(script, { thread: true, system: SYSTEM, tools: [spyTool('a')], ...options });

const kinds = ({ requests }) => requests.map(({ thread }) => thread?.type ?? 'plain').join(' ');

/** Each request's body, and the betas that it asks for. */
const wire = ({ requests }) =>
  requests.map((request) => ({ ...request, betas: request.headers['anthropic-beta']?.split(',').sort() }));

/** Plays the script to the SDK's tool runner, which keeps a thread by default. */
async function runnerRequests(script, definition, params = {}) {
  const api = fakeApi(script);
  const runner = api.client.beta.messages.toolRunner({
    model: MODEL,
    max_tokens: 16_000,
    system: SYSTEM,
    tools: [{ ...definition, parse: (input) => input, run: () => 'a done' }],
    messages: [{ role: 'user', content: 'Go' }],
    stream: true,
    ...params,
  });
  for await (const stream of runner) await stream.finalMessage();
  expect(api.refusals).toEqual([]);
  return wire(api);
}

describe("a thread's requests are those of the SDK's own helper", () => {
  const fellBack = { content: call('t2'), usage: { iterations: [iteration('fallback_message')] } };

  it.each([
    ['over several tool turns', [call('t1'), call('t2'), 'Done.'], 'create continue continue'],
    ['with parallel calls', [[...call('t1'), { tool: 'a', id: 't2' }], 'Done.'], 'create continue'],
    ['across a paused turn', [call('t1'), paused, [found, 'Done.']], 'create continue continue'],
    ['in a container', [{ content: call('t1'), container: 'container_1' }, 'Done.'], 'create continue'],
    ['when the thread has expired', [call('t1'), lost, call('t2'), 'Done.'], 'create continue create continue'],
    ['when it expires during a pause', [paused, lost, [found, 'Done.']], 'create continue create'],
    ...['thread_already_continued', 'thread_continue_in_flight'].map((errorCode) => [
      `after ${errorCode}`,
      [call('t1'), { status: 400, errorCode }, call('t2'), 'Done.'],
      'create continue create continue',
    ]),
    [
      'when the thread that replaced a lost one is lost at once',
      [call('t1'), lost, call('t2'), lost, call('t3'), 'Done.'],
      'create continue create continue plain plain',
    ],
    [
      'when a thread is lost twice, with a good turn between',
      [call('t1'), lost, call('t2'), call('t3'), lost, 'Done.'],
      'create continue create continue continue create',
    ],
    ['when the first request cannot be threaded', [unsupported, call('t1'), 'Done.'], 'create plain plain'],
    ['when a later one cannot', [call('t1'), unsupported, call('t2'), 'Done.'], 'create continue plain plain'],
    ['when the first request is retried', [overloaded, call('t1'), 'Done.'], 'create create continue'],
    ['when a later one is retried', [call('t1'), overloaded, 'Done.'], 'create continue continue'],
    ['when the connection fails', [call('t1'), { fault: 'connection' }, 'Done.'], 'create continue continue'],
    ["after a fallback model's reply", [call('t1'), fellBack, 'Done.'], 'create continue create'],
  ])('%s', async (_, script, expected) => {
    const { agent, api } = threaded(script, { cache: false });
    expect((await agent.run('Go')).stopReason).toBe('end_turn');
    const reference = await runnerRequests(script, api.requests[0].tools[0]);
    expect(kinds({ requests: reference })).toBe(expected);
    expect(wire(api)).toEqual(reference);
  });

  it("beside the host's own betas and fields", async () => {
    const params = { betas: ['other-2026-01-01'], metadata: { user_id: 'u1' } };
    const script = [call('t1'), 'Done.'];
    const { agent, api } = threaded(script, { cache: false, params });
    await agent.run('Go');
    expect(wire(api)).toEqual(await runnerRequests(script, api.requests[0].tools[0], params));
    expect(wire(api)[1].betas).toEqual([BETA, 'other-2026-01-01']);
  });
});

describe('on a thread, the model reads what it would have read without one', () => {
  const cutCall = {
    content: ['Let me.', { tool: 'a', id: 't2', rawInput: '{"pa', incomplete: true }],
    stop: 'max_tokens',
  };
  const broken = (fault) => [{ text: ['Half ', fault] }];
  const fallback = { type: 'fallback', from: { model: MODEL }, to: { model: 'claude-opus-5-6' } };

  it.each([
    ['a stream that is cut short', broken({ fault: 'cut' }), 'create'],
    ['an error in the stream', broken({ fault: 'error' }), 'create'],
    ['a discarded reply', { content: '{"a":', stop: 'schema_enforcement_failed' }, 'create'],
    ['an empty reply', { content: [] }, 'create'],
    [
      'a reply that lost an empty block',
      [
        { type: 'text', text: '' },
        { tool: 'a', id: 't2' },
      ],
      'create',
    ],
    ['a call whose id was mended', [{ tool: 'a', id: 'bad id!' }], 'create'],
    ['a call whose id was used before', [{ tool: 'a', id: 't1' }], 'create'],
    ['a call whose input is no JSON', [{ tool: 'a', id: 't2', rawInput: '{oops' }], 'create'],
    ['a call that max_tokens cut', cutCall, 'create'],
    ['a fallback block', [fallback, { tool: 'a', id: 't2' }], 'create'],
    ['a changed fingerprint', { status: 400, errorCode: 'thread_fingerprint_mismatch' }, 'create'],
    ['text that max_tokens cut', { content: 'Half', stop: 'max_tokens' }, 'continue'],
  ])('after %s', async (_, step, nextKind) => {
    const script = [call('t1'), step, [{ tool: 'a', id: 't3' }], 'Done.'];
    const [held, plain] = [threaded(script), threaded(script, { thread: false })];
    const { messages } = await held.agent.run('Go');
    expect(kinds(held.api)).toBe(`create continue ${nextKind} continue`);
    expect(held.api.requests.at(-1).history).toEqual(messages.slice(0, -1));
    await expectContinuable(messages, held.api);
    // Without a thread, a thread's error is fatal, so there is nothing to compare.
    if (step.status) return;
    await plain.agent.run('Go');
    expect(held.api.requests.map(({ history }) => history)).toEqual(plain.api.requests.map(({ history }) => history));
  });

  it('after steering, which goes with the tool results', async () => {
    const tools = [spyTool('a', { run: () => exchange.steer('Be quick') })];
    const { agent, api } = threaded([call('t1'), 'Done.'], { tools });
    const exchange = agent.start('Go');
    const { messages } = await exchange.result;
    expect(kinds(api)).toBe('create continue');
    expect(JSON.stringify(api.requests[1].messages)).toContain('Be quick');
    expect(api.requests[1].history).toEqual(messages.slice(0, -1));
  });
});

describe('threads', () => {
  it('are off by default', async () => {
    const { agent, api } = scripted([call('t1'), 'Done.'], { tools: [spyTool('a')] });
    await agent.run('Go');
    expect([kinds(api), wire(api)[1].betas]).toEqual(['plain plain', undefined]);
  });

  it('cost no turn, no attempt and no second run of a tool when one is lost', async () => {
    const tool = spyTool('a');
    const { agent } = threaded([call('t1'), lost, 'Done.'], { tools: [tool], retry: { attempts: 1 }, maxTurns: 2 });
    expect(await agent.run('Go')).toMatchObject({ stopReason: 'end_turn', turns: 2 });
    expect(tool.runs).toHaveLength(1);
  });

  it('end in an error, and not in a loop, when the replay is refused as well', async () => {
    const { agent, api } = threaded((_, index) => (index === 0 ? call('t1') : lost));
    const result = await settled(agent.run('Go'));
    expect([result.error.code, kinds(api)]).toEqual(['thread_not_found', 'create continue create']);
    await expectContinuable(result.messages, api);
  });

  it("begin anew when the host's own cache mark takes the place of the top-level one", async () => {
    const { agent, api } = threaded([call('t1'), call('t2'), 'Done.']);
    await agent.run([{ type: 'text', text: 'Go', cache_control: { type: 'ephemeral' } }]);
    expect(kinds(api)).toBe('create create continue');
  });

  it.each([
    [{ type: 'clear_tool_uses_20250919' }, 'plain plain'],
    [{ type: 'clear_thinking_20251015', keep: 'all' }, 'create continue'],
  ])('are used beside context editing only if it edits nothing: %j', async (edit, expected) => {
    const params = { betas: ['context-management-2025-06-27'], context_management: { edits: [edit] } };
    const { agent, api } = threaded([call('t1'), 'Done.'], { params });
    await agent.run('Go');
    expect(kinds(api)).toBe(expected);
  });

  it('begin anew on a fallback model', async () => {
    const options = { fallbackModels: ['claude-haiku-5-5'], retry: { attempts: 1 } };
    const { agent, api } = threaded([[{ tool: 'a' }], overloaded, 'Done.'], options);
    await agent.run('Go');
    expect(api.requests[2]).toMatchObject({ model: 'claude-haiku-5-5', thread: { type: 'create' } });
  });

  it('are not shared by two Exchanges that continue one history', async () => {
    const { agent, api } = threaded(({ messages }) => (messages.at(-1).content === 'More' ? [{ tool: 'a' }] : 'Done.'));
    const { messages } = await agent.run('Go');
    await Promise.all([agent.run('More', { messages }), agent.run('More', { messages })]);
    expect(kinds(api)).toBe('create create create continue continue');
    expect(api.requests[3].thread).not.toEqual(api.requests[4].thread);
  });
});

it('starts a new thread when a mend reaches back past the last reply', async () => {
  const code = { type: 'server_tool_use', id: 'code', name: 'code_execution', input: {} };
  const beforeFinish = ({ text }) => (text === 'Draft' ? { feedback: 'Again.' } : undefined);
  const script = [[code, { tool: 'a', caller: 'code' }], 'Draft', 'Done.'];
  const { agent, api } = scripted(script, { thread: true, tools: [spyTool('a')], hooks: { beforeFinish } });
  await agent.run('Go');
  expect(api.requests.map(({ thread }) => thread.type)).toEqual(['create', 'continue', 'create']);
});
