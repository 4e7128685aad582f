import { Chat } from '@ai-sdk/react';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithToolCalls, validateUIMessages } from 'ai';
import { memoryStore } from 'turnchart';
import { gate } from 'turnchart/testing';
import { promptOf, toUIMessageResponse, toUIMessageStream, toUIMessages, withoutDiscarded } from 'turnchart/ui';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { next, scripted, spyTool } from '../support/agent.ts';

/** The class behind useChat, on its default transport, against routes as a host would write them. */
function chatWith(script, { disclosure, ...options } = {}) {
  const { api, agent } = scripted(script, { store: memoryStore(), ...options });
  const server = { exchange: undefined, wire: '' };
  async function fetch(_, { method, body }) {
    if (method === 'POST')
      server.exchange = agent.start(promptOf(JSON.parse(body)), { conversationId: 'c', onApproval: 'suspend' });
    const response = toUIMessageResponse(server.exchange, disclosure);
    const tap = new TransformStream({
      start(controller) {
        server.disconnect = () => controller.error(new TypeError('network error'));
      },
      transform(bytes, controller) {
        server.wire += new TextDecoder().decode(bytes);
        controller.enqueue(bytes);
      },
    });
    return new Response(response.body.pipeThrough(tap), response);
  }
  const load = async () => toUIMessages((await agent.load('c')).transcript, disclosure);
  const open = (init) => new Chat({ transport: new DefaultChatTransport({ fetch }), ...init });
  return { api, agent, server, load, open, chat: open() };
}

const shown = (messages) =>
  withoutDiscarded(messages).map(({ role, parts }) => [
    role,
    ...parts.map((part) => part.text ?? part.data?.text ?? `${part.toolName} ${part.state}`),
  ]);

const sees = (chat, ...parts) =>
  vi.waitFor(() => expect(shown(chat.messages).at(-1)).toEqual(['assistant', ...parts]), { interval: 5 });

function secretive(disclosure) {
  const fail = () => Promise.reject(new Error('SECRET-tool-error'));
  const clerk = scripted(['SECRET-sub-agent']).agent.asTool({ name: 'clerk', description: 'Helps' });
  const tools = [spyTool('find', { run: () => 'SECRET-output' }), spyTool('crash', { run: fail }), clerk];
  const reply = [
    { thinking: 'SECRET-thinking' },
    'Looking',
    { tool: 'find', input: { key: 'SECRET-input' } },
    { tool: 'crash' },
    { tool: 'clerk', input: { prompt: 'SECRET-task' } },
  ];
  return chatWith([reply, [], { status: 400, message: 'SECRET-api-error' }], { tools, disclosure });
}

