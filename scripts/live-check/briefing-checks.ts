import { defineTool, type ExchangeResult, type Hooks } from 'turnchart';
import * as z from 'zod';
import type { Probe } from './probe.ts';
import {
  ASK,
  afterRefusal,
  CODE,
  expectAnswer,
  insist,
  tools as lookUp,
  MIN_CACHEABLE_TOKENS,
  PUZZLE,
  stockList,
  THINKING,
} from './task.ts';

/** The newest Sonnet that takes no system message. */
const OLDER_MODEL = 'claude-sonnet-5';

/** Only the guidance has it. */
export const SIGN_OFF = 'WREN-2650';

const order = defineTool({
  name: 'order_pears',
  description: 'Orders pears.',
  input: z.object({}),
  run: () => 'Done.',
});
const tools = [...lookUp, order];

/** The first call may only look up a label. Each later one has the other tool in its place, and other guidance. */
const hooks: Hooks = {
  beforeLlmCall: ({ turns }) =>
    turns === 0
      ? { tools: ['shelf_label'], guidance: 'Look the label up before you answer.' }
      : { tools: ['order_pears'], guidance: `Our replies end with the reference of this desk, which is ${SIGN_OFF}.` },
};

/** Each changes the tools and the guidance in mid-conversation, and throws unless the API takes that as expected. */
export const BRIEFING_CHECKS = {
  async 'guidance and tools'(probe: Probe): Promise<void> {
    const result = await probe.agent({ tools, hooks, system: stockList(500), params: THINKING }).run(PUZZLE);
    expectGuided(result);
    insist(
      probe.lastBlocks.some(({ type }) => type === 'thinking'),
      'no thinking went back after the change. The model may have chosen not to think: try again',
    );
    const read = result.llmCalls[1]?.usage.cacheReadTokens ?? 0;
    insist(read >= MIN_CACHEABLE_TOKENS, `the request after the change read ${read} cached tokens`);
  },

  async 'guidance on a thread'(probe: Probe): Promise<void> {
    expectGuided(await probe.agent({ tools, hooks, thread: true }).run(ASK));
    insist(probe.lastRequest?.thread?.type === 'continue', 'the whole history was sent again');
  },

  async 'guidance after a summary'(probe: Probe): Promise<void> {
    expectGuided(await probe.agent({ tools, hooks, compaction: { atTokens: 1 } }).run(ASK));
    insist(probe.lastBlocks[0]?.type === 'compaction', 'no summary replaced the history');
  },

  async 'guidance, older model'(probe: Probe): Promise<void> {
    const result = await probe.agent({ tools, hooks, model: OLDER_MODEL }).run(ASK);
    expectAnswer(result, CODE, SIGN_OFF);
    insist(afterRefusal(result).includes("role 'system'"), `${OLDER_MODEL} took a system message`);
  },
};

function expectGuided(result: ExchangeResult): void {
  insist(!afterRefusal(result), `a request was sent again${afterRefusal(result)}`);
  expectAnswer(result, CODE, SIGN_OFF);
}
