import { context, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { defineTool, memoryStore, toolResult } from 'turnchart';
import { tracing } from 'turnchart/otel';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { createActor, toPromise } from 'xstate';
import * as z from 'zod';
import { deferred, MODEL, never, next, scripted, settled, spyTool, tick } from '../support/agent.ts';
import { IDENTIFY, returnsTools } from '../workflow/returns.ts';

const exporter = new InMemorySpanExporter();
const processor = new SimpleSpanProcessor(exporter);
const starts = vi.spyOn(processor, 'onStart');
context.setGlobalContextManager(new AsyncLocalStorageContextManager());
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [processor] }));
const tracer = trace.getTracer('host');

beforeEach(() => {
  exporter.reset();
  starts.mockClear();
});

const CHAT = `chat ${MODEL}`;
const chat = [CHAT, ['anthropic.messages.create']];
const traced = (script, options) => scripted(script, { instrument: tracing(), ...options }).agent;
const named = (name) => exporter.getFinishedSpans().filter((span) => span.name === name);
const inSpan = (name, work) => tracer.startActiveSpan(name, (span) => work().finally(() => span.end()));
const querying = (name, policy) => spyTool(name, { ...policy, run: () => inSpan(`query ${name}`, tick) });

/** Each span as its name and its children, in the order that they began. Fails if one has not ended. */
function tree(parent = undefined) {
  const spans = starts.mock.calls.map(([span]) => span);
  expect(spans.filter(({ ended }) => !ended).map(({ name }) => name)).toEqual([]);
  return spans
    .filter((span) => span.parentSpanContext?.spanId === parent)
    .map((span) => [span.name, ...tree(span.spanContext().spanId)]);
}

test.each([
  ['without a store', undefined],
  ['with a store', memoryStore()],
])("%s, the SDK's and the tools' spans nest under ours, and ours under the caller's", async (_, store) => {
  const tools = [querying('a', { readOnly: true }), querying('b')];
  const agent = traced([[{ tool: 'a' }, { tool: 'b' }], 'Done.'], { tools, store, instrument: tracing({ name: 'x' }) });
  const { conversationId } = await inSpan('request', () => agent.run('Go'));
  expect(tree()).toEqual([
    ['request', ['invoke_agent x', chat, ['execute_tool a', ['query a']], ['execute_tool b', ['query b']], chat]],
  ]);
  expect(named('execute_tool b')[0].attributes['gen_ai.conversation.id']).toBe(conversationId);
});

test('tokens stand once in a trace, and the input includes the cached ones', async () => {
  const usage = { input_tokens: 7, cache_read_input_tokens: 100, cache_creation_input_tokens: 20, output_tokens: 3 };
  await traced([{ content: 'Hi.', usage }]).run('Go');
  const counted = exporter.getFinishedSpans().filter(({ attributes }) => 'gen_ai.usage.input_tokens' in attributes);
  expect(counted.map(({ attributes }) => attributes)).toMatchObject([
    {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'anthropic',
      'gen_ai.request.model': MODEL,
      'gen_ai.request.max_tokens': 16_000,
      'gen_ai.response.finish_reasons': ['end_turn'],
      'gen_ai.usage.input_tokens': 127,
      'gen_ai.usage.output_tokens': 3,
      'gen_ai.usage.cache_read.input_tokens': 100,
      'gen_ai.usage.cache_write.input_tokens': 20,
    },
  ]);
});

test('each attempt has a span, and only a failure that ends the Exchange marks its span', async () => {
  await traced([['Half', { fault: 'error' }], 'Whole.']).run('Go');
  expect(named(CHAT).map(({ attributes }) => attributes['error.type'])).toEqual(['overloaded_error', undefined]);
  await settled(traced([{ status: 401 }]).run('Go'));
  const [recovered, failed] = named('invoke_agent');
  expect([recovered.status.code, failed.status.code]).toEqual([SpanStatusCode.UNSET, SpanStatusCode.ERROR]);
  expect(recovered.events.map(({ name }) => name)).toEqual(['turnchart.retry']);
  expect(failed.attributes['error.type']).toBe('authentication_error');
});

test('content is recorded only when it is asked for', async () => {
  const tools = [
    spyTool('ok', { run: () => 'secret result' }),
    spyTool('bad', { run: () => Promise.reject(new Error('secret error')) }),
  ];
  const script = [[{ tool: 'ok', input: { a: 'secret input' } }, { tool: 'bad' }], 'secret answer'];
  await traced(script, { tools, system: 'secret system' }).run('secret prompt');
  expect(named('execute_tool bad')[0].attributes['error.type']).toBe('tool_error');
  const recorded = exporter.getFinishedSpans().map(({ attributes, events, status }) => [attributes, events, status]);
  expect(JSON.stringify(recorded)).not.toContain('secret');

  exporter.reset();
  await traced(script, { tools, instrument: tracing({ content: true }) }).run('secret prompt');
  expect(named('execute_tool ok')[0].attributes).toMatchObject({
    'gen_ai.tool.call.arguments': '{"a":"secret input"}',
    'gen_ai.tool.call.result': 'secret result',
  });
  expect(named('execute_tool bad')[0].status.message).toContain('secret error');
  const [{ attributes }] = named('invoke_agent');
  expect(JSON.parse(attributes['gen_ai.input.messages'])).toEqual([
    { role: 'user', parts: [{ type: 'text', content: 'secret prompt' }] },
  ]);
  expect(JSON.parse(attributes['gen_ai.output.messages'])[0].parts[0].content).toBe('secret answer');
});

