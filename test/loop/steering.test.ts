import { memoryStore } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { collect, next, scripted, spyTool } from '../support/agent.ts';

describe('steering', () => {
  it('enters as a user turn after the results of the running tools', async () => {
    const { agent, api } = scripted([[{ tool: 'a' }], 'Done.'], { tools: [spyTool('a')] });
    const exchange = agent.start('Go');
    await next(exchange, 'tool_start');
    expect(await exchange.steer('Skip the slow ones')).toBe(true);
    await exchange.result;
    expect(api.requests[1].messages.slice(2)).toMatchObject([
      { content: [{ type: 'tool_result' }] },
      { content: 'Skip the slow ones' },
    ]);
  });

  it.each([
    [0, 'Noted.', []],
    [1, 'Done.', ['One more thing']],
  ])('during the final answer, with maxTurns %i, is answered or handed back', async (maxTurns, text, undelivered) => {
    const exchange = scripted(['Done.', 'Noted.'], { maxTurns }).agent.start('Go');
    exchange.on('text_delta', (event) => event.text === 'Done.' && exchange.steer('One more thing'));
    expect(await exchange.result).toMatchObject({ stopReason: 'end_turn', text, undelivered });
  });

  it('at any event is delivered once, handed back, or refused', async () => {
    const start = () => {
      const script = (_, n) =>
        [{ status: 529 }, { content: 'Wait', stop: 'pause_turn' }, [{ tool: 'a' }]][n] ?? 'Done.';
      return scripted(script, { tools: [spyTool('a', { needsApproval: true })] }).agent.start('Go', {
        onApproval: () => true,
      });
    };
    const plain = start();
    const events = collect(plain);
    await plain.result;
    const fates = new Set();
    for (let at = 0; at < events.length; at++) {
      const exchange = start();
      let seen = 0;
      const accepted = [];
      exchange.on('*', () => seen++ === at && accepted.push(exchange.steer('Also')));
      const { messages, undelivered } = await exchange.result;
      const delivered = messages.filter(({ content }) => content === 'Also').length;
      fates.add(`${await accepted[0]} ${delivered} ${undelivered.length}`);
    }
    expect([...fates]).toEqual(['true 1 0', 'false 0 1', 'false 0 0']);
  });

  it('waits for the rest of a reply that was cut', async () => {
    const { agent, api } = scripted([{ content: 'One, ', stop: 'max_tokens' }, 'two.', 'Noted.']);
    const exchange = agent.start('Go');
    exchange.on('text_delta', ({ text }) => text === 'One, ' && exchange.steer('Also'));
    await exchange.result;
    expect(api.requests.map(({ messages }) => messages.at(-1).content === 'Also')).toEqual([false, false, true]);
  });

  it('is handed back by the Exchange that supersedes a suspended one', async () => {
    const tools = [spyTool('a', { needsApproval: true })];
    const { agent } = scripted([[{ tool: 'a' }], 'Done.'], { tools, store: memoryStore() });
    const first = agent.start('Go', { conversationId: 'c' });
    await next(first, 'approval_request');
    await first.steer('Also');
    first.suspend();
    await first.result;
    expect((await agent.run('Instead', { conversationId: 'c', supersede: true })).undelivered).toEqual(['Also']);
  });

  it('throws on a blank prompt', () => {
    expect(() => scripted(['Hi']).agent.start('Go').steer(' ')).toThrow(/blank/);
  });
});
