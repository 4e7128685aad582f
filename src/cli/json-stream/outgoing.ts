import {
  type ExchangeEvent,
  type ExchangeResult,
  type LlmCallRecord,
  textOf,
  totalInputTokens,
  type Usage,
} from '../../index.ts';
import { stringify } from '../../json/text.ts';
import { DISCARDED_NOTICE } from '../../shown-text.ts';
import { type OutsideTools, outputSchemaOf } from '../outside-tools.ts';
import { describeCall, describeRetry } from '../wording.ts';
import { ServerTools } from './server-tools.ts';

/** A line to the host. */
export type OutgoingLine = { type: string; [field: string]: unknown };

export function errorLine(msgId: string | null, code: string, message: string, retryable = false): OutgoingLine {
  return { type: 'error', msg_id: msgId, error: { code, message, retryable } };
}

export function endLine(
  msgId: string,
  result: Pick<ExchangeResult, 'usage' | 'stopReason' | 'turns' | 'text' | 'output' | 'conversationId' | 'workflow'>,
): OutgoingLine {
  const { usage, stopReason, turns, text, output, conversationId, workflow } = result;
  return {
    type: 'stream_end',
    msg_id: msgId,
    usage: wireUsage(usage),
    stop_reason: stopReason,
    turns,
    text,
    // A schema can turn the answer into a BigInt, a Map or a Set, and this line must always go out.
    output: output === undefined ? undefined : JSON.parse(stringify(output) ?? 'null'),
    conversation_id: conversationId,
    workflow,
  };
}

/** Sends the events of one message as lines. Text that is discarded ends with a notice, for a host that keeps it. */
export function eventWriter(
  msgId: string,
  send: (line: OutgoingLine) => void,
  tools: OutsideTools,
): (event: ExchangeEvent) => void {
  const serverTools = new ServerTools();
  let speaking: string | undefined;
  return (event) => {
    const { parentToolCallId } = event;
    if (event.type === 'text_delta' && parentToolCallId === undefined) speaking = event.llmCallId;
    if (event.type === 'llm_call_end' && event.discarded && event.llmCallId === speaking)
      send({ type: 'text_delta', msg_id: msgId, text: DISCARDED_NOTICE });
    const line = toolLine(event, tools) ?? (parentToolCallId === undefined ? replyLine(event) : subAgentLine(event));
    for (const { type, ...fields } of serverTools.linesFor(event).concat(line ?? []))
      send({ type, msg_id: msgId, ...fields, parent_call_id: parentToolCallId });
  };
}

/** A sub-agent's text is not the answer, so only the cost of its replies is sent. */
function subAgentLine(event: ExchangeEvent): OutgoingLine | undefined {
  return event.type === 'llm_call_end' ? { type: 'sub_agent_usage', ...costOf(event) } : undefined;
}

function costOf({ llmCallId, model, usage, rawUsage }: Omit<LlmCallRecord, 'exchangeId'>): object {
  return { llm_call_id: llmCallId, model, usage: wireUsage(usage), raw_usage: rawUsage };
}

function replyLine(event: ExchangeEvent): OutgoingLine | undefined {
  switch (event.type) {
    case 'text_delta':
      return { type: 'text_delta', text: event.text };
    case 'thinking_delta':
      return { type: 'thinking', text: event.text };
    case 'turn_start':
    case 'turn_end':
      return { type: event.type, actor: event.actor };
    case 'llm_call_start':
      return { type: event.type, llm_call_id: event.llmCallId, model: event.model, purpose: event.purpose };
    case 'llm_call_end': {
      const { type, outcome, discarded, citations } = event;
      return { type, ...costOf(event), outcome, discarded, citations };
    }
    case 'workflow_changed':
      return { type: event.type, event: event.event, workflow: event.workflow };
    case 'retry':
      return { type: 'info', message: `Retrying after ${describeRetry(event)}` };
    case 'history_mended':
      return { type: 'info', message: event.change };
    case 'compaction':
      return { type: 'info', message: `Compacted ${event.replaced} messages` };
    default:
      return undefined;
  }
}

function toolLine(event: ExchangeEvent, tools: OutsideTools): OutgoingLine | undefined {
  switch (event.type) {
    case 'approval_request': {
      const { toolCallId, name, input } = event;
      // Some hosts approve the other categories without asking, so every call is given the strictest.
      const tool = { name, category: 'exec', args: input, description: describeCall(name, input) };
      return { type: 'tool_request', call_id: toolCallId, tool };
    }
    case 'result_request': {
      const { type, toolCallId, name, input, deadline } = event;
      const known = tools.of(toolCallId);
      const tool = { name, args: input, description: describeCall(name, input) };
      return { type, call_id: toolCallId, tool, output_schema: known && outputSchemaOf(known), deadline };
    }
    case 'result_refused':
      return { type: event.type, call_id: event.toolCallId, problem: event.problem };
    case 'tool_start':
      return { type: 'tool_running', call_id: event.toolCallId, tool_name: event.name };
    case 'tool_progress':
      return { type: event.type, call_id: event.toolCallId, tool_name: event.name, progress: event.progress };
    case 'tool_end': {
      const { outcome, content, data } = event;
      const call = { call_id: event.toolCallId, tool_name: event.name };
      if (outcome !== 'succeeded' && outcome !== 'failed')
        return { type: 'tool_cancelled', ...call, reason: textOf(content) || outcome, outcome };
      const status = outcome === 'failed' ? 'error' : 'success';
      return { type: 'tool_result', ...call, status, ...outputOf(content), metadata: data };
    }
    default:
      return undefined;
  }
}

/** `output` holds text or one image. Any other result also goes whole, as the API's blocks. */
function outputOf(content: Extract<ExchangeEvent, { type: 'tool_end' }>['content']): object {
  const text = { output: textOf(content), output_type: 'text' };
  if (typeof content === 'string' || content.every(({ type }) => type === 'text')) return text;
  const [only] = content.length === 1 ? content : [];
  if (only?.type !== 'image' || only.source.type !== 'base64') return { ...text, content };
  return { output: only.source.data, output_type: 'image', media_type: only.source.media_type };
}

function wireUsage(usage: Usage): Record<string, number> {
  return {
    input_tokens: totalInputTokens(usage),
    output_tokens: usage.outputTokens,
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
  };
}
