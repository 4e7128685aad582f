import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { scripted, spyTool } from '../support/agent.ts';

const tools = [spyTool('a', { run: () => 'naïve 😀 "text"\n'.repeat(300) })];
const options = {
  tools,
  system: 'Be brief.',
  maxTurns: 14,
  wrapUp: true,
  fallbackModels: ['other'],
  retry: { attempts: 1 },
  params: { betas: ['some-beta'] },
};
const script = ({ tool_choice }, n) =>
  tool_choice ? 'Done.' : n === 12 ? { status: 529 } : [{ thinking: 'Hmm.' }, { tool: 'a' }];

describe('a long history', () => {
  it("reaches the platform's fetch as bytes that say what the SDK's own string would", async () => {
    const plain = scripted(script, options);
    await plain.agent.run('Go');
    const { agent, api } = scripted(script, options);
    const spy = vi.spyOn(globalThis, 'fetch');
    onTestFinished(() => spy.mockRestore());
    const server = await api.listen();
    onTestFinished(() => server.close());
    await agent.with({ client: server.client }).run('Go');
    expect(api.requests).toEqual(plain.api.requests);
    expect(api.requests.at(-1).headers).toMatchObject({
      'anthropic-beta': 'some-beta',
      'content-type': 'application/json',
    });
    expect([typeof spy.mock.calls[0][1].body, spy.mock.calls.at(-1)[1].body.constructor]).toEqual([
      'string',
      Uint8Array,
    ]);
  });

  it('gives a wrapper around the global fetch bodies that it can parse, keep and even spoil', async () => {
    // The wide turn brings a cache mark, which the next request takes away again.
    const wide = (request, n) => (n === 8 ? Array(12).fill({ tool: 'a' }) : script(request, n));
    const plain = scripted(wide, options);
    await plain.agent.run('Go');
    const { agent, api } = scripted(wide, options);
    const kept = [];
    const fetch = vi.spyOn(globalThis, 'fetch').mockImplementation(async (url, init) => {
      const response = await api.fetch(url, init);
      if (kept.push(init.body) === 7) init.body.fill(0);
      return response;
    });
    onTestFinished(() => fetch.mockRestore());
    await agent.with({ client: api.client.withOptions({ fetch }) }).run('Go');
    expect(kept.toSpliced(6, 1).map((body) => JSON.parse(body))).toEqual(plain.api.requests.toSpliced(6, 1));
  });

  it('reaches a fetch or a middleware of the host as a string', async () => {
    const types = new Set();
    const { agent, api } = scripted((request, n) => script(request, n % 16), options);
    const server = await api.listen();
    onTestFinished(() => server.close());
    const fetch = (url, init) => types.add(typeof init.body) && api.fetch(url, init);
    const middleware = [(request, next) => types.add(typeof request.body) && next(request)];
    for (const own of [{ fetch }, { middleware }])
      await agent.with({ client: server.client.withOptions(own) }).run('Go');
    expect([[...types], api.requests.length]).toEqual([['string'], 32]);
  });
});
