import { defineTool, type ExchangeResult } from 'turnchart';
import * as z from 'zod';

/** No model can guess these, so an answer that holds one shows what reached it. */
export const CODE = 'PLUM-4721';
export const TICKET = 'FERN-9038';

/** The highest minimum that any model sets on a cached prefix. A shorter one is left uncached, with no error. */
export const MIN_CACHEABLE_TOKENS = 4096;

export const tools = [
  defineTool({
    name: 'shelf_label',
    description: 'Gives the label of a warehouse shelf.',
    input: z.object({ shelf: z.number() }),
    run: () => CODE,
  }),
];

export const ASK = `This is ticket ${TICKET}. Look up the label of shelf 7, then reply with the ticket number and the label.`;

export const ASK_TICKET = 'Reply with the ticket number alone.';

/** A question that is hard enough for a model to think about. */
export const PUZZLE =
  'A shelf number is the smallest that leaves 3 when divided by 7, 5 when divided by 11 and 8 when divided by 13. ' +
  'Think it through, look up the label of that shelf, then reply with the label.';

export const THINKING = {
  thinking: { type: 'adaptive', display: 'summarized' },
  output_config: { effort: 'high' },
} as const;

/** A list of about ten tokens a line. Its id keeps an earlier run's cache from answering for this one. */
export function stockList(lines: number): string {
  const stock = Array.from(
    { length: lines },
    (_, shelf) => `Shelf ${shelf} holds ${(shelf * 37) % 101} boxes of pears.`,
  );
  return `Stock list ${crypto.randomUUID()}\n${stock.join('\n')}`;
}

export function expectAnswer({ stopReason, text }: ExchangeResult<unknown>, ...words: string[]): void {
  insist(stopReason === 'end_turn', `the stop reason was ${stopReason}, not end_turn`);
  for (const word of words)
    insist(text.includes(word), `the answer lacks ${word}: ${JSON.stringify(text.slice(0, 200))}`);
}

export function afterRefusal({ llmCalls }: ExchangeResult): string {
  const refusal = llmCalls.find(({ error }) => error)?.error;
  return refusal ? `, after: ${refusal.message}` : '';
}

export function insist(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}
