import type { DynamicToolUIPart, ReasoningUIPart, TextUIPart } from 'ai';
import type { TranscriptEntry } from '../../index.ts';
import { type Disclosure, includesTool } from '../options.ts';
import { callPart, type ServerResult, serverCallPart } from './call-part.ts';
import { isWaiting, type ToolEntry } from './call-status.ts';
import { type Source, sourcesOf } from './citations.ts';
import type { ExchangeTranscript } from './exchange-transcript.ts';

/** The data parts of a message: words that steered the Exchange, and what a tool gave for the page. */
export type DataParts = {
  steering: { text: string };
  tool: { toolCallId: string; toolName: string; data: unknown };
};

type DataPart = {
  [Name in keyof DataParts]: { type: `data-${Name}`; id: string; data: DataParts[Name] };
}[keyof DataParts];

export type Part = TextUIPart | ReasoningUIPart | DynamicToolUIPart | Source | DataPart;

/** The parts of an Exchange's assistant message, by ids that stay the same as it goes on. */
export function partsOf({ entries, stopReason }: ExchangeTranscript, disclosure: Disclosure): Map<string, Part> {
  const parts = new Map<string, Part>();
  const serverResults = new Map<string, ServerResult>();
  for (const entry of entries) if (entry.type === 'server_tool_result') serverResults.set(entry.toolCallId, entry);
  const waitingBelow = hiddenWaits(entries, disclosure);
  const isOver = stopReason !== undefined && stopReason !== 'suspended';
  for (const entry of entries) {
    const { id } = entry;
    if (entry.type === 'tool') {
      const { name: toolName, toolCallId, data } = entry;
      if (isShown(entry, disclosure)) parts.set(id, callPart(entry, disclosure, waitingBelow.get(toolCallId)));
      if (data !== undefined && includesTool(disclosure.toolData, toolName))
        parts.set(`${id}.data`, { type: 'data-tool', id: `${id}.data`, data: { toolCallId: id, toolName, data } });
    }
    if (entry.parentToolCallId !== undefined) continue;
    if (entry.type === 'server_tool_call')
      parts.set(id, serverCallPart(entry, serverResults.get(entry.toolCallId), isOver, disclosure));
    if (entry.type === 'input' && entry.source === 'steering')
      parts.set(id, { type: 'data-steering', id, data: { text: entry.text } });
    if (entry.type !== 'reply') continue;
    const state = entry.isStreaming ? 'streaming' : 'done';
    if (disclosure.thinking === true && entry.thinking)
      parts.set(`${id}.thinking`, { type: 'reasoning', text: entry.thinking, state });
    if (entry.text) parts.set(id, { type: 'text', text: entry.text, state });
    for (const source of sourcesOf(id, entry.citations ?? [])) parts.set(source.sourceId, source);
  }
  return parts;
}

/** Of a sub-agent's calls, the browser sees only those that are the user's business. */
function isShown({ parentToolCallId, name }: ToolEntry, { userApproves, userProvides }: Disclosure): boolean {
  return parentToolCallId === undefined || includesTool(userApproves, name) || includesTool(userProvides, name);
}

/** By the id of each call that runs a sub-agent: the first call below it that waits and is not shown. */
function hiddenWaits(entries: readonly TranscriptEntry[], disclosure: Disclosure): Map<string, ToolEntry> {
  const parents = new Map<string, string | undefined>();
  const waits = new Map<string, ToolEntry>();
  for (const entry of entries) {
    if (entry.type !== 'tool') continue;
    parents.set(entry.toolCallId, entry.parentToolCallId);
    if (!isWaiting(entry.status) || isShown(entry, disclosure)) continue;
    for (let id = entry.parentToolCallId; id !== undefined && !waits.has(id); id = parents.get(id))
      waits.set(id, entry);
  }
  return waits;
}
