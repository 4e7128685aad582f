import type { Attributes } from '@opentelemetry/api';
import { isBriefing } from '../history/briefing.ts';
import {
  type ExchangeEvent,
  type ExchangeResult,
  type Message,
  textOf,
  totalInputTokens,
  type WorkflowState,
} from '../index.ts';

export type EventOf<Type> = Extract<ExchangeEvent, { type: Type }>;

type Content = string | readonly { type: string; text?: string }[];

/** Only these spans carry tokens, so that a sum over a trace counts each once. */
export function llmCallAttributes(call: EventOf<'llm_call_end'>): Attributes {
  const { outputTokens, cacheReadTokens, cacheWriteTokens } = call.usage;
  const { cache_creation, server_tool_use } = call.rawUsage ?? {};
  return {
    'gen_ai.response.model': call.outcome === 'completed' ? call.model : undefined,
    'gen_ai.response.finish_reasons': call.stopReason === null ? undefined : [call.stopReason],
    'gen_ai.response.time_to_first_chunk':
      call.timeToFirstTokenMs === null ? undefined : call.timeToFirstTokenMs / 1000,
    'gen_ai.usage.input_tokens': totalInputTokens(call.usage),
    'gen_ai.usage.output_tokens': outputTokens,
    'gen_ai.usage.cache_read.input_tokens': cacheReadTokens,
    'gen_ai.usage.cache_write.input_tokens': cacheWriteTokens,
    'turnchart.usage.cache_write_1h.input_tokens': cache_creation?.ephemeral_1h_input_tokens,
    'turnchart.usage.web_search_requests': server_tool_use?.web_search_requests,
    'turnchart.usage.web_fetch_requests': server_tool_use?.web_fetch_requests,
    'turnchart.llm_call.citation_count': call.citations?.length,
    'turnchart.llm_call.outcome': call.outcome,
    'turnchart.llm_call.discarded': call.discarded,
    'turnchart.llm_call.request_id': call.requestId ?? undefined,
  };
}

export function resultAttributes({ stopReason, turns, toolCalls }: ExchangeResult): Attributes {
  return {
    'turnchart.exchange.stop_reason': stopReason,
    'turnchart.exchange.turns': turns,
    'turnchart.exchange.tool_calls': toolCalls,
  };
}

/** The names of states are the host's code, while a workflow's context holds what users and tools said. */
export function workflowAttributes({ value, status, context }: WorkflowState, hasContent = false): Attributes {
  return {
    'turnchart.workflow.state': typeof value === 'string' ? value : JSON.stringify(value),
    'turnchart.workflow.status': status,
    ...(hasContent && { 'turnchart.workflow.context': JSON.stringify(context) }),
  };
}

/** What the host tells the model for this generation: the text of the briefings with which a request ends. */
export function guidanceIn(messages: readonly Message[]): string | undefined {
  const briefings = messages.slice(messages.findLastIndex((message) => !isBriefing(message)) + 1);
  const parts = briefings.flatMap(({ content = '' }) =>
    typeof content === 'string' ? content : content.map((block) => textOf([block])),
  );
  return parts.filter(Boolean).join('\n') || undefined;
}

/** What went into an Exchange and what came out, in the conventions' message format. */
export function messageAttributes(inputs: readonly Content[], { text, stopReason }: ExchangeResult): Attributes {
  const parts = (content: Content): object[] => [{ type: 'text', content: spanTextOf(content) }];
  return {
    'gen_ai.input.messages': JSON.stringify(inputs.map((input) => ({ role: 'user', parts: parts(input) }))),
    'gen_ai.output.messages': JSON.stringify([{ role: 'assistant', parts: parts(text), finish_reason: stopReason }]),
  };
}

/** An image or a document is named and not copied: a collector refuses a span of megabytes. */
export function spanTextOf(content: Content): string {
  return typeof content === 'string' ? content : content.map(({ type, text }) => text ?? `[${type}]`).join('\n');
}
