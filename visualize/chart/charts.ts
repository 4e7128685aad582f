import type { AnyStateMachine } from 'xstate';
import { conversationMachine } from '../../machines/conversation.ts';
import { exchangeMachine } from '../../machines/exchange.ts';
import { llmCallMachine } from '../../machines/llm-call.ts';
import { toolExecutionMachine } from '../../machines/tool-execution.ts';

/** The id of one of the loop's own machines. */
export type ChartId = 'conversation' | 'exchange' | 'llmCall' | 'toolExecution';

/** The loop's own machines, by id. */
export const charts: Readonly<Record<ChartId, AnyStateMachine>> = {
  conversation: conversationMachine,
  exchange: exchangeMachine,
  llmCall: llmCallMachine,
  toolExecution: toolExecutionMachine,
};

export function machineOf(chart: AnyStateMachine | ChartId): AnyStateMachine {
  if (typeof chart !== 'string') {
    if (chart?.root) return chart;
    throw new TypeError("A chart is drawn from an XState 5 machine or a chart's id. For an actor, pass `actor.logic`.");
  }
  if (Object.hasOwn(charts, chart)) return charts[chart];
  throw new Error(`There is no chart ${JSON.stringify(chart)}. Choose one of: ${Object.keys(charts).join(', ')}.`);
}
