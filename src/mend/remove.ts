import { type Edit, type Located, locateBlocks } from '../history/edit.ts';
import { noteOf } from '../history/input.ts';
import { callerOf, isServerCall, type Message } from '../history/message.ts';

/** The edit that puts a note in a block's place. A summary is kept as plain text. */
export function removeBlock({ at, block }: Located, how = ''): Edit {
  if (block.type === 'compaction') return { at, note: noteOf(`A summary of what came before: ${block.content}`) };
  const what = isServerCall(block) ? `call of ${'name' in block && block.name}` : block.type;
  const stands = 'id' in block || 'tool_use_id' in block ? ' Whatever the call did stands.' : '';
  return { at, note: noteOf(`The API refused this ${what}${how}, so it was removed.${stands}`) };
}

/** The edits that remove some blocks, and whatever cannot stay without them. */
export function removeBlocks(messages: readonly Message[], targets: readonly Located[]): Edit[] {
  const places = new Set(targets.map(({ at }) => at.join()));
  const serverCalls = new Set(targets.map(serverCallOf));
  serverCalls.delete(undefined);
  return locateBlocks(messages).flatMap((each): Edit[] => {
    if (places.has(each.at.join()) || serverCalls.has(serverCallOf(each))) return [removeBlock(each)];
    // A call that the removed code made did run, so it stays, as if the model had made it directly.
    return serverCalls.has(callerOf(each.block)) ? [{ at: each.at, omit: 'caller' }] : [];
  });
}

/** The id of the server call that a block makes or answers. */
function serverCallOf({ block }: Located): string | undefined {
  if (isServerCall(block)) return block.id;
  return block.type !== 'tool_result' && 'tool_use_id' in block ? block.tool_use_id : undefined;
}
