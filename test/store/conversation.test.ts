import { memoryStore } from 'turnchart';
import { gate } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import {
  collect,
  deferred,
  expectContinuable,
  never,
  next,
  resultsIn,
  scripted,
  settled,
  spyTool,
} from '../support/agent.ts';
import { expectOnePrefix } from './invariants.ts';
import { call } from './scripts.ts';

const c = { conversationId: 'c' };
const decide = (toolCallId, approved = true, rest = {}) => ({ decisions: [{ toolCallId, approved, ...rest }] });
const summary = { content: [{ type: 'compaction', content: 'They said hello.' }] };

function stored(script, options = {}) {
  const store = memoryStore();
  return { store, ...scripted(script, { store, ...options }) };
}

/** What a process would leave behind if it died now. */
async function asIfKilled(store) {
  const copy = memoryStore();
  await copy.append('c', 0, await store.load('c'));
  return { store: copy };
}

describe('a stored conversation', () => {
  test('continues by its id, and is given one if it has none', async () => {
    const { agent, api } = stored(['Hello.', 'Again.']);
    const { conversationId } = await agent.run('Hi');
    const { messages } = await agent.run('More', { conversationId });
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'assistant']);
    expect(await agent.load(conversationId)).toMatchObject({ status: 'idle', messages });
    expectOnePrefix(api.requests);
  });

  test('sends signed, empty and redacted thinking back unchanged after a resume', async () => {
    const thinking = [{ thinking: '' }, { type: 'redacted_thinking', data: 'opaque' }];
    const script = [[...thinking, call('pay')], 'Paid.'];
    const tools = [spyTool('pay', { needsApproval: true })];
    const straight = scripted(script, { tools });
    await straight.agent.run('Go', { onApproval: () => true });
    const { agent, api } = stored(script, { tools });
    await agent.run('Go', c);
    await agent.resume('c', decide('pay')).result;
    expect(JSON.stringify(api.requests)).toBe(JSON.stringify(straight.api.requests));
  });

  test('refuses messages beside an id, and every stored call on an agent without a store', async () => {
    const { agent } = stored([]);
    expect(() => agent.start('Hi', { ...c, messages: [] })).toThrow('cannot be combined');
    const bare = scripted([]).agent;
    for (const use of [
      () => bare.run('Hi', c),
      () => bare.resume('c'),
      () => bare.stop('c'),
      () => bare.load('c'),
      () => bare.fork('c'),
    ])
      await expect(async () => use()).rejects.toThrow('needs a store');
  });

  test('is listed by status and prefix, and is gone once deleted', async () => {
    const { agent, store } = stored(['Hi.', [call('pay')], 'Hi.'], {
      tools: [spyTool('pay', { needsApproval: true })],
    });
    for (const conversationId of ['acme/1', 'acme/2', 'other/1']) await agent.run('Go', { conversationId });
    expect(await store.list({ status: 'suspended' })).toMatchObject([{ id: 'acme/2', status: 'suspended' }]);
    expect(await store.list({ prefix: 'acme/', status: 'idle' })).toMatchObject([{ id: 'acme/1', status: 'idle' }]);
    await store.delete('acme/2');
    expect(await agent.load('acme/2')).toEqual({
      status: 'idle',
      exchangeId: null,
      messages: [],
      transcript: [],
      pendingApprovals: [],
      pendingResults: [],
    });
  });

  test('goes on under the system prompt and tools of the agent that continues it, unless told not to adopt them', async () => {
    const first = [{ thinking: 'Hm.' }, 'One.'];
    const { agent, api } = stored([first, 'Two.', 'Three.', 'Four.'], { system: 'Old', tools: [spyTool('old')] });
    await agent.run('1', c);
    const deployed = agent.with({ system: 'New', tools: [spyTool('new')] });
    await deployed.run('2', { ...c, adopt: false });
    expectOnePrefix(api.requests);
    await deployed.run('3', c);
    await agent.run('4', { ...c, adopt: false });
    const sent = api.requests.map(({ tools, system, messages }) => [
      tools[0].name,
      system[0].text,
      JSON.stringify(messages).includes('Hm.'),
    ]);
    expect(sent.slice(1)).toEqual([
      ['old', 'Old', true],
      ['new', 'New', false],
      ['new', 'New', false],
    ]);
  });

  test('loses no thinking when it adopts an agent that has not changed', async () => {
    const { agent, api } = stored([[{ thinking: 'Hm.' }, 'One.'], 'Two.'], { system: 'Same' });
    await agent.run('1', c);
    await agent.run('2', { ...c, adopt: true });
    expect(api.requests[1].messages[1].content[0].thinking).toBe('Hm.');
  });

  test('answers a call of a tool that a deploy removed with an error', async () => {
    const { agent } = stored([[call('pay')], 'Sorry.'], { tools: [spyTool('pay', { needsApproval: true })] });
    await agent.run('Go', c);
    const { messages } = await agent.with({ tools: [] }).resume('c', decide('pay')).result;
    expect(resultsIn(messages)).toMatchObject([{ is_error: true }]);
  });

  test("never holds the host's context, or a result that afterToolCall replaced", async () => {
    const tools = [spyTool('read', { run: () => 'secret result' })];
    const { agent, store } = stored([[call('read')], 'Done.'], {
      tools,
      hooks: { afterToolCall: () => ({ content: 'redacted' }) },
    });
    await agent.run('Go', { ...c, context: { token: 'secret token' } });
    const log = JSON.stringify(await store.load('c'));
    expect([log.includes('redacted'), log.includes('secret')]).toEqual([true, false]);
  });
});

