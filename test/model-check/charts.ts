import { conversationMachine } from '../../machines/conversation.ts';
import { exchangeMachine } from '../../machines/exchange.ts';
import { llmCallMachine } from '../../machines/llm-call.ts';
import { toolExecutionMachine } from '../../machines/tool-execution.ts';
import { partsOf } from '../../src/testing/report/chart-parts.ts';

/** Every state and transition that the live runs must take. */
export const CHARTS = [conversationMachine, exchangeMachine, llmCallMachine, toolExecutionMachine].map((machine) => ({
  id: machine.id,
  machine,
  ...partsOf(machine),
}));
