import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { defineTool } from 'turnchart';
import { gate } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { collect, deferred, never, next, resultsIn, scripted, spyTool, tick } from '../support/agent.ts';

/** The results that the model is sent for one reply's calls. */
async function answersTo(calls, options, startOptions = undefined) {
  const { agent, api } = scripted([calls, 'Done.'], options);
  await agent.run('Go', startOptions);
  return api.requests[1].messages.at(-1).content;
}

const resultOf = async (run, options = {}) =>
  (await answersTo([{ tool: 'a' }], { tools: [spyTool('a', { run })], ...options }))[0];
const image = (media_type) => ({ type: 'image', source: { type: 'base64', media_type, data: 'AAAA' } });

/** A tool that notes when each call starts and ends. */
function timeline(log, name, policy = {}) {
  const run = async ({ n = '' }) => {
    log.push(`+${name}${n}`);
    await tick();
    log.push(`-${name}${n}`);
  };
  return spyTool(name, { ...policy, run });
}

describe("a turn's tools", () => {
  it('run in parallel, and are answered in call order in one message', async () => {
    const second = deferred();
    const tools = [
      spyTool('a', { run: () => second.promise }),
      spyTool('b', { run: () => second.resolve('first') ?? 'second' }),
    ];
    expect(await answersTo([{ tool: 'a' }, { tool: 'b' }], { tools })).toMatchObject([
      { content: 'first' },
      { content: 'second' },
    ]);
  });

  it('never overlap an exclusive call', async () => {
    const log = [];
    const tools = [timeline(log, 'r'), timeline(log, 'w', { exclusive: true })];
    await answersTo(
      ['r', 'r', 'w', 'w', 'r'].map((tool, n) => ({ tool, input: { n } })),
      { tools },
    );
    expect(log.join(' ')).toBe('+r0 +r1 -r0 -r1 +w2 -w2 +w3 -w3 +r4 -r4');
  });

  it.each([
    ['heeds its signal', (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve)), 'w done'],
    ['ignores it', never, 'not run'],
  ])('do not overlap an exclusive call that times out and %s', async (_, wait, content) => {
    const tools = [
      spyTool('slow', { exclusive: true, timeoutMs: 5, run: (_, { signal }) => wait(signal) }),
      spyTool('w', { exclusive: true }),
    ];
    const answers = await answersTo([{ tool: 'slow' }, { tool: 'w' }], { tools });
    expect(answers.map((answer) => answer.content)).toEqual([
      expect.stringContaining('timed out'),
      expect.stringContaining(content),
    ]);
  });

  it('may report any progress without a throw', async () => {
    const cycle = {};
    cycle.self = cycle;
    expect((await resultOf((_, { progress }) => progress(cycle) ?? 'ran')).content).toBe('ran');
  });

  it('stay within maxConcurrentTools', async () => {
    const log = [];
    await answersTo(Array(9).fill({ tool: 'a' }), { tools: [timeline(log, 'a')], maxConcurrentTools: 3 });
    let running = 0;
    expect(Math.max(...log.map((entry) => (running += entry === '+a' ? 1 : -1)))).toBe(3);
  });

  it('get the host context, and report progress to listeners alone', async () => {
    const a = spyTool('a', { run: (_, { context, progress }) => progress({ done: 1n }) ?? context.user });
    const exchange = scripted([[{ tool: 'a', id: 'x' }], 'Done.'], { tools: [a] }).agent.start('Go', {
      context: { user: 'u1' },
    });
    expect(await next(exchange, 'tool_progress')).toMatchObject({ toolCallId: 'x', progress: { done: '1' } });
    expect(resultsIn((await exchange.result).messages)[0].content).toBe('u1');
  });

  it('have their signal fired and an error sent on a timeout', async () => {
    const a = spyTool('a', { run: never, timeoutMs: 5 });
    expect(await answersTo([{ tool: 'a' }], { tools: [a] })).toMatchObject([
      { is_error: true, content: expect.stringContaining('timed out after 5 ms') },
    ]);
    expect(a.runs[0].signal.reason.name).toBe('TimeoutError');
  });
});