describe('an approval', () => {
  function gated(script = [[call('edit'), call('pay')], 'Done.'], options = {}) {
    const [edit, pay] = [spyTool('edit'), spyTool('pay', { needsApproval: true })];
    return { edit, pay, ...stored(script, { tools: [edit, pay], ...options }) };
  }

  function delegating(script, innerTools) {
    const tools = [scripted(script, { tools: innerTools }).agent.asTool({ name: 'helper', description: 'Helps' })];
    return stored([[{ tool: 'helper', id: 'h', input: { prompt: 'Pay' } }], 'Done.'], { tools });
  }

  test('suspends run, and resume keeps the id, counters and usage, and runs each sibling once', async () => {
    const { agent, edit, pay } = gated();
    const first = await agent.run('Go', c);
    const pendingApprovals = [{ toolCallId: 'pay', name: 'pay', input: { path: 'pay' } }];
    expect(first).toMatchObject({ stopReason: 'suspended', pendingApprovals });
    expect(await agent.load('c')).toMatchObject({ status: 'suspended', pendingApprovals });
    expect(await agent.resume('c', decide('pay')).result).toMatchObject({
      stopReason: 'end_turn',
      exchangeId: first.exchangeId,
      turns: 2,
      toolRounds: 1,
      toolCalls: 2,
      usage: { outputTokens: 10 },
    });
    expect([edit.runs.length, pay.runs.length]).toEqual([1, 1]);
  });

  test('is in the store, with who gave it, before the tool runs', async () => {
    const log = [];
    const pay = spyTool('pay', { needsApproval: true, run: async () => log.push(...(await store.load('c'))) });
    const { agent, store } = stored([[call('pay')], 'Done.'], { tools: [pay] });
    await agent.run('Go', c);
    await agent.resume('c', decide('pay', true, { by: 'finance' })).result;
    expect(log.slice(-2)).toMatchObject([{ decision: { approved: true, by: 'finance' } }, { type: 'tool_started' }]);
  });

  test('does nothing when repeated, and cannot be reversed', async () => {
    const { agent, pay, store } = gated();
    await agent.run('Go', c);
    const result = await agent.resume('c', decide('pay')).result;
    const log = await store.load('c');
    expect(await agent.resume('c', decide('pay')).result).toEqual(result);
    await expect(agent.resume('c', decide('pay', false)).result).rejects.toMatchObject({ code: 'already_decided' });
    expect([pay.runs.length, await store.load('c')]).toEqual([1, log]);
  });

  test('that is denied tells the model why', async () => {
    const { agent, pay } = gated();
    await agent.run('Go', c);
    const { messages } = await agent.resume('c', decide('pay', false, { reason: 'Too dear' })).result;
    expect(resultsIn(messages)[1]).toMatchObject({ is_error: true, content: expect.stringContaining('Too dear') });
    expect(pay.runs).toEqual([]);
  });

  test('for a call that awaits none names those that do, and changes nothing', async () => {
    const { agent } = gated();
    await agent.run('Go', c);
    await expect(agent.resume('c', decide('typo')).result).rejects.toMatchObject({
      code: 'unknown_tool_call',
      message: expect.stringContaining('These do: pay'),
    });
    expect((await agent.load('c')).status).toBe('suspended');
  });

  test('can be given one at a time', async () => {
    const { agent, pay } = gated([[call('pay', 'a'), call('pay', 'b')], 'Done.']);
    await agent.run('Go', c);
    const half = await agent.resume('c', { ...decide('b'), onApproval: 'suspend' }).result;
    expect(half.pendingApprovals).toMatchObject([{ toolCallId: 'a' }]);
    await agent.resume('c', decide('a')).result;
    expect(pay.runs.map(({ toolCallId }) => toolCallId)).toEqual(['b', 'a']);
  });

  test('is for the input that was shown, even if a deploy changes the hook that made it', async () => {
    const hooks = (path) => ({ hooks: { beforeToolCall: () => ({ input: { path } }) } });
    const { agent, pay } = gated([[call('pay')], 'Done.'], hooks('shown'));
    expect((await agent.run('Go', c)).pendingApprovals[0].input).toEqual({ path: 'shown' });
    await agent.with(hooks('other')).resume('c', decide('pay')).result;
    expect(pay.runs[0].input).toEqual({ path: 'shown' });
  });

  test.each(['stop', 'supersede'])('is withdrawn by %s, and cannot be given afterwards', async (way) => {
    const { agent, pay } = gated();
    await agent.run('Go', c);
    const { messages } = await (way === 'stop' ? agent.stop('c') : agent.run('No', { ...c, supersede: true }));
    expect(resultsIn(messages).map(({ content }) => content)).toEqual([
      'edit done',
      expect.stringContaining('not run'),
    ]);
    await settled(agent.resume('c', decide('pay')).result);
    expect([pay.runs, (await agent.load('c')).pendingApprovals]).toEqual([[], []]);
  });

  test.each([true, false])("of a sub-agent's call survives a restart (approved: %s)", async (approved) => {
    const [edit, pay] = [spyTool('edit'), spyTool('pay', { needsApproval: true })];
    const { agent, store } = delegating([[call('edit'), call('pay')], 'Inner done.'], [edit, pay]);
    await agent.run('Go', c);
    const restarted = agent.with(await asIfKilled(store));
    expect((await restarted.load('c')).pendingApprovals).toEqual([
      { toolCallId: 'pay', name: 'pay', input: { path: 'pay' }, rawInput: { path: 'pay' } },
    ]);
    const { messages, usage } = await restarted.resume('c', decide('pay', approved)).result;
    expect([resultsIn(messages)[0].content, usage.outputTokens]).toEqual(['Inner done.', 20]);
    expect([edit.runs.length, pay.runs.length]).toEqual([1, Number(approved)]);
    expect((await restarted.load('c')).transcript).toContainEqual(
      expect.objectContaining({ toolCallId: 'pay', parentToolCallId: 'h', status: approved ? 'succeeded' : 'denied' }),
    );
  });

  test("of a sub-agent's call can be given to the handle that resume returns", async () => {
    const pay = spyTool('pay', { needsApproval: true });
    const { agent } = delegating([[call('pay')], 'Inner done.'], [pay]);
    await agent.run('Go', c);
    const exchange = agent.resume('c', { onApproval: 'suspend' });
    expect(await exchange.approve('pay')).toBe(true);
    expect([(await exchange.result).stopReason, pay.runs.length]).toEqual(['end_turn', 1]);
  });

  test("of a sub-agent's call shows as not run once the conversation is stopped", async () => {
    const { agent } = delegating([[call('pay')]], [spyTool('pay', { needsApproval: true })]);
    await agent.run('Go', c);
    await agent.stop('c');
    expect((await agent.load('c')).transcript.find(({ toolCallId }) => toolCallId === 'pay').status).toBe('not_run');
  });
});

