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
