import assert from 'node:assert/strict';
import { it } from 'vitest';
import { expectContinuable, spyTool } from '../support/agent.ts';
import { conversationWith, mentions, picture, refusing, say, windowOf } from '../support/strict-api.ts';
import { randomOf } from './random.ts';

// CASES=5000 runs the long version, and SEED=n CASES=1 replays one case.
const CASES = Number(process.env.CASES ?? 40);
const FIRST_SEED = Number(process.env.SEED ?? 0);

/** Text of any size, which now and then holds what one of the rules objects to. */
function randomText({ chance, pick }) {
  return `${chance(0.1) ? pick(['POISON', 'TABOO']) : 'Words'} ${'ab '.repeat(pick([1, 1, 1, 500, 3000, 9000, 30_000]))}`;
}

function randomBlocks(random) {
  const block = () => (random.chance(0.2) ? picture(random.pick(['AAAA', 'AAAA', 'JUNK'])) : say(randomText(random)));
  return [block(), ...random.some(2, block)];
}

function randomReply(random, serial) {
  const { chance, some, pick } = random;
  const content = [...(chance(0.5) ? [{ thinking: 'Hmm.' }] : []), pick(['Yes.', 'Yes.', 'Yes.', 'POISON'])];
  if (chance(0.2)) {
    const id = `srv_${serial}`;
    content.push(
      { type: 'server_tool_use', id, name: 'web_search', input: { query: pick(['cats', 'POISON']) } },
      { type: 'web_search_tool_result', tool_use_id: id, content: [] },
      'Found.',
    );
  }
  if (chance(0.1)) return { content, stop: 'pause_turn' };
  return [...content, ...some(3, () => ({ tool: 'a', input: { note: pick(['x', 'x', 'x', 'POISON']) } }))];
}

async function runCase(seed) {
  const random = randomOf(seed);
  const isPoisoned = (block) => block.type !== 'tool_result' && mentions(block, 'POISON');
  const rules = [
    windowOf(20_000, random.pick([undefined, () => 'Input is too long'])),
    refusing(isPoisoned, 'a rule of the future'),
    refusing(({ source }) => source?.data === 'JUNK', 'Could not process image'),
    ({ history, compaction }) => !compaction && mentions(history, 'TABOO') && { content: [], stop: 'refusal' },
  ];
  const answers = Array.from({ length: 12 }, (_, serial) => randomReply(random, serial));
  const { send, api } = conversationWith(rules, {
    answers,
    tools: [spyTool('a', { run: () => randomBlocks(random) })],
    isStored: random.chance(0.5),
    thread: random.chance(0.3),
    compaction: random.chance(0.3) ? { atTokens: 15_000 } : undefined,
  });
  for (let count = 0; count < 4; count++) {
    const prompt = randomBlocks(random);
    const { messages, turns } = await send(prompt);
    if (turns === 0) await expectContinuable(messages, api);
  }
  rules.push(() => 'Answered.');
  const first = await send('A plain prompt');
  // What the model would refuse can be left by an Exchange that failed before the model saw it.
  const { text, error, stopReason } = first.stopReason === 'refusal' ? await send('A plain prompt') : first;
  assert.deepEqual(api.refusals, []);
  assert.equal(text, 'Answered.', `${stopReason} ${error?.message}`);
  assert(mentions(api.requests.at(-1).history, 'A plain prompt'));
}

it(`answers a plain prompt after ${CASES} random conversations that break the API's rules`, {
  timeout: 60_000 + CASES * 500,
}, async () => {
  for (let seed = FIRST_SEED; seed < FIRST_SEED + CASES; seed++)
    await runCase(seed).catch((cause) => Promise.reject(new Error(`SEED=${seed} failed: ${cause.message}`, { cause })));
});
