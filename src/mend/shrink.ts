import type { Failure } from '../api/report.ts';
import { summaryLength } from '../history/compaction.ts';
import { applyEdits, type Edit, type Located, locateBlocks } from '../history/edit.ts';
import { blocksOf, callerOf, type Message } from '../history/message.ts';
import { contextSize, isEncoded, wireSize } from '../history/size.ts';
import { type Part, textIn } from '../history/truncate.ts';
import type { Mend } from '../ledger/fact.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { removeBlock } from './remove.ts';
import { counted, isPrompt, newInputFrom, removeSpans, type Span, spansOf, unansweredFrom } from './turns.ts';

/** The share of the room that is filled. The rest is for the reply, and for the error in our estimates. */
const FILL = 0.9;
/** No text is cut to less than this, and no new input of less is removed. */
const MIN_SIZE = 2_000;

type Reason = 'too_long' | 'too_large';
type SizeOf = (value: unknown) => number;

/** A block that can be made smaller: text is cut, though not below `floor`, and media is removed. */
interface Reducible extends Located {
  size: number;
  floor: number;
  /** The length of its text, or 0 for media. */
  length: number;
}

/** Whether a summary should be tried before anything is cut: it must fit, and free a fair part of the window. */
export function wouldCompactionHelp(ledger: Ledger, failure: Failure | null): boolean {
  const complaint = failure?.complaint;
  if (complaint?.about !== 'too_long' || complaint.room === undefined) return true;
  const { messages } = ledger;
  const { room } = complaint;
  const head = contextSize(messages.slice(0, summaryLength(messages, true)));
  const isInputTooLong = contextSize(messages.slice(newInputFrom(ledger))) > room * FILL;
  return !isInputTooLong && head <= room && (contextSize(messages) - head <= room * FILL || head > room / 2);
}

/**
 * Makes a history fit. The largest results and media are reduced first, and then the oldest turns. If it is the new input
 * that cannot fit, that is removed, and the call is not made again.
 */
export function shrink(ledger: Ledger, reason: Reason, knownRoom?: number): Omit<Mend, 'type'> | undefined {
  const { messages, trial } = ledger;
  const sizeOf = reason === 'too_long' ? contextSize : wireSize;
  const size = sizeOf(messages);
  const room = knownRoom ?? size * (trial ? 0.5 : 0.8);
  const why = reason === 'too_long' ? 'to fit the context window' : "to fit the API's limit on a request's size";
  const newInput = newInputFrom(ledger);
  if (sizeOf(messages.slice(newInput)) <= room * FILL) {
    const { edits, done } = makeRoom(ledger, size - room * FILL, room, sizeOf);
    if (edits.length > 0) return { reason, change: `${done} ${why}.`, edits, isTrial: true };
  }
  const inputs = locateBlocks(messages).filter(({ at }) => at[0] >= newInput);
  const edits: Edit[] = [];
  let left = sizeOf(messages.slice(newInput));
  for (const each of inputs.map((input) => ({ ...input, size: sizeOf(input.block) })).sort(largestFirst)) {
    if (left <= room / 2 || each.size < MIN_SIZE) break;
    edits.push(removeBlock(each, ' as too large'));
    left -= each.size;
  }
  const change = `Removed ${counted(edits.length, 'block')} of the new input ${why}.`;
  return { reason, change, edits, isTrial: false };
}

function makeRoom(ledger: Ledger, excess: number, room: number, sizeOf: SizeOf): { edits: Edit[]; done: string } {
  const { messages } = ledger;
  const cuts = cutLargest(reduciblesIn(ledger, room, sizeOf), excess);
  const sizes = messages.map((message, index) => sizeOf(message) - (cuts.savings[index] ?? 0));
  const spans = oldestSpans(ledger, sizes, room);
  const isRemoved = messages.map(() => false);
  for (const [from, to] of spans) isRemoved.fill(true, from, to);
  const kept = cuts.edits.filter(({ at }) => !isRemoved[at[0]]);
  const edits = [...kept, ...removeSpans(messages, spans, 'it had grown too long')];
  const shortened = kept.filter((edit) => 'keep' in edit).length;
  const done = [
    shortened && `cut ${counted(shortened, 'long text')}`,
    kept.length - shortened && `removed ${counted(kept.length - shortened, 'attachment')}`,
    spans.length && `removed ${counted(isRemoved.filter(Boolean).length, 'old message')}`,
  ].filter(Boolean);
  return {
    edits: sizeOf(applyEdits(messages, edits)) < sizeOf(messages) ? edits : [],
    done: done.join(' and ').replace(/^./, (letter) => letter.toUpperCase()),
  };
}