test('a sub-agent nests under the call that runs it', async () => {
  const helper = traced(['Found.'], { instrument: tracing({ name: 'helper' }) });
  const tools = [helper.asTool({ name: 'ask', description: 'Asks' })];
  await traced([[{ tool: 'ask', input: { prompt: 'Find' } }], 'Done.'], { tools }).run('Go');
  expect(tree()).toEqual([['invoke_agent', chat, ['execute_tool ask', ['invoke_agent helper', chat]], chat]]);
});

test('an approval that comes from another trace takes no span with it', async () => {
  const exchange = traced([[{ tool: 'a' }], 'Done.'], { tools: [querying('a', { needsApproval: true })] }).start('Go');
  const { toolCallId } = await next(exchange, 'approval_request');
  await inSpan('manager', () => exchange.approve(toolCallId));
  await exchange.result;
  expect(tree()).toEqual([['invoke_agent', chat, ['execute_tool a', ['query a']], chat], ['manager']]);
});

test('a call that is suspended and then denied has one span, which is no error', async () => {
  const agent = traced([[{ tool: 'a' }], 'Fine.'], {
    tools: [spyTool('a', { needsApproval: true })],
    store: memoryStore(),
  });
  const { conversationId, pendingApprovals } = await agent.run('Go');
  const decisions = [{ toolCallId: pendingApprovals[0].toolCallId, approved: false }];
  await agent.resume(conversationId, { decisions }).result;
  expect(tree()).toEqual([
    ['invoke_agent', chat],
    ['invoke_agent', ['execute_tool a'], chat],
  ]);
  const [{ attributes, status }] = named('execute_tool a');
  expect([attributes['turnchart.tool.outcome'], status.code]).toEqual(['denied', SpanStatusCode.UNSET]);
});

test('Exchanges that run at once keep their own traces', async () => {
  const agent = traced(({ history }) => (history.length === 1 ? [{ tool: 'a' }] : 'Done.'), { tools: [querying('a')] });
  await Promise.all(['one', 'two'].map((name) => inSpan(name, () => agent.run('Go'))));
  const exchange = ['invoke_agent', chat, ['execute_tool a', ['query a']], chat];
  expect(tree()).toEqual([
    ['one', exchange],
    ['two', exchange],
  ]);
});

test.each([
  ['an abort', (actor) => actor.send({ type: 'abort' })],
  ['a host that stops the actor', (actor) => actor.stop()],
])('%s leaves no span open', async (_, end) => {
  const started = deferred();
  const tools = [spyTool('a', { run: () => started.resolve() ?? never() })];
  const actor = createActor(traced([[{ tool: 'a' }]], { tools }).machine, { input: { prompt: 'Go' } }).start();
  const over = toPromise(actor);
  await started.promise;
  end(actor);
  await over;
  expect(tree()).toEqual([['invoke_agent', chat, ['execute_tool a']]]);
});

test('a provider of its own gets the spans, and one that throws changes nothing', async () => {
  const own = new InMemorySpanExporter();
  const ownProcessor = new SimpleSpanProcessor(own);
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [ownProcessor] });
  const instrument = tracing({ tracerProvider, attributes: { tenant: 't1' } });
  await traced(['Hi.'], { instrument }).run('Go');
  expect(own.getFinishedSpans().map(({ attributes }) => attributes.tenant)).toEqual(['t1', 't1']);

  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  ownProcessor.onStart = () => {
    throw new Error('broken');
  };
  const tool = spyTool('a');
  const { text } = await traced([[{ tool: 'a' }], 'Done.'], { instrument, tools: [tool] }).run('Go');
  expect([text, tool.runs.length]).toEqual(['Done.', 1]);
});

test('a wrong option is named', () => {
  expect(() => tracing({ content: 'false' })).toThrow('content');
  expect(() => tracing({ nmae: 'x' })).toThrow('nmae');
});

const ask = defineTool({ name: 'ask', description: 'Asks', input: z.looseObject({}), output: z.enum(['secret']) });
const WEB_SEARCH = { type: 'web_search_20250305', name: 'web_search' };
const SEARCH = { serverTool: 'web_search', input: { query: 'secret' } };
const FOUND = { ...SEARCH, result: [{ url: 'https://example.com/secret', title: 'Hats' }] };
const outcomes = (name) => named(name).map(({ attributes }) => attributes['turnchart.tool.outcome']);