describe('input', () => {
  const input = z.object({ path: z.string(), depth: z.number().default(1) });
  const echo = defineTool({ name: 'echo', description: 'Echoes', input, run: (parsed) => parsed });

  it('is parsed, and a field with a default is optional for the model', async () => {
    expect(echo.definition.input_schema.required).toEqual(['path']);
    expect(await answersTo([{ tool: 'echo', input: { path: 'a' } }], { tools: [echo] })).toMatchObject([
      { content: '{"path":"a","depth":1}' },
    ]);
  });

  it.each([
    ['{"path":3}', /expected string.*\n.*path/],
    ['{"path":', /not valid JSON/],
    ['["a"]', /must be a JSON object/],
    [`{"path":"a","x":${'['.repeat(9000)}${']'.repeat(9000)}}`, /nested too deeply/],
  ])('that is bad costs its own call, and no other %#', async (rawInput, message) => {
    const answers = await answersTo([{ tool: 'echo', rawInput }, { tool: 'b' }], { tools: [echo, spyTool('b')] });
    expect(answers).toMatchObject([{ is_error: true, content: expect.stringMatching(message) }, { content: 'b done' }]);
  });

  it('is checked once by an async refinement, whose failure is an error result', async () => {
    let checks = 0;
    const input = z.object({}).refine(async () => Promise.reject(new Error(`Down ${++checks}`)));
    const tools = [defineTool({ name: 'a', description: 'Runs', input, run: () => 'ran' })];
    expect(await answersTo([{ tool: 'a' }], { tools })).toMatchObject([{ content: expect.stringContaining('Down 1') }]);
  });

  it('is {} for a call with no arguments', async () => {
    const a = spyTool('a');
    await answersTo([{ tool: 'a', rawInput: [] }], { tools: [a] });
    expect(a.runs.map(({ input }) => input)).toEqual([{}]);
  });

  it('arrives whole when it is 200 KB in 20-byte pieces', async () => {
    const a = spyTool('a');
    const data = 'x'.repeat(200_000);
    await answersTo([{ tool: 'a', rawInput: JSON.stringify({ data }).match(/.{1,20}/g) }], { tools: [a] });
    expect(a.runs[0].input.data).toBe(data);
  });

  it('is validated against JSON Schema, async refinements, and the schemas of SDK tools', async () => {
    const schema = { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] };
    const common = { description: 'Runs', run: () => 'ran' };
    const tools = [
      defineTool({ ...common, name: 'json', input: schema }),
      defineTool({
        ...common,
        name: 'async',
        input: z.object({ path: z.unknown().refine(async (path) => path === 'a') }),
      }),
      betaTool({ ...common, name: 'sdk', inputSchema: schema }),
      betaZodTool({ ...common, name: 'sdkZod', inputSchema: input }),
    ];
    const answers = await answersTo(
      tools.flatMap(({ name }) => ['a', 3].map((path) => ({ tool: name, input: { path } }))),
      { tools },
    );
    expect(answers.map((answer) => answer.is_error ?? answer.content)).toEqual(tools.flatMap(() => ['ran', true]));
  });
});

describe('a call that the model got wrong', () => {
  it.each(['missing', 'constructor', '__proto__'])('to the unknown tool %s gets the list of tools', async (tool) => {
    const answers = await answersTo([{ tool }, { tool: 'b' }], { tools: [spyTool('b')] });
    expect(answers).toMatchObject([
      { is_error: true, content: expect.stringContaining('The tools are: b.') },
      { content: 'b done' },
    ]);
  });

  it('with a repeated or illegal id gets a new one, and runs', async () => {
    const a = spyTool('a');
    const reply = ['x', 'x', 'not legal!'].map((id) => ({ tool: 'a', id }));
    await scripted([reply, reply, 'Done.'], { tools: [a] }).agent.run('Go');
    expect(new Set(a.runs.map(({ toolCallId }) => toolCallId)).size).toBe(6);
  });

  it('has its toolset echoed', async () => {
    const [answer] = await answersTo([{ type: 'tool_use', id: 'x', name: 'a', input: {}, toolset_name: 'set' }], {
      tools: [spyTool('a')],
    });
    expect(answer.toolset_name).toBe('set');
  });
});

