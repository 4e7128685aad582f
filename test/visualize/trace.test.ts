import { readFileSync } from 'node:fs';
import { createInspector } from '@statelyai/inspect';
import fc from 'fast-check';
import { defineTool, memoryStore, toolResult } from 'turnchart';
import { fakeApi, gate } from 'turnchart/testing';
import { readTrace, toStately, traceOf } from 'turnchart/visualize';
import { describe, expect, test, vi } from 'vitest';
import { assign, createActor, createMachine, setup, toPromise, waitFor } from 'xstate';
import { workflowContextOf } from '../../visualize/page/model/span.ts';
import { Timeline } from '../../visualize/page/model/timeline.ts';
import { requestOf } from '../../visualize/trace/calls.ts';
import { changesBetween, ValueBuilder } from '../../visualize/trace/changes.ts';
import { never, next, scripted, spyTool } from '../support/agent.ts';
import { eventsIn, inspecting, longScript } from './inspecting.ts';

const SAMPLE = readFileSync(new URL('../fixtures/trace-v1.json', import.meta.url), 'utf8');
const KEY = 'sk-ant-api03-Zx9_not-a-real-key';

const leaves = ({ charts, tracks }) =>
  tracks[0].flatMap(({ type, actor, active }) =>
    type === 'step' && actor === 0 ? charts[0].states[active.at(-1)].key : [],
  );

/** A host that keeps a client and a key wherever XState lets it. */
function carelessHost(agent) {
  const { client } = fakeApi([]);
  return setup({ actors: { agent: agent.machine }, actions: { note: () => {} } }).createMachine({
    id: 'host',
    context: { client, odd: 'hunter2', attempts: 3, nested: [{ value: 'hunter2' }] },
    initial: 'working',
    on: { input: { actions: { type: 'note', params: 'hunter2' } } },
    states: {
      working: { invoke: { src: 'agent', input: { prompt: 'Go', scope: { pass: 'hunter2' } }, onDone: 'done' } },
      done: { type: 'final' },
    },
  });
}

async function runHost(inspect) {
  const actor = createActor(carelessHost(scripted(['Done.']).agent), { inspect }).start();
  actor.send({ type: 'input', value: 'hunter2' });
  await toPromise(actor);
}