test('a wait for a result is a span in each run that waits, with its refusals as events', async () => {
  const agent = traced([[{ tool: 'ask', id: 'q' }], 'Done.'], { tools: [ask], store: memoryStore() });
  const exchange = agent.resume((await agent.run('Go')).conversationId);
  await next(exchange, 'result_request');
  await expect(exchange.provideResult('q', { output: 7 })).rejects.toThrow('does not fit');
  await exchange.provideResult('q', { output: 'secret' });
  await exchange.result;
  expect(tree()).toEqual([
    ['invoke_agent', chat, ['execute_tool ask']],
    ['invoke_agent', ['execute_tool ask'], chat],
  ]);
  expect(outcomes('execute_tool ask')).toEqual(['suspended', 'succeeded']);
  expect(named('execute_tool ask')[1].events.map(({ name }) => name)).toEqual([
    'turnchart.result_request',
    'turnchart.result_refused',
  ]);
});

test('a server tool is an extension under the LlmCall that made the call, and ends with a discarded reply', async () => {
  await traced(
    [
      [SEARCH, 'Half', { fault: 'error' }],
      [FOUND, 'Found.'],
    ],
    { tools: [WEB_SEARCH] },
  ).run('Go');
  const searching = [...chat, ['execute_tool web_search']];
  expect(tree()).toEqual([['invoke_agent', searching, searching]]);
  expect(outcomes('execute_tool web_search')).toEqual(['discarded', 'succeeded']);
  expect(named('execute_tool web_search')[1].attributes['gen_ai.tool.type']).toBe('extension');
  expect(named(CHAT)[1].attributes['turnchart.usage.web_search_requests']).toBe(1);
});

test("a span is named for the model that a brief chose, and a workflow's transitions are events", async () => {
  const hooks = { beforeLlmCall: ({ turns }) => (turns === 0 ? { model: 'claude-haiku-5-5' } : undefined) };
  await traced([[IDENTIFY], 'Done.'], { ...returnsTools(), hooks }).run('Go');
  expect(named('chat claude-haiku-5-5')[0].attributes['gen_ai.request.model']).toBe('claude-haiku-5-5');
  expect(named(CHAT)).toHaveLength(1);
  const [{ events, attributes }] = named('invoke_agent');
  expect(events.map(({ name, attributes }) => [name, ...Object.values(attributes)])).toEqual([
    ['turnchart.workflow_changed', 'identify', 'identifying', 'active'],
    ['turnchart.workflow_changed', 'identify.done', 'choosing', 'active'],
  ]);
  expect(attributes['turnchart.workflow.state']).toBe('choosing');
});

test.each([false, true])('guidance, data, citations and context are content (recorded: %s)', async (content) => {
  const { tools, workflow } = returnsTools();
  const chart = spyTool('chart', { run: () => toolResult({ content: 'Shown', data: { points: 'secret' } }) });
  const citations = [
    {
      type: 'web_search_result_location',
      url: 'https://example.com/secret',
      title: 'Hats',
      cited_text: 'Hats',
      encrypted_index: 'x',
    },
  ];
  const calls = [
    { ...IDENTIFY, input: { name: 'secret' } },
    { tool: 'chart' },
    { tool: 'ask', input: { q: 'secret' } },
  ];
  const exchange = traced([calls, [FOUND, { text: 'Hats.', citations }]], {
    tools: [...tools, chart, ask, WEB_SEARCH],
    workflow,
    hooks: { beforeLlmCall: () => ({ guidance: 'Keep the secret.' }) },
    instrument: tracing({ content }),
  }).start('Go', { workflowInput: { shop: 'secret' } });
  exchange.on('result_request', ({ toolCallId }) => {
    for (const output of [7, 'secret']) exchange.provideResult(toolCallId, { output });
  });
  await exchange.result;
  const telling = exporter
    .getFinishedSpans()
    .flatMap(({ name, attributes, events }) =>
      [attributes, ...events.map((event) => event.attributes)]
        .flatMap(Object.entries)
        .flatMap(([key, value]) => (String(value).includes('secret') ? `${name.split(' ').at(-1)}: ${key}` : [])),
    );
  const expected = [
    'ask: gen_ai.tool.call.arguments',
    'ask: gen_ai.tool.call.result',
    'ask: problem',
    'chart: turnchart.tool.data',
    `${MODEL}: turnchart.llm_call.citations`,
    `${MODEL}: turnchart.llm_call.guidance`,
    'identify: gen_ai.tool.call.arguments',
    'invoke_agent: turnchart.workflow.context',
    'invoke_agent: turnchart.workflow.event.body',
    'web_search: gen_ai.tool.call.arguments',
    'web_search: gen_ai.tool.call.result',
  ];
  expect(new Set(telling)).toEqual(new Set(content ? expected : []));
});
