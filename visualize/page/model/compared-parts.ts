import { textOf } from '../../../src/index.ts';
import { type Nested, nested } from './nesting.ts';
import { callsOf, endingOf, type Span } from './span.ts';
import type { Timeline } from './timeline.ts';

/** One thing that an Exchange was given or did. It holds no id or time, so two runs that went alike have equal parts. */
export interface Part {
  label: string;
  text: string;
}

/** How an Exchange was set up, which every one has in the same places, and then what happened. */
export function partsToCompare(timeline: Timeline, exchange: Span): Part[] {
  const [first] = callsOf(exchange, 'llmCall');
  const {
    model = '',
    system = '',
    tools = [],
    messages = [],
  } = (first && timeline.calls.requestOf(first)?.whole) ?? {};
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const history = messages.slice(0, lastReply + 1).map(({ role, content }) => `${role}: ${readable(content)}`);
  const told = nested(timeline.transcript(exchange.start.index, exchange.end && exchange.end.index + 1));
  const result = endingOf(exchange)?.event.result;
  return [
    { label: 'Model', text: model },
    { label: 'System prompt', text: textOf(system) },
    { label: 'Tools', text: tools.map((tool) => JSON.stringify({ ...tool, cache_control: undefined })).join('\n') },
    { label: 'Earlier messages', text: history.join('\n') },
    ...told.filter(({ entry }) => entry.exchangeId === exchange.exchangeId).flatMap((each) => partsOf(each, '')),
    ...(result ? [{ label: 'Ending', text: [result.stopReason, result.error?.message ?? []].flat().join(': ') }] : []),
  ];
}

function partsOf({ entry, below }: Nested, path: string): Part[] {
  const part = (label: string, text: string): Part => ({ label: path + label, text });
  switch (entry.type) {
    case 'input':
      return [part(entry.source === 'prompt' ? 'Prompt' : entry.source.replace('_', ' '), entry.text)];
    case 'reply':
      return entry.text ? [part('Reply', entry.text)] : [];
    case 'tool':
      return [
        part(`Call of ${entry.name}`, JSON.stringify(entry.input) ?? ''),
        ...below.flatMap((each) => partsOf(each, `${path}${entry.name} › `)),
        part(`${entry.name} ${entry.status.replace('_', ' ')}`, readable(entry.content)),
      ];
    case 'server_tool_call':
      return [part(`Server call of ${entry.name}`, JSON.stringify(entry.input) ?? '')];
    case 'server_tool_result':
      return [part('Server result', readable([entry.content].flat().map(Object)))];
    case 'compaction':
      return [part('Compaction', '')];
  }
}

/** Blocks as text, without the ids and signatures that differ in every run. */
function readable(content: string | readonly object[] = ''): string {
  if (typeof content === 'string') return content;
  const plain = (key: string, value: unknown): unknown =>
    ['id', 'tool_use_id', 'signature', 'cache_control', 'encrypted_content'].includes(key) ? undefined : value;
  return content.map((block) => ('text' in block ? block.text : JSON.stringify(block, plain))).join('\n');
}
