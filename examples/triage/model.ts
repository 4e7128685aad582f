import { fakeApi } from 'turnchart/testing';

/** A scripted model, so that the example needs no key. For the real one, export `new Anthropic()`. */
export const { client } = fakeApi(({ history }) => {
  const said = JSON.stringify(history);
  const overcharge = /extra \$(\d+)/.exec(said);
  const verdict = (team: string, urgent: boolean, note: string): string => JSON.stringify({ team, urgent, note });
  if (said.includes('password')) return { content: [], stop: 'refusal' };
  if (history.length === 1) return [{ tool: 'account' }];
  if (!overcharge) return verdict('engineering', said.includes('business'), 'The API returns 500 to this customer.');
  if (history.length === 3) return [{ tool: 'credit', input: { dollars: Number(overcharge[1]) } }];
  return said.includes('Credited')
    ? verdict('none', false, `Sorry about that. We have credited you $${overcharge[1]}.`)
    : verdict('billing', false, `Overcharged by $${overcharge[1]}, which is above the limit for a credit.`);
});
