import type { Edit } from '../history/edit.ts';
import { noteOf, readInput } from '../history/input.ts';
import { blocksOf, isServerCall, type Message, type Prompt } from '../history/message.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { outcomeOf } from '../ledger/tool-outcome.ts';

/** The messages from `from` up to, and not including, `to`. */
export type Span = [from: number, to: number];

const MAX_LISTED = 40;

/** Whether a message is a prompt, steering or the loop's own words, as opposed to a reply or its results. */
export function isInput(message: Message | undefined): boolean {
  return message?.role === 'user' && blocksOf(message.content)[0]?.type !== 'tool_result';
}

/** Whether a message is input that came from outside the loop. */
export function isPrompt(message: Message): boolean {
  return isInput(message) && readInput(message.content as Prompt).source === 'prompt';
}

/** Where the messages that no reply has followed begin. */
export function unansweredFrom(messages: readonly Message[]): number {
  return messages.findLastIndex(({ role }) => role === 'assistant') + 1;
}

/** Where this Exchange's unanswered input begins. It is never edited and then sent, since the answer would be to another prompt. */
export function newInputFrom({ messages, inputs }: Ledger): number {
  return Math.max(messages.length - inputs, messages.findLastIndex((message) => !isInput(message)) + 1);
}

/** The shortest runs of messages that can leave a history without parting a call from its result. */
export function spansOf(messages: readonly Message[]): Span[] {
  const spans: Span[] = [];
  const open = new Set<string>();
  for (const [index, message] of messages.entries()) {
    if (isInput(message)) open.clear();
    const last = spans.at(-1);
    if (last && (open.size > 0 || (message.role === 'user' && !isInput(message)))) last[1] = index + 1;
    else spans.push([index, index + 1]);
    for (const block of blocksOf(message.content)) {
      if (isServerCall(block)) open.add(block.id);
      else if ('tool_use_id' in block) open.delete(block.tool_use_id);
    }
  }
  return spans;
}

/** Replaces each run of adjacent spans by one note. It names the calls that ran, so that the model does not repeat them. */
export function removeSpans(messages: readonly Message[], spans: readonly Span[], why: string): Edit[] {
  const runs: Span[] = [];
  for (const [from, to] of spans) {
    const last = runs.at(-1);
    if (last?.[1] === from) last[1] = to;
    else runs.push([from, to]);
  }
  return runs.map(([from, to]) => ({
    at: [from],
    to,
    note: noteOf(`Part of the conversation was removed here, because ${why}.${callsIn(messages.slice(from, to))}`),
  }));
}

function callsIn(messages: readonly Message[]): string {
  const blocks = messages.flatMap(({ content }) => blocksOf(content));
  const outcomes = new Map(blocks.flatMap((b) => (b.type === 'tool_result' ? [[b.tool_use_id, outcomeOf(b)]] : [])));
  const counts = new Map<string, number>();
  for (const block of blocks) {
    if (!('name' in block && 'id' in block)) continue;
    const call = `${block.name} (${outcomes.get(block.id) ?? 'ran'})`;
    counts.set(call, (counts.get(call) ?? 0) + 1);
  }
  const listed = [...counts].slice(-MAX_LISTED).map(([call, count]) => `${count} × ${call}`);
  if (counts.size > MAX_LISTED) listed.push('and others');
  return counts.size > 0 ? ` It held these tool calls, whose effects stand: ${listed.join(', ')}.` : '';
}

/** A count and its noun, for the words of an event. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
