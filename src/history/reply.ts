import { type Block, isServerCall, isToolUse } from './message.ts';
import { sendable } from './tail.ts';

/** What a reply means to the loop. It is decided once, here, and the chart's guards only read it. */
export type ReplyKind =
  'answer' | 'tools' | 'empty' | 'paused' | 'cut' | 'refused' | 'overflow' | 'malformed' | 'unknown';

export interface Reply {
  kind: ReplyKind;
  /** The blocks that may enter the history. */
  content: Block[];
}

/** Classifies a finished reply. `blocks` are its finished blocks, and any unfinished text. */
export function classifyReply(stopReason: string | null, blocks: Block[]): Reply {
  // Gateways that translate from other APIs often end a reply that has calls with `end_turn`.
  if (stopReason === 'tool_use' || (stopReason === 'end_turn' && blocks.some(isToolUse))) {
    const content = sendable(withoutAbandoned(blocks));
    if (content.some(isToolUse)) return { kind: 'tools', content };
  }
  const content = withoutCalls(blocks);
  switch (stopReason) {
    case 'tool_use':
    case 'end_turn':
    case 'stop_sequence':
      return { kind: content.length > 0 ? 'answer' : 'empty', content };
    case 'pause_turn':
    case 'compaction':
      return { kind: 'paused', content };
    case 'max_tokens':
      return { kind: 'cut', content };
    case 'model_context_window_exceeded':
      return { kind: 'overflow', content };
    case 'refusal':
      return { kind: 'refused', content: [] };
    case 'schema_enforcement_failed':
      return { kind: 'malformed', content: [] };
    default:
      return { kind: 'unknown', content };
  }
}

/** The summary in the reply to a compaction request: no blocks if the API could not write one. */
export function summaryOf(blocks: Block[]): Block[] {
  return blocks.filter((block) => block.type === 'compaction' && block.content);
}

/** What is kept of a reply whose tool calls will not run. */
export function withoutCalls(blocks: Block[]): Block[] {
  return sendable(withoutAbandoned(blocks).filter((block) => !isToolUse(block)));
}

/** A `fallback` block hands the reply to another model, which takes over only the text and the finished server calls. */
function withoutAbandoned(blocks: Block[]): Block[] {
  const boundary = blocks.findLastIndex(({ type }) => type === 'fallback');
  if (boundary <= 0) return blocks;
  const answered = new Set(blocks.map((block) => ('tool_use_id' in block ? block.tool_use_id : '')));
  const isAbandoned = (block: Block): boolean =>
    /^(thinking|redacted_thinking|connector_text|tool_use)$/.test(block.type) ||
    (isServerCall(block) && !answered.has(block.id));
  return blocks.filter((block, index) => index >= boundary || !isAbandoned(block));
}
