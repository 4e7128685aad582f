import type { ExchangeResult, Message } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import type { Probe } from './probe.ts';
import { ASK, ASK_TICKET, CODE, expectAnswer, insist, PUZZLE, stockList, THINKING, TICKET, tools } from './task.ts';

/** About two million tokens. The API bills nothing for a request that it refuses. */
const LINES_PAST_ANY_WINDOW = 200_000;

const opening: Message[] = [
  { role: 'user', content: `This is ticket ${TICKET}.` },
  { role: 'assistant', content: 'Noted.' },
];

/** Each spoils a history, and throws unless the loop reads the API's error and the API takes the mended history. */
export const MEND_CHECKS = {
  async 'mend: signature'(probe: Probe): Promise<void> {
    const agent = probe.agent({ tools, params: THINKING });
    const { messages } = await agent.run(PUZZLE);
    const damaged = JSON.stringify(messages, (key, value) =>
      key === 'signature' ? `${value.slice(0, -12)}AAAAAAAAAAAA` : value,
    );
    expectMended(probe, 'thinking', await agent.run('Say the label again.', { messages: JSON.parse(damaged) }), CODE);
  },

  async 'mend: image'(probe: Probe): Promise<void> {
    const source = { type: 'base64', media_type: 'image/png', data: btoa('<html>This is no image.</html>') } as const;
    const messages: Message[] = [{ role: 'user', content: [{ type: 'image', source }] }, ...opening];
    expectMended(probe, 'media', await probe.agent().run(ASK_TICKET, { messages }), TICKET);
  },

  async 'mend: overflow'(probe: Probe): Promise<void> {
    const agent = probe.agent();
    const { stopReason, messages } = await agent.run(stockList(LINES_PAST_ANY_WINDOW), { messages: opening });
    insist(stopReason === 'context_overflow', `the stop reason was ${stopReason}, not context_overflow`);
    expectMended(probe, 'too_long', await agent.run(ASK_TICKET, { messages }), TICKET);
  },

  // No harmless prompt is sure to be refused, so the refusal is scripted, and the API judges only what it leaves behind.
  async 'mend: refusal'(probe: Probe): Promise<void> {
    const { client } = fakeApi([[{ tool: 'shelf_label', input: { shelf: 7 } }], { content: [], stop: 'refusal' }]);
    const { messages } = await probe.agent({ tools, client }).run(ASK);
    expectMended(probe, 'refusal', await probe.agent({ tools }).run(ASK_TICKET, { messages }), TICKET);
  },
};

function expectMended(probe: Probe, reason: string, result: ExchangeResult, word: string): void {
  expectAnswer(result, word);
  insist(probe.mends.includes(reason), `there was no mend for ${reason}, among: ${probe.mends.join(', ') || 'none'}`);
}
