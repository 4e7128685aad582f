import { runInNewContext } from 'node:vm';
import { memoryStore } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { collect, never, next, resultsIn, scripted, spyTool } from '../support/agent.ts';

const text = (words) => ({ type: 'text', text: words });

describe("the headers in an HTTP client's error reach neither the model, the store nor an event", () => {
  const request = { headers: { authorization: 'Bearer private' } };
  const failure = () => Object.assign(new Error('Bad gateway'), { request });
  const serialisable = () => Object.assign(failure(), { toJSON: () => ({ request }) });
  const foreign = () => Object.assign(runInNewContext('new Error("Bad gateway")'), { request });

  it.each([
    ['is returned', failure, 'Bad gateway', true],
    ['is returned from another realm', foreign, 'Bad gateway', true],
    ['has a toJSON', serialisable, 'Bad gateway', true],
    [
      'is in a returned value',
      () => ({ failed: [serialisable(), foreign()] }),
      '{"failed":["Bad gateway","Bad gateway"]}',
    ],
    ['is in a Map', () => new Map([['a', failure()]]), '{"a":"Bad gateway"}'],
    ['is reported as progress', (_, { progress }) => progress({ error: serialisable() }), '(no output)'],
    ['is a thrown object', () => Promise.reject({ status: 502, request }), '{"status":502}', true],
    [
      'is in a thrown object',
      () => Promise.reject({ error: { message: 'No', request } }),
      '{"error":{"message":"No"}}',
      true,
    ],
    ['is all that is thrown', () => Promise.reject({ request }), 'an error with no message', true],
  ])('when it %s', async (_, run, content, isError = undefined) => {
    const store = memoryStore();
    const { agent } = scripted([[{ tool: 'a' }], 'Done.'], { tools: [spyTool('a', { run })], store });
    const exchange = agent.start('Go', { conversationId: 'c' });
    const events = collect(exchange);
    const [result] = resultsIn((await exchange.result).messages);
    expect([result.content, result.is_error]).toEqual([content, isError]);
    expect(JSON.stringify([events, await store.load('c')])).not.toContain('private');
  });
});

describe('blocks that the API takes only on their own', () => {
  const citations = { enabled: true };
  const found = { type: 'search_result', source: 'kb/1', title: 'Refunds', content: [text('In a week.')], citations };
  const reference = { type: 'tool_reference', tool_name: 'b' };
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } };

  const agentGiving = (parts, script, runB = undefined) =>
    scripted(script, {
      tools: [spyTool('a', { run: () => parts }), spyTool('b', { run: runB })],
    });

  async function sentFor(parts, reply = [{ tool: 'a' }, { tool: 'b' }]) {
    const { agent, api } = agentGiving(parts, [reply, 'Done.']);
    await agent.run('Go');
    return api.requests[1].messages.at(-1).content;
  }

  it('are sent as they are when they are alone', async () => {
    expect((await sentFor([found, found]))[0].content).toEqual([found, found]);
    expect((await sentFor([reference]))[0].content).toEqual([reference]);
  });

  it('get the text beside a search result as a search result of its own', async () => {
    expect((await sentFor([text('One hit.'), found]))[0].content).toEqual([
      { type: 'search_result', source: 'tool', title: 'Note from the tool', content: [text('One hit.')], citations },
      found,
    ]);
  });

  it('become text beside an image', async () => {
    expect((await sentFor([found, reference, image]))[0].content).toEqual([
      text('Refunds (kb/1)\nIn a week.'),
      text('See the tool b.'),
      image,
    ]);
  });

  it('keep a tool reference, and the text beside it follows all results under a label', async () => {
    expect(await sentFor([text('Use "b".'), reference])).toMatchObject([
      { content: [reference] },
      { content: 'b done' },
      { type: 'text', text: expect.stringMatching(/^\[.*not from the user.*\] \{.*"Use \\"b\\"\."\}$/) },
    ]);
  });

  it('have nothing after the results while a server call is open', async () => {
    const open = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'b' } };
    const closing = { type: 'web_search_tool_result', tool_use_id: open.id, content: [] };
    const { agent, api } = scripted(
      [
        [open, { tool: 'a' }],
        [closing, 'Done.'],
      ],
      {
        tools: [
          spyTool('a', { run: () => [text('Use b.'), reference] }),
          spyTool('b'),
          { type: 'web_search_20250305', name: 'web_search' },
        ],
      },
    );
    await agent.run('Go');
    expect(api.requests[1].messages.at(-1).content).toMatchObject([
      { content: [text('Use b.'), text('See the tool b.')] },
    ]);
  });

  it("are valid after an abort too, and the tool's text is never shown as a person's", async () => {
    const { agent } = agentGiving([text('Use b.'), reference], [[{ tool: 'a' }, { tool: 'b' }], 'Done.'], never);
    const exchange = agent.start('Go');
    await next(exchange, 'tool_end');
    exchange.abort();
    const { messages } = await exchange.result;
    expect(resultsIn(messages)[0].content).toEqual([reference]);

    const stored = agent.with({ store: memoryStore() });
    const { transcript } = await stored.load((await stored.run('Again', { messages })).conversationId);
    expect(transcript.filter(({ type }) => type === 'input').map((entry) => entry.text)).toEqual(['Go', 'Again']);
  });
});

it("a result for the model's code is not cut, while one for the model is", async () => {
  const code = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'code_execution', input: { code: 'await rows()' } };
  const caller = { type: 'code_execution_20260120', tool_id: code.id };
  const output = { type: 'code_execution_result', stdout: '', stderr: '', return_code: 0, content: [] };
  const rows = Array.from({ length: 100 }, (_, id) => ({ id }));
  const { agent } = scripted(
    [
      { content: [code, { type: 'tool_use', id: 'x', name: 'rows', input: {}, caller }], container: 'box' },
      [{ type: 'code_execution_tool_result', tool_use_id: code.id, content: output }, { tool: 'rows' }],
      'Done.',
    ],
    {
      maxToolResultChars: 100,
      tools: [
        { type: caller.type, name: 'code_execution' },
        spyTool('rows', { run: () => rows, params: { allowed_callers: ['direct', caller.type] } }),
      ],
    },
  );
  const [forCode, forModel] = resultsIn((await agent.run('Go')).messages);
  expect(JSON.parse(forCode.content)).toEqual(rows);
  expect(forModel.content).toContain('truncated');
});