describe('a live trace', () => {
  test('has one track for an Exchange that others follow, and that is resumed afterwards', async () => {
    const { inspect, trace } = await inspecting();
    const held = gate();
    const script = [[{ text: ['Pay', held, 'ing'] }, { tool: 'pay', id: 'a' }], 'Paid.'];
    const { agent } = scripted(script, {
      inspect,
      store: memoryStore(),
      tools: [spyTool('pay', { needsApproval: true })],
    });
    const owner = agent.run('Pay', { conversationId: 'c' });
    await held.reached;
    const follower = agent.resume('c', { onApproval: 'suspend' });
    await follower.accepted;
    held.open();
    await Promise.all([owner, follower.result]);
    await agent.resume('c', { decisions: [{ toolCallId: 'a', approved: true }] }).result;
    const endings = trace().tracks.map((entries) =>
      eventsIn(entries).flatMap(({ result }) => result?.stopReason ?? []),
    );
    expect(endings.map((each) => each.at(-1))).toEqual(['end_turn']);
  });

  test('records a second handle from when it takes an Exchange over', async () => {
    const { inspect, trace } = await inspecting();
    const held = gate();
    const { agent } = scripted([[{ text: ['Hel', held] }], 'Hello'], { inspect, store: memoryStore() });
    agent.run('Hi', { conversationId: 'c' }).catch(() => {});
    await held.reached;
    await agent.resume('c', { takeOver: true }).result;
    const taken = readTrace(JSON.stringify(trace())).tracks[1];
    expect(taken.flatMap(({ type, name }) => (type === 'actor' ? name : []))).toEqual(['exchange', 'llmCall']);
    expect(eventsIn(taken)[0].type).toBe('exchange_start');
    expect(eventsIn(taken).at(-1).result.text).toBe('Hello');
    held.open();
  });

  test('rebuilds every request and the last context exactly', async () => {
    const { inspect, trace } = await inspecting();
    const { agent, api } = scripted(longScript(3), { inspect, system: 'Be brief.', tools: [spyTool('read')] });
    const exchange = agent.start('Read them');
    const { exchangeId, llmCalls } = await exchange.result;
    const [entries] = readTrace(JSON.stringify(trace())).tracks;
    expect(llmCalls.map(({ llmCallId }) => requestOf(entries, exchangeId, llmCallId))).toEqual(api.requests);
    const changes = entries.flatMap((entry) => (entry.type === 'step' && entry.actor === 0 ? entry.changes : []));
    expect(new ValueBuilder().apply(changes)).toEqual(exchange.actor.getSnapshot().context);
  });

  test('grows in proportion to the Exchange', async () => {
    async function sizeOf(turns) {
      const { inspect, trace } = await inspecting();
      await scripted(longScript(turns), { inspect, tools: [spyTool('read')] }).agent.run('Read them');
      return JSON.stringify(trace().tracks).length;
    }
    expect((await sizeOf(160)) / (await sizeOf(40))).toBeLessThan(4.1);
  });

  test("holds each item of a workflow's growing context a few times, and shows the whole context at each event", async () => {
    const { inspect, trace } = await inspecting();
    const read = spyTool('read');
    const note = assign({ seen: ({ context, event }) => [...context.seen, `saw ${event.input.path}`] });
    const machine = createMachine({ context: { seen: [] }, on: { read: { actions: note } } });
    await scripted(longScript(30), { inspect, tools: [read], workflow: { machine, governs: [read] } }).agent.run('Go');
    const json = JSON.stringify(trace());
    expect(json.split('saw 0.ts').length).toBe(json.split('saw 28.ts').length);
    const { charts, tracks } = readTrace(json);
    const timeline = new Timeline(0, charts);
    for (const entry of tracks[0]) timeline.add(entry);
    const seen = Array.from({ length: 30 }, (_, index) => `saw ${index}.ts`);
    expect(timeline.spans.all.filter(({ kind }) => kind === 'workflow').map(workflowContextOf)).toEqual(
      seen.map((_, index) => ({ seen: seen.slice(0, index + 1) })),
    );
  });

  test('holds only the new item of a list that keeps its latest few', () => {
    const window = (from) => Array.from({ length: 200 }, (_, index) => from + index);
    expect(changesBetween(window(0), window(1), (value) => value)).toEqual([
      { path: [], drop: 1, keep: 199, add: [200] },
    ]);
  });

  test('rebuilds a list after any change', () => {
    const list = fc.array(fc.nat(2), { maxLength: 5 });
    const isRebuilt = fc.property(list, list, (before, after) => {
      const changes = [{ path: [], to: before }, ...changesBetween(before, after, (value) => value)];
      expect(new ValueBuilder().apply(changes)).toEqual(after);
    });
    fc.assert(isRebuilt, { seed: 3, numRuns: 500 });
  });

  test.each([
    ['start', (agent, prompt, inspect) => agent.with({ inspect }).run(prompt)],
    [
      'its machine',
      (agent, prompt, inspect) => toPromise(createActor(agent.machine, { input: { prompt }, inspect }).start()),
    ],
    [
      'its conversation machine',
      (agent, prompt, inspect) => {
        const actor = createActor(agent.conversationMachine, { inspect }).start();
        actor.send({ type: 'input', prompt });
        return waitFor(actor, ({ context }) => context.result);
      },
    ],
  ])("holds no key of an agent's client or a sub-agent's, whatever its form, when run through %s", async (_, run) => {
    const { inspect, trace } = await inspecting();
    const [own, other] = ['gw.hunter2-is-ours', 'hunter2/helper'];
    const helper = scripted([]).agent.with({ client: fakeApi([]).client.withOptions({ authToken: other }) });
    const data = { [own]: other };
    const tools = [
      spyTool('env', { run: () => toolResult({ content: `${own}\n/a?k=${encodeURIComponent(other)}`, data }) }),
      helper.asTool({ name: 'helper', description: 'Helps' }),
    ];
    const { agent, api } = scripted([[{ tool: 'env' }], [{ text: [...`It is ${own}, not gw.h`] }]], { tools });
    await run(agent.with({ client: api.client.withOptions({ apiKey: own }) }), `Is it ${own}?`, inspect);
    expect(JSON.stringify(trace())).not.toContain('hunter2');
    const streamed = eventsIn(trace().tracks[0]).flatMap(({ type, text }) => (type === 'text_delta' ? text : []));
    expect(streamed.join('')).toBe('It is [redacted], not gw.h');
  });

  test('holds no key from a prompt, a tool, a stream that splits it, or an MCP server', async () => {
    const { inspect, trace } = await inspecting();
    const params = {
      mcp_servers: [
        { type: 'url', name: 'm', url: 'https://m.invalid/hunter2?key=hunter2', authorization_token: 'hunter2' },
      ],
    };
    const script = [[{ tool: 'env', input: { password: 'hunter2' } }], [{ text: [...`It is ${KEY}. Yes`] }]];
    await scripted(script, {
      inspect,
      params,
      tools: [spyTool('env', { run: () => ({ file: `# Keys\n${KEY}` }) })],
    }).agent.run(KEY);
    expect(JSON.stringify(trace())).not.toMatch(/hunter2|Zx9/);
    const streamed = eventsIn(trace().tracks[0]).flatMap(({ type, text }) => (type === 'text_delta' ? text : []));
    expect(streamed.join('')).toBe('It is [redacted]. Yes');
  });

  test.each([
    ['an object', { user: 'ada', password: 'hunter2' }, '{"user":"ada","password":"[redacted]"}'],
    ['a quote in the value', { apiKey: 'a"hunter2\\', n: 1 }, '{"apiKey":"[redacted]","n":1}'],
    ['a number', { Password: 1234, max_tokens: 5 }, '{"Password":"[redacted]","max_tokens":5}'],
    ['a nested value', { secret: { a: ['}', 'hunter2'] }, b: 1 }, '{"secret":"[redacted]","b":1}'],
    [
      'JSON inside JSON',
      { body: '{"id_token":"a\\"hunter2","b":1}' },
      '{"body":"{\\"id_token\\":\\"[redacted]\\",\\"b\\":1}"}',
    ],
    ['JSON that is cut short', '{"client_secret": "hunter2', '{"client_secret": "[redacted]'],
    ['a .env file', 'PORT=80\nDB_PASSWORD=hunter2\nA=1', 'PORT=80\nDB_PASSWORD=[redacted]\nA=1'],
    ['headers', 'Host: a\nAuthorization: Bearer hunter2', 'Host: a\nAuthorization: [redacted]'],
    ['a command', 'curl -H "Authorization: Bearer hunter2" a', 'curl -H "Authorization: [redacted]" a'],
    ['an INI file', '[a]\naws_secret_access_key = hunter2', '[a]\naws_secret_access_key = [redacted]'],
    ['an address', 'postgres://ada:hunter2@db:5432/a', 'postgres://ada:[redacted]@db:5432/a'],
    ['an address with a port', 'http://db:80/a@b is at: 1', 'http://db:80/a@b is at: 1'],
    ['options', 'a --api-key hunter2 --no-password -v token b', 'a --api-key [redacted] --no-password -v token b'],
    ['XML', '<a:Password>hunter2</a:Password>ada', '<a:Password>[redacted]</a:Password>ada'],
    ['cookies', 'Cookie: a=1; sid=hunter2\nHost: a', 'Cookie: [redacted]\nHost: a'],
    ['short names', 'DB_PASS=hunter2 MYSQL_PWD=hunter2 PWD=/a', 'DB_PASS=[redacted] MYSQL_PWD=[redacted] PWD=/a'],
    [
      'a private key',
      { file: '-----BEGIN EC PRIVATE KEY-----\nMH+/\nhunter2=\n-----END' },
      '{"file":"-----BEGIN EC PRIVATE KEY-----[redacted]-----END"}',
    ],
    ['prose, which has none', 'Bad token: expected a name', 'Bad token: expected a name'],
    ['a query', '/a?access_token=hunter2&page_token=3', '/a?access_token=[redacted]&page_token=3'],
    ['code, which has none', 'password: string;\nTOKEN=$(rm x)', 'password: string;\nTOKEN=$(rm x)'],
  ])('holds no secret field of a result, or of a reply in any pieces, that is %s', async (_, result, expected) => {
    const { inspect, trace } = await inspecting();
    const text = [...(typeof result === 'string' ? result : JSON.stringify(result))];
    const tools = [spyTool('get', { run: () => result })];
    await scripted([[{ tool: 'get' }], [{ text }]], { inspect, tools }).agent.run('Go');
    const events = eventsIn(trace().tracks[0]);
    expect(events.find(({ type }) => type === 'tool_end').content).toBe(expected);
    expect(JSON.stringify(trace())).not.toContain('hunter2');
    expect(events.flatMap(({ type, text }) => (type === 'text_delta' ? text : [])).join('')).not.toMatch(/hunt|1234/);
  });

  test("redacts all that is under a secret field of an input, and nothing of a tool's schema", async () => {
    const { inspect, trace } = await inspecting();
    const input = { type: 'object', properties: { secret: { type: 'object' } } };
    const tools = [defineTool({ name: 'put', description: 'Puts', input, run: () => 'Put.' })];
    const put = (value) => [{ tool: 'put', input: { secret: { list: [value] } } }];
    await scripted([put('hunter2'), put('hunter3'), 'Done.'], { inspect, tools }).agent.run('Go');
    expect(JSON.stringify(trace())).not.toMatch(/hunter\d/);
    expect(JSON.stringify(trace())).toContain(JSON.stringify(input.properties));
  });

  test("shows the shape of a host's context, and none of its strings or its client", async () => {
    const { inspect, trace } = await inspecting();
    await runHost(inspect);
    expect(JSON.stringify(trace())).not.toMatch(/hunter2|fake-key/);
    const [first] = trace().tracks[0].find(({ type }) => type === 'step').changes;
    expect(first.to).toMatchObject({ client: '[SealedClient]', odd: '[text, 7 long]', attempts: 3 });
    expect(trace().charts.map(({ id }) => id)).toEqual(['host', 'exchange', 'llmCall']);
  });

  test('drops the oldest finished track when full, and cuts a running one, while the agent goes on', async () => {
    const { inspect, trace } = await inspecting();
    const tools = [spyTool('read', { run: () => 'x'.repeat(12 * 2 ** 20) })];
    await scripted(['Small.'], { inspect }).agent.run('First');
    const result = await scripted(longScript(12), { inspect, tools }).agent.run('Second');
    expect(result.text).toBe('All read.');
    expect(trace().tracks.map((entries) => entries.at(-1).type)).toEqual(['cut']);
    await scripted(longScript(1), { inspect, tools }).agent.run('Third');
    expect(eventsIn(trace().tracks.at(-1)).at(-1).result.stopReason).toBe('end_turn');
  });
});