function reduciblesIn(ledger: Ledger, room: number, sizeOf: SizeOf): Reducible[] {
  const { messages } = ledger;
  const [unanswered, newInput] = [unansweredFrom(messages), newInputFrom(ledger)];
  const blocks = locateBlocks(messages.slice(0, newInput));
  // The result of a call from code never enters the context, and the code could not parse a part of it.
  const fromCode = new Set(
    blocks.map(({ block }) => sizeOf === contextSize && callerOf(block) && 'id' in block && block.id),
  );
  // The results that the model has yet to read keep a fair share, or it would only ask for them again.
  const share = room / 4 / Math.max(1, blocksOf(messages[unanswered]?.content ?? []).length);
  return blocks.flatMap(({ at, block }): Reducible[] => {
    if (messages[at[0]]?.role !== 'user') return [];
    const isResult = block.type === 'tool_result';
    const floor =
      at[0] === unanswered && !isPrompt(messages[unanswered] as Message) ? Math.max(MIN_SIZE, share) : MIN_SIZE;
    if (isEncoded(block)) return [{ at, block, size: sizeOf(block), floor, length: 0 }];
    if (at.length > 2 || (isResult && fromCode.has(block.tool_use_id))) return [];
    const parts = (isResult ? blocksOf((block.content ?? []) as Message['content']) : [block]) as Part[];
    const text = parts.map((part) => textIn(part) ?? '').join('');
    const size = sizeOf(text);
    // A person's text is cut only if it fills half the room, and to almost nothing if it could never fit.
    if (!isResult && size <= room / 2) return [];
    return [{ at, block, size, floor: !isResult && size > room ? 0 : floor, length: text.length }];
  });
}

/** Cuts everything down to one size, the largest that frees `excess`. `savings` are by message. */
function cutLargest(reducibles: Reducible[], excess: number): { edits: Edit[]; savings: number[] } {
  const saving = ({ size, floor, length }: Reducible, cap: number): number => {
    const limit = floor > 0 ? Math.max(cap, floor) : Math.min(MIN_SIZE, size);
    return size <= limit ? 0 : size - (length > 0 ? limit : 0);
  };
  let cap = 0;
  for (let step = 2 ** 30; step >= 1; step /= 2)
    if (reducibles.reduce((sum, each) => sum + saving(each, cap + step), 0) >= excess) cap += step;
  const edits: Edit[] = [];
  const savings: number[] = [];
  let left = excess;
  for (const each of reducibles.sort(largestFirst)) {
    const { at, size, length } = each;
    const saved = left > 0 ? saving(each, cap) : 0;
    if (saved === 0) continue;
    edits.push(
      length > 0 ? { at, keep: Math.floor(length * (1 - saved / size)) } : removeBlock(each, ' for lack of room'),
    );
    savings[at[0]] = (savings[at[0]] ?? 0) + saved;
    left -= saved;
  }
  return { edits, savings };
}

/** The oldest turns that must go. A summary and this Exchange's prompts stay, and so do the latest results if they fit. */
function oldestSpans(ledger: Ledger, sizes: number[], room: number): Span[] {
  const { messages, inputs } = ledger;
  const newInput = newInputFrom(ledger);
  const hasReply = ledger.llmCalls.some(({ outcome }) => outcome === 'completed');
  const task = new Set(hasReply ? messages.filter(isPrompt).slice(-inputs) : []);
  const sum = (from?: number, to?: number): number => sizes.slice(from, to).reduce((a, b) => a + b, 0);
  const spans: Span[] = [];
  let size = sum();
  for (const [from, to] of spansOf(messages.slice(0, newInput))) {
    const first = messages[from] as Message;
    if (size <= room * (to === messages.length ? 1 : FILL)) break;
    if (task.has(first) || blocksOf(first.content)[0]?.type === 'compaction') continue;
    spans.push([from, to]);
    size -= sum(from, to);
  }
  return spans;
}

function largestFirst(a: { size: number }, b: { size: number }): number {
  return b.size - a.size;
}