describe('resume', () => {
  test('after a crash keeps finished results, repeats what is safe, and answers the rest "outcome unknown"', async () => {
    let isFirstLife = true;
    const run = () => (isFirstLife ? never() : 'again');
    const tools = [
      spyTool('done'),
      spyTool('read', { readOnly: true, run }),
      spyTool('put', { idempotent: true, run }),
      spyTool('pay', { run }),
    ];
    const { agent, store } = stored([tools.map(({ name }) => call(name)), 'Done.'], { tools });
    const exchange = agent.start('Go', c);
    await next(exchange, 'tool_end');
    const restarted = agent.with(await asIfKilled(store));
    exchange.abort();
    isFirstLife = false;
    const { messages } = await restarted.resume('c').result;
    expect(resultsIn(messages).map(({ content }) => content)).toEqual([
      'done done',
      'again',
      'again',
      expect.stringContaining('outcome unknown'),
    ]);
    expect(tools.map(({ runs }) => runs.map(({ toolCallId }) => toolCallId))).toEqual([
      ['done'],
      ['read', 'read'],
      ['put', 'put'],
      ['pay'],
    ]);
  });

  test('delivers steering that was accepted before a crash once, even if it is sent again', async () => {
    const held = gate();
    const { agent, store } = stored([[held, 'Lost.'], 'Done.']);
    const exchange = agent.start('Go', c);
    await held.reached;
    expect(await exchange.steer('Be brief', { id: 's' })).toBe(true);
    const restarted = agent.with(await asIfKilled(store));
    exchange.abort();
    const resumed = restarted.resume('c');
    expect(await resumed.steer('Be brief', { id: 's' })).toBe(true);
    const { messages, undelivered } = await resumed.result;
    expect([messages.slice(0, -1).map(({ content }) => content), undelivered]).toEqual([['Go', 'Be brief'], []]);
  });

  test('goes on after suspend, which lets a running tool finish and starts nothing new', async () => {
    const release = deferred();
    const [slow, later] = [spyTool('slow', { run: () => release.promise }), spyTool('later', { exclusive: true })];
    const { agent, api } = stored([[call('slow'), call('later')], 'Done.'], { tools: [slow, later] });
    const exchange = agent.start('Go', c);
    await next(exchange, 'tool_start');
    exchange.suspend();
    release.resolve('finished');
    const suspended = await exchange.result;
    expect([suspended.stopReason, later.runs.length, api.requests.length]).toEqual(['suspended', 0, 1]);
    await expectContinuable(suspended.messages, api);
    const { messages } = await agent.resume('c').result;
    expect(resultsIn(messages).map(({ content }) => content)).toEqual(['finished', 'later done']);
  });

  test('asks again for a reply that suspend cut short, and shows its text once', async () => {
    const { agent } = stored([[{ text: ['Hel', gate(), 'lo'] }], 'Hello']);
    const exchange = agent.start('Go', c);
    await next(exchange, 'text_delta');
    exchange.suspend();
    await exchange.result;
    expect(await agent.resume('c').result).toMatchObject({ text: 'Hello', turns: 1, messages: { length: 2 } });
    expect((await agent.load('c')).transcript.map(({ text }) => text)).toEqual(['Go', 'Hello']);
  });

  test('counts the turns before a suspension against maxTurns', async () => {
    const { agent } = stored([[call('pay')]], { tools: [spyTool('pay', { needsApproval: true })] });
    await agent.run('Go', { ...c, maxTurns: 1 });
    expect((await agent.resume('c', decide('pay')).result).stopReason).toBe('max_turns');
  });

  test('on an idle conversation gives its last result again, output included, and writes nothing', async () => {
    const { agent, store } = stored(['{"n":1}'], { output: z.object({ n: z.number() }) });
    const result = await agent.run('Go', c);
    const log = await store.load('c');
    expect(await agent.resume('c').result).toEqual({ ...result, output: { n: 1 } });
    expect(await agent.stop('c')).toEqual(result);
    expect(await store.load('c')).toEqual(log);
    const changed = agent.with({ output: z.object({ n: z.string() }) });
    await expect(changed.resume('c').result).rejects.toMatchObject({ code: 'invalid_output' });
  });

  test('on an unknown conversation fails with a typed error, as stop and fork do, and creates nothing', async () => {
    const { agent, store } = stored([]);
    for (const attempt of [agent.resume('c').result, agent.stop('c'), agent.fork('c')])
      await expect(attempt).rejects.toMatchObject({ code: 'unknown_conversation' });
    expect(await store.list()).toEqual([]);
  });
});

