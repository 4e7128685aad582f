import { defineTool, memoryStore } from 'turnchart';
import * as z from 'zod';
import { BRIEFING_CHECKS } from './briefing-checks.ts';
import { MEND_CHECKS } from './mend-checks.ts';
import type { Probe } from './probe.ts';
import {
  ASK,
  afterRefusal,
  CODE,
  expectAnswer,
  insist,
  MIN_CACHEABLE_TOKENS,
  PUZZLE,
  stockList,
  THINKING,
  TICKET,
  tools,
} from './task.ts';

/** The newest Sonnet that takes a forced tool. */
const FORCEABLE_MODEL = 'claude-sonnet-5';

/** Each throws, saying what it saw, unless the API behaves as turnchart expects. */
export const CHECKS = {
  async 'tool turn'(probe: Probe): Promise<void> {
    expectAnswer(await probe.agent({ tools }).run(ASK), CODE);
  },

  async thinking(probe: Probe): Promise<void> {
    expectAnswer(await probe.agent({ tools, params: THINKING }).run(PUZZLE), CODE);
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
    const agent = probe.agent({ system: stockList(500) });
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

  async 'summary instructions'(probe: Probe): Promise<void> {
    const instructions =
      'Summarise the conversation without calling a tool. Keep every code, and end with the word OVER.';
    const result = await probe.agent({ tools, compaction: { atTokens: 1, instructions } }).run(ASK);
    const [first] = probe.lastBlocks;
    const summary = first?.type === 'compaction' ? first.content : undefined;
    insist(summary?.includes('OVER') === true, `no summary followed the instructions${afterRefusal(result)}`);
  },

  async 'summary, forced tool'(probe: Probe): Promise<void> {
    const params = { tool_choice: { type: 'any' } } as const;
    const options = { model: FORCEABLE_MODEL, tools, params, maxTurns: 2, compaction: { atTokens: 1 } };
    const result = await probe.agent(options).run(ASK);
    insist(probe.lastBlocks[0]?.type === 'compaction', `no summary replaced the history${afterRefusal(result)}`);
  },

  async 'thread with wrap-up'(probe: Probe): Promise<void> {
    const result = await probe.agent({ tools, thread: true, wrapUp: true, maxTurns: 1 }).run(ASK);
    insist(!afterRefusal(result), `a request was sent again${afterRefusal(result)}`);
    insist(result.stopReason === 'max_turns' && result.text.includes(CODE), `no wrap-up gave ${CODE}`);
  },

  async 'strict schemas'(probe: Probe): Promise<void> {
    const strictTool = defineTool({
      name: 'shelf_label',
      description: 'Gives the label of a warehouse shelf.',
      input: z.object({ shelf: z.int().min(1).max(20), note: z.string().max(40).optional() }),
      params: { strict: true },
      run: () => CODE,
    });
    const output = z.object({ ticket: z.string().min(4), labels: z.array(z.string()).max(3) });
    expectAnswer(await probe.agent({ tools: [strictTool], output }).run(ASK), TICKET, CODE);
  },

  async 'cache after a wide turn'(probe: Probe): Promise<void> {
    const task = 'Look up the labels of shelves 1 to 12, all at once in one reply. Then reply with the last label.';
    const { toolCalls, llmCalls } = await probe.agent({ tools }).run(`${stockList(500)}\n${task}`);
    insist(toolCalls >= 10 && llmCalls.length === 2, 'the model did not make ten calls in one turn: try again');
    const read = llmCalls[1]?.usage.cacheReadTokens ?? 0;
    insist(read >= MIN_CACHEABLE_TOKENS, `the request after the calls read ${read} cached tokens`);
  },

  async container(probe: Probe): Promise<void> {
    const agent = probe.agent({
      tools: [{ type: 'code_execution_20250825', name: 'code_execution' }],
      store: memoryStore(),
    });
    const first = await agent.run(`Run this in bash: echo ${CODE} > /tmp/label`, { conversationId: 'files' });
    const { messages } = await agent.run('Run this in bash: cat /tmp/label', { conversationId: 'files' });
    insist(Boolean(probe.lastRequest?.container), 'the second prompt went without the container');
    const blocks = messages
      .slice(first.messages.length)
      .flatMap(({ content }) => (Array.isArray(content) ? content : []));
    const isRead = blocks.some((block) => 'tool_use_id' in block && JSON.stringify(block).includes(CODE));
    insist(isRead, 'the file of the first prompt was gone');
  },

  async 'web search'(probe: Probe): Promise<void> {
    const agent = probe.agent({ tools: [{ type: 'web_search_20250305', name: 'web_search', max_uses: 1 }] });
    const exchange = agent.start('Search the web for the height of the Eiffel Tower, and cite one source.');
    const missing = new Set(['server_tool_call', 'server_tool_result', 'citation', 'count of searches']);
    for await (const event of exchange) {
      missing.delete(event.type);
      if (event.type !== 'llm_call_end') continue;
      if (event.citations?.length) missing.delete('citation');
      if (event.rawUsage?.server_tool_use?.web_search_requests) missing.delete('count of searches');
    }
    insist(missing.size === 0, `there was no ${[...missing].join(', no ')}${afterRefusal(await exchange.result)}`);
  },

  ...BRIEFING_CHECKS,
  ...MEND_CHECKS,
};

export type CheckName = keyof typeof CHECKS;
