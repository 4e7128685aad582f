import { defineTool, type ExchangeResult } from 'turnchart';
import * as z from 'zod';
import type { Probe } from './probe.ts';

/** No model can guess these, so an answer that holds one shows what reached it. */
export const CODE = 'PLUM-4721';
export const TICKET = 'FERN-9038';

/** The highest minimum that any model sets on a cached prefix. A shorter one is left uncached, with no error. */
const MIN_CACHEABLE_TOKENS = 4096;

const tools = [
  defineTool({
    name: 'shelf_label',
    description: 'Gives the label of a warehouse shelf.',
    input: z.object({ shelf: z.number() }),
    run: () => CODE,
  }),
];

const ASK = `This is ticket ${TICKET}. Look up the label of shelf 7, then reply with the ticket number and the label.`;

/** Each throws, saying what it saw, unless the API behaves as turnchart expects. */
export const CHECKS = {
  async 'tool turn'(probe: Probe): Promise<void> {
    expectAnswer(await probe.agent({ tools }).run(ASK), CODE);
  },

  async thinking(probe: Probe): Promise<void> {
    const params = {
      thinking: { type: 'adaptive', display: 'summarized' },
      output_config: { effort: 'high' },
    } as const;
    const puzzle =
      'A shelf number is the smallest that leaves 3 when divided by 7, 5 when divided by 11 and 8 when divided by 13. ' +
      'Think it through, look up the label of that shelf, then reply with the label.';
    expectAnswer(await probe.agent({ tools, params }).run(puzzle), CODE);
    insist(
      probe.lastBlocks.some((block) => block.type === 'thinking' && block.signature),
      'no signed thinking went back with the tool result. The model may have chosen not to think: try again',
    );
  },

  async 'abort and follow-up'(probe: Probe): Promise<void> {
    const agent = probe.agent();
    const exchange = agent.start(`This is ticket ${TICKET}. Write the numbers from one to two hundred in words.`);
    exchange.on('text_delta', ({ text }) => text.trim() && exchange.abort());
    const { stopReason, messages } = await exchange.result;
    insist(stopReason === 'aborted', `the stop reason was ${stopReason}, not aborted`);
    insist(messages.at(-1)?.role === 'assistant', 'the text streamed before the abort was not kept');
    expectAnswer(await agent.run('That is enough. Reply with the ticket number alone.', { messages }), TICKET);
  },

  async caching(probe: Probe): Promise<void> {
    const stock = Array.from(
      { length: 500 },
      (_, shelf) => `Shelf ${shelf} holds ${(shelf * 37) % 101} boxes of pears.`,
    );
    // The id keeps an earlier run's cache from answering for this one.
    const agent = probe.agent({ system: `Stock list ${crypto.randomUUID()}\n${stock.join('\n')}` });
    const first = await agent.run('How many boxes are on shelf 3? Reply with the number alone.');
    const written = first.usage.cacheWriteTokens;
    insist(written >= MIN_CACHEABLE_TOKENS, `the first request wrote ${written} tokens to the cache`);
    const read = (await agent.run('And on shelf 4?', { messages: first.messages })).usage.cacheReadTokens;
    insist(read >= MIN_CACHEABLE_TOKENS, `the second request read ${read} of the ${written} cached tokens`);
  },

  async threads(probe: Probe): Promise<void> {
    const result = await probe.agent({ tools, thread: true }).run(ASK);
    expectAnswer(result, TICKET, CODE);
    insist(probe.lastRequest?.thread?.type === 'continue', `the whole history was sent again${afterRefusal(result)}`);
  },

  async compaction(probe: Probe): Promise<void> {
    const result = await probe.agent({ tools, compaction: { atTokens: 1 } }).run(ASK);
    insist(probe.lastBlocks[0]?.type === 'compaction', `no summary replaced the history${afterRefusal(result)}`);
    expectAnswer(result, TICKET, CODE);
  },
};

export type CheckName = keyof typeof CHECKS;

function expectAnswer({ stopReason, text }: ExchangeResult, ...words: string[]): void {
  insist(stopReason === 'end_turn', `the stop reason was ${stopReason}, not end_turn`);
  for (const word of words)
    insist(text.includes(word), `the answer lacks ${word}: ${JSON.stringify(text.slice(0, 200))}`);
}

function afterRefusal({ llmCalls }: ExchangeResult): string {
  const refusal = llmCalls.find(({ error }) => error)?.error;
  return refusal ? `, after: ${refusal.message}` : '';
}

function insist(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}