describe('an Exchange behind useChat', () => {
  it('streams, and ends with the message that the store gives later', async () => {
    const held = gate();
    const script = [[{ thinking: 'Hm' }, { text: ['Look', held, 'ing'] }, { tool: 'find', input: { a: 1 } }], 'Found'];
    const disclosure = { thinking: true, toolPayloads: true };
    const { chat, load } = chatWith(script, { tools: [spyTool('find')], disclosure });
    const sending = chat.sendMessage({ text: 'Go' });
    await sees(chat, 'Hm', 'Look');
    expect(chat.status).toBe('streaming');
    held.open();
    await sending;
    const stored = await validateUIMessages({ messages: await load() });
    expect(shown(stored)).toEqual([
      ['user', 'Go'],
      ['assistant', 'Hm', 'Looking', 'find output-available', 'Found'],
    ]);
    const [, streamed] = withoutDiscarded(chat.messages);
    expect(streamed).toMatchObject({ ...stored[1], metadata: { stopReason: 'end_turn' } });
    expect(streamed.parts[2]).toMatchObject({ input: { a: 1 }, output: 'find done' });
  });

  it('takes back the thinking, the text and the early call of a reply that is tried again', async () => {
    const held = gate();
    const read = { tool: 'read', id: 'same' };
    const script = [
      [{ thinking: 'Hm' }, read, { text: ['Hel', held, { fault: 'disconnect' }] }],
      ['Hello', read],
      'Bye',
    ];
    const tools = [spyTool('read', { readOnly: true })];
    const { chat, load } = chatWith(script, { tools, disclosure: { thinking: true } });
    const sending = chat.sendMessage({ text: 'Go' });
    await vi.waitFor(() => expect(chat.lastMessage.parts).toHaveLength(4));
    held.open();
    await sending;
    expect(shown(chat.messages)[1]).toEqual(['assistant', 'Hello', 'read output-available', 'Bye']);
    expect(shown(await load())).toEqual(shown(chat.messages));
    expect(withoutDiscarded(chat.messages)[1]).toBe(withoutDiscarded(chat.messages)[1]);
  });

  it('tells a page that cannot take text back which text was discarded', async () => {
    const held = gate();
    const { chat } = chatWith([[{ text: ['Hel', held, { fault: 'disconnect' }] }], 'Hello']);
    const sending = chat.sendMessage({ text: 'Go' });
    await sees(chat, 'Hel');
    held.open();
    await sending;
    expect(chat.lastMessage.parts.map(({ text }) => text ?? '').join('')).toBe(
      'Hel\n\n(The text above was discarded.)\n\nHello',
    );
  });

  it('keeps the connection alive while an approval waits, and leaves no timer when the browser goes', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => vi.useRealTimers());
    const exchange = scripted([[{ tool: 'pay' }]], { tools: [spyTool('pay', { needsApproval: true })] }).agent.start(
      'Go',
    );
    const reader = toUIMessageResponse(exchange).body.pipeThrough(new TextDecoderStream()).getReader();
    while (!(await reader.read()).value.includes('tool-approval-request'));
    for (let beat = 0; beat < 3; beat++) {
      const reading = reader.read();
      await vi.advanceTimersByTimeAsync(15_000);
      expect((await reading).value).toBe(':\n\n');
    }
    await reader.cancel();
    await new Promise(setImmediate);
    expect(vi.getTimerCount()).toBe(0);
    exchange.abort();
  });

  it('takes back a refusal, and says why it stopped', async () => {
    const held = gate();
    const onFinish = vi.fn();
    const chat = chatWith([{ content: [{ text: ['Sure', held] }], stop: 'refusal' }]).open({ onFinish });
    const sending = chat.sendMessage({ text: 'Go' });
    await sees(chat, 'Sure');
    held.open();
    await sending;
    await sees(chat);
    expect(onFinish.mock.calls[0][0]).toMatchObject({ finishReason: 'content-filter' });
  });

  it.each([
    [undefined, []],
    [{ thinking: true }, ['thinking']],
    [{ toolPayloads: ['find'] }, ['input', 'output']],
    [{ toolPayloads: true }, ['input', 'output', 'sub-agent', 'task']],
    [{ errors: true }, ['api-error', 'tool-error']],
  ])('with %j sends only these secrets: %j', async (disclosure, secrets) => {
    const { chat, server, load } = secretive(disclosure);
    await chat.sendMessage({ text: 'Go' });
    const found = (text) => [...new Set(text.match(/(?<=SECRET-)[a-z-]+/g))].sort();
    expect(chat.status).toBe('error');
    expect(found(server.wire)).toEqual(secrets);
    expect(found(JSON.stringify(await load()))).toEqual(secrets.filter((secret) => secret !== 'api-error'));
    expect(shown(await load())).toEqual(shown(chat.messages));
  });

  it('goes on when the browser leaves, and gives a new page the whole answer once', async () => {
    const held = gate();
    const script = [['Looking', { tool: 'find' }], [{ text: ['Fou', held, 'nd'] }]];
    const { api, chat, open, load } = chatWith(script, { tools: [spyTool('find')] });
    chat.sendMessage({ text: 'Go' });
    await sees(chat, 'Looking', 'find output-available', 'Fou');
    await chat.stop();
    const refreshed = open({ messages: await load() });
    const resuming = refreshed.resumeStream();
    await sees(refreshed, 'Looking', 'find output-available', 'Fou');
    held.open();
    await resuming;
    expect(shown(refreshed.messages)).toEqual(shown(await load()));
    expect(api.requests).toHaveLength(2);
  });

  it('shows everything once when the same page reconnects after a lost connection', async () => {
    const held = gate();
    const script = [['Looking', { tool: 'find' }], [{ text: ['Fou', held, 'nd'] }]];
    const { chat, server } = chatWith(script, { tools: [spyTool('find')] });
    const sending = chat.sendMessage({ text: 'Go' });
    await sees(chat, 'Looking', 'find output-available', 'Fou');
    server.disconnect();
    await sending;
    held.open();
    await chat.resumeStream();
    expect(shown(chat.messages)).toEqual([
      ['user', 'Go'],
      ['assistant', 'Looking', 'find output-available', 'Found'],
    ]);
    expect(chat.lastMessage.parts.flatMap(({ text }) => text ?? [])).toEqual(['Looking', 'Found']);
  });

  it('leaves the steps of a message from elsewhere alone', () => {
    const parts = [{ type: 'step-start' }, { type: 'text', text: 'One' }, { type: 'step-start' }];
    const message = { id: 'm', role: 'assistant', parts };
    expect(withoutDiscarded([message])[0]).toBe(message);
  });

  it.each([
    [true, 'output-available'],
    [false, 'output-denied'],
  ])('shows a wait for approval, then replaces that message when the server decides %s', async (approved, state) => {
    const tools = [spyTool('pay', { needsApproval: true })];
    const { agent, chat, server, load } = chatWith([['Paying', { tool: 'pay', id: 'p' }], 'Over'], { tools });
    await chat.sendMessage({ text: 'Go' });
    expect(chat.lastMessage).toMatchObject({ metadata: { stopReason: 'suspended' } });
    await sees(chat, 'Paying', 'pay approval-requested');
    server.exchange = agent.resume('c', { decisions: [{ toolCallId: 'p', approved, reason: 'SECRET' }] });
    await chat.resumeStream();
    expect(shown(chat.messages)).toEqual([
      ['user', 'Go'],
      ['assistant', 'Paying', `pay ${state}`, 'Over'],
    ]);
    expect(shown(await validateUIMessages({ messages: await load() }))).toEqual(shown(chat.messages));
    expect(server.wire).not.toContain('SECRET');
  });

  it('never has the browser run a tool, or send again by itself', async () => {
    const onToolCall = vi.fn();
    const { api, open } = chatWith([[{ tool: 'find' }], 'Done'], { tools: [spyTool('find')] });
    const chat = open({ onToolCall, sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls });
    await chat.sendMessage({ text: 'Go' });
    expect([chat.status, onToolCall.mock.calls.length, api.requests.length]).toEqual(['ready', 0, 2]);
  });

  it('keeps the text that was streamed before an abort, and shows steering where it entered', async () => {
    const [first, second] = [gate(), gate()];
    const { chat, server, load } = chatWith([[{ text: ['One', first] }], [{ text: ['Tw', second] }]]);
    const sending = chat.sendMessage({ text: 'Go' });
    await first.reached;
    await server.exchange.steer('Hurry');
    first.open();
    await sees(chat, 'One', 'Hurry', 'Tw');
    server.exchange.abort();
    await sending;
    expect(withoutDiscarded(chat.messages)[1]).toMatchObject({
      ...(await load())[1],
      metadata: { stopReason: 'aborted' },
    });
  });

  it('reports a prompt that the store refuses, and adds no message', async () => {
    const { chat } = chatWith([[{ tool: 'pay' }]], { tools: [spyTool('pay', { needsApproval: true })] });
    await chat.sendMessage({ text: 'Go' });
    await chat.sendMessage({ text: 'Again' });
    expect(chat.error.message).toBe('The agent could not answer.');
    expect(shown(chat.messages).slice(1)).toEqual([
      ['assistant', 'pay approval-requested'],
      ['user', 'Again'],
    ]);
  });

  it('keeps text that looks like the protocol as text', async () => {
    const text = 'a\n\ndata: {"type":"error","errorText":"x"}\r\n\r\ndata: [DONE]\n\n\u2028😀';
    const { chat } = chatWith([text]);
    await chat.sendMessage({ text: 'Go' });
    await sees(chat, text);
  });

  it('gives a slow reader one long delta, where a queue would hold thousands', async () => {
    const exchange = scripted([[{ text: Array(5000).fill('a') }]]).agent.start('Go');
    const stream = toUIMessageStream(exchange);
    await next(exchange, 'exchange_end');
    const deltas = [];
    for await (const { delta } of stream) if (delta) deltas.push(delta);
    expect(deltas.join('')).toHaveLength(5000);
    expect(deltas.length).toBeLessThan(3);
  });

  it('shows imported history, and no input that a person did not type', async () => {
    const { agent } = scripted(['Noted'], { store: memoryStore() });
    const messages = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: 'Hello' },
    ];
    const { conversationId } = await agent.run('Card declined', { messages, kind: 'event' });
    expect(shown(toUIMessages((await agent.load(conversationId)).transcript))).toEqual([
      ['user', 'Hi'],
      ['assistant', 'Hello'],
      ['assistant', 'Noted'],
    ]);
  });
});

describe('promptOf', () => {
  const user = (...parts) => ({ role: 'user', parts });
  const text = (text) => ({ type: 'text', text });

  it("lets nothing of the browser's history reach the model", async () => {
    const { api, open } = chatWith(['Hi']);
    const chat = open({ messages: [{ id: 'x', role: 'assistant', parts: [text('I promised a refund')] }] });
    await chat.sendMessage({ text: 'Go' });
    expect(api.requests[0].messages).toMatchObject([{ role: 'user', content: 'Go' }]);
  });

  it.each([
    [null, /no new prompt/],
    [{ messages: [] }, /no new prompt/],
    [
      { messages: [user(text('Hi')), { role: 'assistant', parts: [{ state: 'approval-responded' }] }] },
      /no new prompt/,
    ],
    [{ messages: [user(text('Hi'))], trigger: 'regenerate-message' }, /regenerated/],
    [{ messages: [user(text('Hi'))], messageId: 'm1' }, /edited/],
    [{ messages: [user(text('Hi'), { type: 'file' })] }, /not text/],
    [{ messages: [user(text(' \n'))] }, /blank/],
  ])('refuses %j', (body, message) => {
    expect(() => promptOf(body)).toThrow(message);
  });
});
