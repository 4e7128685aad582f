import type { DynamicToolUIPart, ReasoningUIPart, TextUIPart } from 'ai';
import type { TranscriptEntry } from '../index.ts';

/** What the browser may see beyond the text and the names of the tools. Each is withheld by default. */
export interface Disclosure {
  /** The model's thinking, as `reasoning` parts. */
  thinking?: boolean;
  /** The inputs and results of every tool, or of the tools named. Otherwise both are `null`. */
  toolPayloads?: boolean | readonly string[];
  /** What the API or a failed tool said. Otherwise a fixed sentence stands in. */
  errors?: boolean;
}

export type Part = TextUIPart | ReasoningUIPart | DynamicToolUIPart | { type: 'data-steering'; data: { text: string } };

/** What an entry adds to its Exchange's assistant message, by an id that stays the same as the entry changes. */
export function partsOf(entry: TranscriptEntry, disclosure: Disclosure): [id: string, part: Part][] {
  if (entry.parentToolCallId !== undefined) return [];
  const { id } = entry;
  if (entry.type === 'tool') return [[id, toolPart(entry, disclosure)]];
  if (entry.type === 'input' && entry.source === 'steering')
    return [[id, { type: 'data-steering', data: { text: entry.text } }]];
  if (entry.type !== 'reply') return [];
  const state = entry.isStreaming ? 'streaming' : 'done';
  const parts: [string, Part][] = [];
  if (disclosure.thinking === true && entry.thinking)
    parts.push([`${id}.thinking`, { type: 'reasoning', text: entry.thinking, state }]);
  if (entry.text) parts.push([id, { type: 'text', text: entry.text, state }]);
  return parts;
}

const FAILURES = {
  failed: 'The tool failed.',
  interrupted: 'The tool was interrupted, and may have taken effect.',
  unknown: 'The outcome is unknown: the tool may have taken effect.',
  not_run: 'The tool was not run.',
};

function toolPart(
  { id, toolCallId, name, input, status, content = '' }: Extract<TranscriptEntry, { type: 'tool' }>,
  { toolPayloads, errors }: Disclosure,
): DynamicToolUIPart {
  const isOpen = Array.isArray(toolPayloads) ? toolPayloads.includes(name) : toolPayloads === true;
  const call = {
    type: 'dynamic-tool',
    // A retried reply may use a discarded call's id again, but never its entry's.
    toolCallId: id,
    toolName: name,
    input: isOpen ? input : null,
    // Or useChat would take the call for one that the browser must run.
    providerExecuted: true,
  } as const;
  switch (status) {
    case 'pending':
    case 'running':
    case 'awaiting_result':
      return { ...call, state: 'input-available' };
    case 'awaiting_approval':
      return { ...call, state: 'approval-requested', approval: { id: toolCallId } };
    case 'denied':
      return { ...call, state: 'output-denied', approval: { id: toolCallId, approved: false } };
    case 'succeeded':
      return { ...call, state: 'output-available', output: isOpen ? content : null };
    default: {
      const said = typeof content === 'string' ? content : content.map((b) => ('text' in b ? b.text : '')).join('');
      return { ...call, state: 'output-error', errorText: errors === true ? said : FAILURES[status] };
    }
  }
}