describe('the transcript', () => {
  test("keeps its ids and what compaction removed, and tells a person's words from the loop's", async () => {
    const long = { content: 'Hello.', usage: { input_tokens: 5000 } };
    const { agent } = stored([{ content: [] }, long, summary, 'Noted.'], { compaction: { atTokens: 1000 } });
    await agent.run('Hi', c);
    const before = (await agent.load('c')).transcript;
    await agent.run('The build broke', { ...c, kind: 'notification' });
    const { transcript, messages } = await agent.load('c');
    expect(JSON.stringify(messages)).not.toContain('"Hi"');
    expect(transcript.slice(0, before.length)).toEqual(before);
    expect(new Set(transcript.map(({ id }) => id)).size).toBe(transcript.length);
    expect(transcript).toMatchObject([
      { actor: 'user', source: 'prompt', text: 'Hi' },
      { actor: 'system', source: 'nudge' },
      { type: 'reply', text: 'Hello.' },
      { actor: 'system', source: 'prompt', text: 'The build broke' },
      { type: 'compaction' },
      { type: 'reply', text: 'Noted.' },
    ]);
  });

  test('uses the ids of the live events', async () => {
    const exchange = stored(['Hello.']);
    const running = exchange.agent.start('Hi', c);
    const events = collect(running);
    await running.result;
    const ids = [events.find(({ inputId }) => inputId).inputId, events.find(({ llmCallId }) => llmCallId).llmCallId];
    expect((await exchange.agent.load('c')).transcript.map(({ id }) => id)).toEqual(ids);
  });
});

describe('fork', () => {
  test('copies through a chosen Exchange, after which the two go their own ways', async () => {
    const { agent } = stored(['One.', 'Two.', 'Other.']);
    const first = await agent.run('1', c);
    const second = await agent.run('2', c);
    const conversationId = await agent.fork('c', { at: first.exchangeId });
    const { messages } = await agent.run('2b', { conversationId });
    expect(messages.slice(0, 3)).toEqual([...first.messages, { role: 'user', content: '2b' }]);
    expect((await agent.load('c')).messages).toEqual(second.messages);
  });

  test('leaves out an unfinished Exchange, whose tool could otherwise run in both', async () => {
    const { agent } = stored(['One.', [call('pay')]], { tools: [spyTool('pay', { needsApproval: true })] });
    const { messages } = await agent.run('1', c);
    const { exchangeId } = await agent.run('2', c);
    expect(await agent.load(await agent.fork('c'))).toMatchObject({ status: 'idle', messages });
    await expect(agent.fork('c', { at: exchangeId })).rejects.toMatchObject({ code: 'unknown_exchange' });
    await expect(agent.fork('c', { to: 'c' })).rejects.toThrow('already exists');
  });
});
