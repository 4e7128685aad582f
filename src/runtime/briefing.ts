import type { ExchangeChartEvent } from '../../machines/exchange/context.ts';
import { checkParams } from '../api/options.ts';
import { type Check, checkFields, name, object, oneOf, text } from '../fields.ts';
import { copyJson } from '../json/sendable.ts';
import { frozenList } from '../to-host.ts';
import { nameOfTool } from '../tools/definition.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';
import { progressOf } from './progress.ts';

const OWNER = 'What beforeLlmCall returned';

const FIELDS: Record<string, Check> = {
  tools: (value) => (Array.isArray(value) && !value.some(text) ? undefined : 'an array of names'),
  guidance: text,
  model: name,
  params: object,
  action: oneOf(['stop']),
};

/** Asks `beforeLlmCall` about the next generation, and checks its answer. */
export async function askForBrief(exchange: LiveExchange, hostCall: HostCall): Promise<ExchangeChartEvent> {
  const { hooks, prefix, output, settings } = exchange.config;
  // Frozen and not copied, since a copy of the history for each generation would cost the square of its length.
  exchange.shownMessages = frozenList(exchange.chart.ledger.messages, exchange.shownMessages);
  const seen = { ...progressOf(exchange), messages: exchange.shownMessages };
  const answer = (await hooks.beforeLlmCall?.(seen, hostCall.options(exchange.hostContext))) ?? {};
  checkFields(OWNER, answer, FIELDS);
  const { action, ...brief } = copyJson(answer);
  if (action === 'stop') return { type: 'toldToStop' };
  if (brief.params?.mcp_servers)
    throw new TypeError(
      `${OWNER}: \`params.mcp_servers\` would be stored with the conversation, tokens included. Set it in the agent's \`params\`, as in agent.with({ params }).`,
    );
  if (brief.params)
    checkParams(OWNER, brief.params, { output: Boolean(output), compaction: settings.compactAtTokens > 0, prefix });
  if (brief.tools) {
    const names = new Set([...prefix.tools, ...exchange.writer.prefix.tools].map(nameOfTool));
    const unknown = brief.tools.find((each) => !names.has(each));
    if (unknown !== undefined)
      throw new TypeError(
        `${OWNER}: there is no tool ${JSON.stringify(unknown)}. The agent has ${[...names].join(', ')}.`,
      );
  }
  return { type: 'briefed', brief: { ...brief, tools: brief.tools && [...new Set(brief.tools)] } };
}