describe('readTrace', () => {
  test('opens a file of the first format, also with a BOM and CRLF', () => {
    const trace = readTrace(SAMPLE);
    expect(eventsIn(trace.tracks[0]).at(-1).result).toMatchObject({ stopReason: 'end_turn', turns: 3, toolCalls: 3 });
    expect(readTrace(`\uFEFF${JSON.stringify(trace, null, 1).replaceAll('\n', '\r\n')}`)).toEqual(trace);
  });

  const edited = (edit) => {
    const trace = JSON.parse(SAMPLE);
    edit(trace);
    return JSON.stringify(trace);
  };
  test.each([
    ['is empty', '', /damaged: it is not JSON/],
    ['is cut short', SAMPLE.slice(0, 5000), /damaged: it is not JSON, or is cut short/],
    ['is other JSON', '{"name":"x"}', /not a turnchart trace/],
    ['is newer', edited((trace) => (trace.version = 3)), /version 3.*Upgrade turnchart/],
    ['has a wrong field', edited(({ tracks }) => (tracks[0][1].active = 'x')), /at tracks\[0\]\[1\]\.active/],
    ['lacks an actor', edited(({ tracks }) => tracks[0].shift()), /tracks\[0\]\[0\] names an actor/],
    ['lacks a state', edited(({ charts }) => charts[0].states.pop()), /charts\[0\] names a state/],
    ['nests without end', SAMPLE.replace('{', `{"x":${'['.repeat(9999)}${']'.repeat(9999)},`), /nested more than/],
  ])('says what is wrong with a file that %s', (_, text, message) => {
    expect(() => readTrace(text)).toThrow(message);
  });

  test("a file's changes cannot reach a prototype or make a vast array", () => {
    const value = new ValueBuilder().apply([
      { path: [], to: { list: [] } },
      { path: ['__proto__', 'polluted'], to: 1 },
      { path: ['constructor', 'prototype', 'polluted'], to: 1 },
      { path: ['list', 1e9], to: 1 },
      { path: ['list'], keep: 1e9, add: [] },
    ]);
    expect([{}.polluted, value.polluted, value.list]).toEqual([undefined, undefined, []]);
  });
});

