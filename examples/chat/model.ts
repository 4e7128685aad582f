import { fakeApi, type Interruption, type Part } from 'turnchart/testing';

const POLICY =
  'You can return anything within 30 days of delivery, opened or not. We email you a prepaid label, and the money ' +
  'goes back to your card within five working days of the parcel reaching us. Tea that you simply did not enjoy ' +
  'counts too: tell us what was wrong with it, and we will suggest another. If something arrived damaged, there is ' +
  'no need to send it back at all.';

const say = (text: string, ...then: Interruption[]): Part => ({
  text: [...text.split(/(?= )/).flatMap((word) => [word, { pause: 70 }]), ...then],
});

let hasFailed = false;

/** A scripted model, so that the example needs no key. For the real one, export `new Anthropic()`. */
export const { client } = fakeApi(({ history }) => {
  const prompt = String(history.findLast(({ content }) => typeof content === 'string')?.content);
  const last = JSON.stringify(history.at(-1));
  if (last.includes('Refunded')) return [say('Good news: $89 is on its way back to your card. Do keep the kettle.')];
  if (last.includes('denied'))
    return [say('I am sorry, the refund was not approved. I can send a new kettle instead.')];
  if (last.includes('Copper kettle')) {
    if (!/refund/i.test(prompt)) return [say('Order 1042, a copper kettle, was delivered on Tuesday.')];
    const call = { tool: 'refund', input: { order: 1042, dollars: 89 } };
    return [say('That is the copper kettle from Tuesday. I have asked a manager to approve $89.'), call];
  }
  if (/refund|order/i.test(prompt)) return [say('Let me find your order.'), { tool: 'find_order' }];
  if (!/return/i.test(prompt)) return [say('I only know my script. Ask about your order, returns or a refund.')];
  // Every other try breaks off, to show text being taken back.
  hasFailed = !hasFailed;
  return [hasFailed ? say('Our policy on returns is really very', { fault: 'error' }) : say(POLICY)];
});
