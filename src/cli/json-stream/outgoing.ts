import { stringify } from '../../history/json.ts';
import { textOf } from '../../history/message.ts';
import type { ExchangeEvent, ExchangeResult } from '../../index.ts';
import { totalInputTokens, type Usage } from '../../ledger/usage.ts';
import { DISCARDED_NOTICE } from '../../ui/discarded.ts';
import { describeCall, describeRetry } from '../wording.ts';

/** A line to the host. */
export type OutgoingLine = { type: string; [field: string]: unknown };

export function errorLine(msgId: string | null, code: string, message: string, retryable = false): OutgoingLine {
  return { type: 'error', msg_id: msgId, error: { code, message, retryable } };
}

export function endLine(
  msgId: string,
  result: Pick<ExchangeResult, 'usage' | 'stopReason' | 'turns' | 'text' | 'output' | 'conversationId'>,
): OutgoingLine {
  const { usage, stopReason, turns, text, output, conversationId } = result;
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
  };
}

/** Tells the events of one message as lines. Text that is discarded ends with a notice, for a host that keeps it. */
export function narrator(msgId: string, send: (line: OutgoingLine) => void): (event: ExchangeEvent) => void {
  let speaking: string | undefined;
  return (event) => {
    if (event.type === 'text_delta' && event.parentToolCallId === undefined) speaking = event.llmCallId;
    if (event.type === 'llm_call_end' && event.discarded && event.llmCallId === speaking)
      send({ type: 'text_delta', msg_id: msgId, text: DISCARDED_NOTICE });
    const line = lineFor(msgId, event);
    if (line) send(line);
  };
}

/** The line for an event, if it has one. Of a sub-agent, only its tool calls are told: its text is not the answer. */
function lineFor(msgId: string, event: ExchangeEvent): OutgoingLine | undefined {
  const { parentToolCallId } = event;
  const line = toolLine(event) ?? (parentToolCallId === undefined ? replyLine(event) : undefined);
  if (!line) return undefined;
  const { type, ...fields } = line;
  return { type, msg_id: msgId, ...fields, parent_call_id: parentToolCallId };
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
      const { type, llmCallId, outcome, discarded, usage } = event;
      return { type, llm_call_id: llmCallId, outcome, discarded, usage: wireUsage(usage) };
    }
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

function toolLine(event: ExchangeEvent): OutgoingLine | undefined {
  switch (event.type) {
    case 'approval_request': {
      const { toolCallId, name, input } = event;
      // Hosts wave the milder categories through, and a tool that asks for approval has not called itself mild.
      const tool = { name, category: 'exec', args: input, description: describeCall(name, input) };
      return { type: 'tool_request', call_id: toolCallId, tool };
    }
    case 'tool_start':
      return { type: 'tool_running', call_id: event.toolCallId, tool_name: event.name };
    case 'tool_progress':
      return { type: event.type, call_id: event.toolCallId, tool_name: event.name, progress: event.progress };
    case 'tool_end': {
      const { outcome, content } = event;
      const call = { call_id: event.toolCallId, tool_name: event.name };
      if (outcome !== 'succeeded' && outcome !== 'failed')
        return { type: 'tool_cancelled', ...call, reason: textOf(content) || outcome, outcome };
      return { type: 'tool_result', ...call, status: outcome === 'failed' ? 'error' : 'success', ...outputOf(content) };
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