describe('traceOf', () => {
  test('walks the chart through a stored conversation that was suspended and resumed', async () => {
    const store = memoryStore();
    const { agent, api } = scripted([[{ tool: 'edit', id: 'a' }], 'Done.'], {
      store,
      tools: [spyTool('edit', { needsApproval: true })],
    });
    await agent.run('Edit', { conversationId: 'c' });
    const { exchangeId, llmCalls } = await agent.resume('c', { decisions: [{ toolCallId: 'a', approved: true }] })
      .result;
    const trace = readTrace(JSON.stringify(await traceOf(store, 'c')));
    expect(leaves(trace)).toEqual(['opening', 'userTurn', 'calling', 'executing', 'awaitingApproval', 'suspended']);
    expect(eventsIn(trace.tracks[0]).at(-1).result.text).toBe('Done.');
    expect(requestOf(trace.tracks[0], exchangeId, llmCalls[1].llmCallId).messages).toEqual(api.requests[1].messages);
  });

  test('shows the wait before a retry, and a call that awaits approval beside one that runs', async () => {
    const store = memoryStore();
    const asked = gate();
    const tools = [
      spyTool('read', { readOnly: true, run: () => asked.pass() }),
      spyTool('look', { readOnly: true, needsApproval: true }),
    ];
    const script = [{ status: 529 }, [{ tool: 'read' }, { tool: 'look', id: 'a' }], 'Done.'];
    const exchange = scripted(script, { store, tools, retry: { baseDelayMs: 0 } }).agent.start('Go', {
      conversationId: 'c',
      onApproval: never,
    });
    await next(exchange, 'approval_request');
    asked.open();
    await next(exchange, 'tool_end');
    exchange.approve('a');
    await exchange.result;
    const walk = leaves(await traceOf(store, 'c')).filter((key, index, all) => key !== all[index - 1]);
    expect(walk.join(' ')).toMatch(
      /calling backoff calling executing .*partlyWaiting awaitingApproval executing calling answered$/,
    );
  });

  test('names a conversation that the store does not have', async () => {
    await expect(traceOf(memoryStore(), 'nope')).rejects.toThrow(/no conversation "nope"/);
  });
});

