import type { Message } from 'turnchart';
import { fakeApi, type Interruption, type Part } from 'turnchart/testing';
import type { Order } from './shop.ts';

const POLICY =
  'You can return anything within 30 days of delivery, opened or not. We email you a prepaid label, and the money ' +
  'goes back to your card within five working days of the parcel reaching us. Tea that you simply did not enjoy ' +
  'counts too: tell us what was wrong with it, and we will suggest another. If something arrived damaged, there is ' +
  'no need to send it back at all.';
const PAGE = { url: 'https://example.com/returns', title: 'Our returns policy' };
const SOURCE = {
  type: 'web_search_result_location',
  ...PAGE,
  cited_text: 'Return anything within 30 days.',
  encrypted_index: 'scripted',
} as const;

const say = (text: string, ...then: Interruption[]): { text: (string | Interruption)[] } => ({
  text: [...text.split(/(?= )/).flatMap((word) => [word, { pause: 70 }]), ...then],
});

let hasFailed = false;

/** A scripted model, so that the example needs no key. For the real one, export `new Anthropic()`. */
export const { client } = fakeApi(({ history, offered, guidance }): Part[] => {
  const { prompt, result } = lastOf(history);
  if (offered.includes('ship')) {
    if (result) return [result.isError ? 'Nothing was sent.' : 'It was sent.'];
    return [{ tool: 'ship', input: { order: Number(/\d+/.exec(prompt)) } }];
  }
  // The workflow's state is the only word on what has been paid.
  const state = guidance.join(' ');
  const standing = state.includes('has been refunded')
    ? 'Your refund is paid, and is on its way back to your card. Do keep the kettle.'
    : state.includes('may have gone through')
      ? 'Your refund may have gone through, so I will not pay it again. Please check your card in a few days.'
      : undefined;
  if (result?.name === 'refund')
    return [say(standing ?? 'I am sorry, the refund was not approved. I can ask for a replacement instead.')];
  if (result?.name === 'warehouse')
    return [say(result.text === 'It was sent.' ? 'A new kettle is on its way.' : 'I am sorry, none will be sent.')];
  if (result)
    return result.isError ? [say('I cannot find your order.')] : about(JSON.parse(result.text), prompt, standing);
  if (/refund|order|replace/i.test(prompt)) return [say('Let me find your order.'), { tool: 'find_order' }];
  if (!/return/i.test(prompt))
    return [say('I only know my script. Ask about your order, returns, a refund or a replacement.')];
  // Every other try breaks off, to show text being taken back.
  hasFailed = !hasFailed;
  if (hasFailed) return [say('Our policy on returns is really very', { fault: 'error' })];
  const search = { serverTool: 'web_search', input: { query: 'returns' }, result: [PAGE] };
  return [search, { ...say(POLICY), citations: [SOURCE] }];
});

function about({ order, item, dollars }: Order, prompt: string, standing: string | undefined): Part[] {
  if (!/refund|replace/i.test(prompt)) return [say(`Order ${order}, a ${item}, was delivered on Tuesday.`)];
  if (standing) return [say(standing)];
  if (/refunded|my refund/i.test(prompt)) return [say('No refund has been paid for your order.')];
  if (/replace/i.test(prompt))
    return [say('I will ask the warehouse.'), { tool: 'warehouse', input: { prompt: `Replace order ${order}.` } }];
  const call = { tool: 'refund', input: { order, dollars } };
  return [say(`That is the ${item} from Tuesday. I will ask a manager to approve $${dollars}.`), call];
}

type Said = { prompt: string; result?: { name: string; text: string; isError: boolean } };

/** The customer's last words, and the tool result that has come since, if it is the last thing said. */
function lastOf(history: readonly Message[]): Said {
  const said: Said = { prompt: '' };
  let name = '';
  for (const { role, content = [] } of history)
    for (const block of typeof content === 'string' ? [{ type: 'text', text: content } as const] : content) {
      if (block.type === 'tool_use') name = block.name;
      if (role !== 'user') continue;
      const isResult = block.type === 'tool_result';
      said.result = isResult ? { name, text: String(block.content), isError: block.is_error === true } : undefined;
      if (!isResult) said.prompt = block.type === 'text' ? block.text : '';
    }
  return said;
}
