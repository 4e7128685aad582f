import { withoutStranded } from './briefing.ts';
import { isNote, noteOf } from './input.ts';
import { type Block, blocksOf, type Message } from './message.ts';
import { openServerCalls, withoutThinking } from './tail.ts';
import { type Part, truncate } from './truncate.ts';

/** A position in a history: a message, a block of it, or a block inside a tool result. */
export type Place = [message: number, block?: number, part?: number];

/** One change to a history. The positions in a list of edits all refer to the history before any of them. */
export type Edit =
  /** A text replaces the block, or the content of a tool result. */
  | { at: Place; note: string }
  /** The block's text is cut to this many characters. */
  | { at: Place; keep: number }
  /** The block or message loses a field. */
  | { at: Place; omit: string }
  /** A user message replaces the messages from `at` up to, and not including, `to`. */
  | { at: Place; to: number; note: string };

/** A block, and where it stands. */
export interface Located {
  at: Place;
  block: Block;
}

/** Every block of a history in order, those inside tool results too. */
export function locateBlocks(messages: readonly Message[]): Located[] {
  return messages.flatMap(({ content }, m) =>
    blocksOf(content).flatMap((block, b): Located[] => [
      { at: [m, b], block },
      ...(partsOf(block) ?? []).map((part, p): Located => ({ at: [m, b, p], block: part })),
    ]),
  );
}

function partsOf(block: Block): Block[] | undefined {
  return block.type === 'tool_result' && Array.isArray(block.content) ? (block.content as Block[]) : undefined;
}

/** The history after `edits`. All thinking after the first edit is dropped, since its signature no longer holds. */
export function applyEdits(messages: Message[], edits: readonly Edit[]): Message[] {
  const byPlace = new Map(edits.map((edit) => [edit.at.join(), edit]));
  const touched = new Set(edits.map(({ at }) => at[0]));
  const first = edits.reduce((least, { at }) => Math.min(least, at[0]), messages.length);
  const rest: Message[] = [];
  for (let index = first; index < messages.length; index++) {
    const whole = byPlace.get(`${index}`);
    const message = without(messages[index] as Message, whole);
    if (whole && 'to' in whole) {
      rest.push({ role: 'user', content: whole.note });
      index = whole.to - 1;
    } else if (touched.has(index)) {
      rest.push({ ...message, content: editBlocks(blocksOf(message.content), `${index}`, byPlace) } as Message);
    } else rest.push(message);
  }
  const edited = withoutStranded(messages.slice(0, first).concat(withoutThinking(rest)));
  // An unfinished reply cannot be continued over a changed history, so the model needs a turn to answer.
  if (edits.length > 0 && edited.at(-1)?.role === 'assistant' && openServerCalls(edited).ids.size === 0)
    edited.push({ role: 'user', content: noteOf('Carry on from here.') });
  return edited;
}

function without<Item extends object>(item: Item, edit: Edit | undefined): Item {
  if (!edit || !('omit' in edit)) return item;
  const { [edit.omit]: _, ...rest } = item as Record<string, unknown>;
  return rest as Item;
}

function editBlocks(blocks: Block[], parent: string, byPlace: Map<string, Edit>): Block[] {
  const edited = blocks.flatMap((original, index) => {
    const place = `${parent},${index}`;
    const parts = partsOf(original);
    const block = (parts ? { ...original, content: editBlocks(parts, place, byPlace) } : original) as Block;
    const edit = byPlace.get(place);
    return edit ? editBlock(block, edit) : [block];
  });
  // Inside a result, the API lets these blocks stand beside no others, and so beside no note.
  const isUnmixable = edited.some(({ type }) => parent.includes(',') && /^(search_result|tool_reference)$/.test(type));
  return isUnmixable ? edited.filter((block) => !isNote(block)) : edited;
}

function editBlock(block: Block, edit: Edit): Block[] {
  if ('omit' in edit) return [without(block, edit)];
  if (block.type === 'tool_result')
    return [{ ...block, content: 'note' in edit ? edit.note : truncate(block.content ?? '', edit.keep) }];
  return 'note' in edit ? [{ type: 'text', text: edit.note }] : (truncate([block as Part], edit.keep) as Block[]);
}