describe('whatever a tool gives becomes a valid result', () => {
  const cycle = {};
  cycle.self = cycle;
  const pdf = { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: 'AAAA' } };

  it.each([
    [undefined, '(no output)'],
    [' ', '(no output)'],
    [[{ type: 'text', text: '' }], '(no output)'],
    [null, 'null'],
    [[], '[]'],
    [{ type: 'document', source: { type: 'content' } }, '{"type":"document","source":{"type":"content"}}'],
    [{ type: 'image', source: { url: 'a' } }, '{"type":"image","source":{"url":"a"}}'],
    [{ type: 'search_result', source: 'a', content: 'b' }, '{"type":"search_result","source":"a","content":"b"}'],
    [{ big: 10n, map: new Map([['a', 1]]) }, '{"big":"10","map":{"a":1}}'],
    ['half \ud83d', 'half \ufffd'],
    [[{ type: 'text', text: 'a row', id: 1 }], '[{"type":"text","text":"a row","id":1}]'],
    [image('image/png'), [image('image/png')]],
    [
      [{ type: 'text', text: 'See:', cache_control: { type: 'ephemeral' } }, pdf],
      [{ type: 'text', text: 'See:' }, pdf],
    ],
  ])('when it returns %#', async (value, content) => {
    expect(await resultOf(() => value)).toEqual({ type: 'tool_result', tool_use_id: expect.any(String), content });
  });

  it.each([
    [() => cycle, /ran, but.*circular/],
    [() => new Response('body'), /unread Response/],
    [() => ({ forgotten: Promise.resolve() }), /unread Promise/],
    [() => Buffer.from('bytes'), /unread Uint8Array/],
    [async function* () {}, /unread AsyncGenerator/],
    [() => [image('image/bmp')], /not image\/bmp/],
    [() => Promise.reject(new Error('No such file')), /^No such file$/],
    [() => Promise.reject(new Error('')), /Error/],
    [() => Promise.reject({ code: 7 }), /"code":7/],
    [() => Promise.reject(''), /no message/],
    [() => Promise.reject(cycle), /no message/],
  ])('when it fails %#', async (run, message) => {
    expect(await resultOf(run)).toMatchObject({ is_error: true, content: expect.stringMatching(message) });
  });

  it.each([100, 101, 102, 103])('when it is longer than %i characters, and tool_end has all of it', async (limit) => {
    const long = `head${'😀'.repeat(500)}tail`;
    const exchange = scripted([[{ tool: 'a' }], 'Done.'], {
      tools: [spyTool('a', { run: () => long })],
      maxToolResultChars: limit,
    }).agent.start('Go');
    expect((await next(exchange, 'tool_end')).content).toBe(long);
    const [{ content }] = resultsIn((await exchange.result).messages);
    expect(content).toMatch(/^head(😀)+\n\[… \d+ characters truncated …\]\n(😀)+tail$/u);
    expect(content.length).toBeLessThanOrEqual(limit);
  });

  it('when it is a text document that is too long', async () => {
    const document = { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'x'.repeat(500) } };
    const { content } = await resultOf(() => document, { maxToolResultChars: 100 });
    expect(content.map(({ text }) => text.length)).toEqual([100]);
  });

  it('when its blocks are too long together', async () => {
    const blocks = [...'abc'].map((letter) => ({ type: 'text', text: letter.repeat(100) }));
    const { content } = await resultOf(() => [...blocks, image('image/png')], { maxToolResultChars: 100 });
    expect(content).toEqual([
      { type: 'text', text: expect.stringMatching(/^a{34}\n.*truncated/) },
      { type: 'text', text: 'c'.repeat(34) },
      image('image/png'),
    ]);
  });
});

describe('a readOnly call', () => {
  async function startedBeforeTheEnd(names) {
    const hold = gate();
    const policies = {
      read: { readOnly: true },
      write: {},
      lock: { readOnly: true, exclusive: true },
      ask: { readOnly: true, needsApproval: () => true },
    };
    const tools = Object.entries(policies).map(([name, policy]) => spyTool(name, policy));
    const { agent } = scripted([[...names.map((tool) => ({ tool })), hold], 'Done.'], { tools });
    const exchange = agent.start('Go', { onApproval: () => true });
    const events = collect(exchange);
    await hold.reached;
    await tick();
    const early = events
      .filter(({ type }) => type === 'tool_start' || type === 'approval_request')
      .map(({ name }) => name);
    hold.open();
    await exchange.result;
    expect(tools.flatMap(({ runs }) => runs)).toHaveLength(names.length);
    return early;
  }

  it.each([
    [
      ['read', 'read', 'write'],
      ['read', 'read'],
    ],
    [['read', 'read'], ['read']],
    [['write', 'read', 'read'], []],
    [['lock', 'read', 'read'], []],
    [['read', 'ask', 'read', 'read'], ['read']],
  ])('starts early only if it leads the reply and the next block has opened: %j', async (names, early) => {
    expect(await startedBeforeTheEnd(names)).toEqual(early);
  });

  it.each([
    ['is cut', { content: [{ tool: 'a' }, 'x', { pause: 5 }, { fault: 'cut' }] }],
    ['runs out of tokens', { content: [{ tool: 'a' }, 'x', { pause: 5 }], stop: 'max_tokens' }],
    [
      'is handed to a fallback model',
      {
        content: [{ tool: 'a' }, 'x', { pause: 5 }, { type: 'fallback', from: { model: 'a' }, to: { model: 'b' } }],
        stop: 'end_turn',
      },
    ],
  ])('is stopped and not counted when its reply %s', async (_, reply) => {
    const a = spyTool('a', { readOnly: true, run: never });
    const result = await scripted([reply, 'Done.'], { tools: [a] }).agent.run('Go');
    expect([a.runs[0].signal.aborted, result.toolCalls, resultsIn(result.messages)]).toEqual([true, 0, []]);
  });
});