describe("Stately's inspector", () => {
  function local() {
    const sent = [];
    return { sent, inspect: toStately(createInspector({ send: (event) => sent.push(event) })) };
  }
  const sawState = (sent, value) =>
    vi.waitFor(() => expect(sent.map(({ snapshot }) => snapshot?.value)).toContain(value));

  test('gets the charts and every state, in snapshots that stay small however long the history', async () => {
    const { sent, inspect } = local();
    const tools = [spyTool('read', { run: () => 'x'.repeat(50_000) })];
    await scripted(longScript(20), { inspect, tools }).agent.run('Read them');
    await sawState(sent, 'answered');
    expect(JSON.parse(sent[0].definition).states.running.states.entering.always[1].guard).toBe('hasUserPrompt');
    expect(Math.max(...sent.map((event) => JSON.stringify(event).length))).toBeLessThan(20_000);
  });

  test("gets an LlmCall's reply and a tool's result, without keys", async () => {
    const { sent, inspect } = local();
    await scripted(longScript(1), { inspect, tools: [spyTool('read', { run: () => `Key ${KEY}` })] }).agent.run('Go');
    await sawState(sent, 'answered');
    const outputOf = (value) => sent.find(({ snapshot }) => snapshot?.value === value).snapshot.output;
    expect(outputOf('completed').report.blocks[0].text).toBe('Reading file 0.');
    expect(outputOf('succeeded').result.content).toBe('Key [redacted]');
  });

  test("gets no part of the client's key from a text that is cut short inside it", async () => {
    const { sent, inspect } = local();
    const apiKey = 'hunter2-of-a-gateway';
    const { agent, api } = scripted(longScript(1), {
      tools: [spyTool('read', { run: () => '.'.repeat(190) + apiKey })],
    });
    await agent.with({ inspect, client: api.client.withOptions({ apiKey }) }).run('Go');
    await sawState(sent, 'answered');
    expect(JSON.stringify(sent)).not.toContain('hunter2');
  });

  test("gets nothing of a host's client or keys", async () => {
    const { sent, inspect } = local();
    await runHost(inspect);
    await sawState(sent, 'done');
    expect(JSON.stringify(sent)).not.toMatch(/hunter2|fake-key/);
    expect(JSON.parse(sent[0].definition).on.input).toEqual({ actions: { type: 'note' } });
  });
});
