import { type Block, callerOf, isServerCall } from '../history/message.ts';
import { nameOf } from './checked.ts';

/** These belong to a user's message. */
const INPUT_TYPES = ['tool_result', 'image', 'document', 'search_result'];

/**
 * The blocks of a reply that the API will take back after a history with these server calls, each with whether it
 * awaits its result. Any other would get every later request refused.
 */
export function admissible(blocks: Block[], earlier: ReadonlyMap<string, boolean> | undefined): Block[] {
  let own: Map<string, boolean> | undefined;
  const isOpen = (id: string): boolean | undefined => own?.get(id) ?? earlier?.get(id);
  return blocks.filter((block) => {
    if (block.type === 'text') return true;
    if (block.type === 'thinking') return block.signature;
    if (block.type === 'redacted_thinking') return typeof block.data === 'string' && block.data;
    if (block.type === 'compaction') return typeof (block.content ?? '') === 'string';
    if (INPUT_TYPES.includes(block.type)) return false;
    const caller = callerOf(block);
    if (caller !== undefined && !isOpen(caller) && !('tool_use_id' in block))
      delete (block as { caller?: unknown }).caller;
    if (isServerCall(block)) {
      if (!/^[\w-]+$/.test(nameOf(block.id) ?? '') || isOpen(block.id) !== undefined) return false;
      own = (own ?? new Map()).set(block.id, true);
    } else if ('tool_use_id' in block) {
      if (!isOpen(block.tool_use_id)) return false;
      own = (own ?? new Map()).set(block.tool_use_id, false);
    }
    return true;
  });
}
