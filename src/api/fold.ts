import type { Block, ToolUse } from '../history/message.ts';
import { isObject } from '../json/is-object.ts';
import { broken, nameOf, textIn, wellFormed } from './checked.ts';
import { Draft } from './draft.ts';
import { StreamError } from './failure.ts';
import { Meter } from './usage.ts';

/** The stop reasons with which the model chose to stop, so that no block was cut short. */
const UNCUT = ['tool_use', 'end_turn', 'pause_turn', 'compaction'];

type Fields = Record<string, unknown>;

/** What a delta can add to, named by the field that holds the piece. */
type PieceKind = 'text' | 'thinking' | 'partial_json';

export interface FoldListener {
  text(text: string): void;
  thinking(text: string): void;
  toolInput(call: ToolUse, json: string): void;
  /** The server has ended a block. */
  closed(block: Block): void;
  /** The id for a tool call that the server named `id`: the same, unless it is taken, if only by this very reply. */
  uniqueId(id: string): string;
  /** The reply's call at `index` is whole, and could start early. Return false to hear of no later ones. */
  leadingCall(call: ToolUse, index: number): boolean;
}

/**
 * Folds the events of one response into a reply, and trusts none of their fields. It follows a gateway that bends the
 * order or the numbering of events, and throws where content may have been lost.
 */
export class ReplyFold {
  readonly meter = new Meter();
  id: string | undefined;
  model: string | undefined;
  stopReason: string | undefined;
  stopDetails: Fields | undefined;
  container: string | undefined;
  hasBegun = false;
  /** A stop reason has come, and no content after it: the reply is whole, even if `message_stop` never follows. */
  hasStopped = false;
  isComplete = false;
  readonly #listener: FoldListener;
  readonly #drafts: Draft[] = [];
  readonly #byIndex = new Map<unknown, Draft>();
  /** Where the last `fallback` block is. The model that wrote what lies before it was stopped. */
  #handover = -1;
  #calls = 0;
  /** The calls that were offered for an early start, which are the first of the reply. */
  readonly #offered: Draft[] = [];

  constructor(listener: FoldListener) {
    this.#listener = listener;
  }

  get hasContent(): boolean {
    return this.#drafts.length > 0;
  }

  /** Whether a thread holds `blocks` as they are. It holds nothing that a fallback model wrote. */
  isAsWritten(blocks: Block[]): boolean {
    const isEdited = this.#handover >= 0 || this.meter.isFallback || this.#drafts.some((draft) => draft.isEdited);
    return !isEdited && blocks.length === this.#drafts.length;
  }

  /** Takes one event. Those of unknown types are passed over, as the API's docs ask. */
  accept(type: unknown, event: Fields): void {
    switch (type) {
      case 'content_block_delta':
        this.#change(event.index, Object(event.delta));
        break;
      case 'content_block_start':
        this.#start(event.index, event.content_block);
        break;
      case 'content_block_stop': {
        const draft = this.#byIndex.get(event.index);
        if (draft?.state !== 'open') break;
        if (event.incomplete === true) draft.state = 'cut';
        else {
          close(draft);
          this.#listener.closed(draft.block);
        }
        break;
      }
      case 'message_start':
        this.#begin(Object(event.message));
        break;
      case 'message_delta':
        this.#note(Object(event.delta));
        this.meter.accept(event.usage);
        break;
      case 'message_stop':
        if (this.hasBegun) this.complete();
    }
  }

  /** Adds a piece of text, thinking or JSON to the block with this index. */
  append(index: unknown, kind: PieceKind, piece: string): void {
    if (!piece) return;
    const draft = this.#draftFor(index, kind);
    draft.text += piece;
    if (kind === 'text') this.#listener.text(piece);
    else if (kind === 'thinking') this.#listener.thinking(piece);
    else if (draft.block.type === 'tool_use') this.#listener.toolInput(draft.block, piece);
  }

  /** Ends the reply, and with it the blocks that the server left open. Throws if one of them is not whole. */
  complete(): void {
    const isUncut = UNCUT.includes(this.stopReason as string);
    this.hasStopped = false;
    for (const draft of this.#drafts.slice(this.#handover + 1)) {
      const { state } = draft;
      if (state === 'closed' || !(isUncut || draft !== this.#drafts.at(-1))) continue;
      if (state !== 'cut') close(draft);
      // A gateway may answer the loss of its upstream with `end_turn`, so a call that it left open counts only if its input is whole.
      const isDoubtful = state === 'open' && (draft.problem || (draft.hasNoInput && this.stopReason === 'end_turn'));
      if (isUncut && draft.isCall && (isDoubtful || state === 'cut')) throw broken('ended in the middle of a call.');
    }
    this.isComplete = true;
  }

  /** The finished blocks, and any unfinished text. */
  blocks(): Block[] {
    const blocks: Block[] = [];
    for (const draft of this.#drafts) {
      if (draft.state !== 'closed' && draft.block.type === 'text') close(draft);
      if (draft.state === 'closed') blocks.push(draft.block);
    }
    return blocks;
  }

  /** Why the input of a call, by its id, could not be used. */
  badInputs(): Record<string, string> | undefined {
    const bad = this.#drafts.filter(({ block, problem }) => problem && block.type === 'tool_use');
    return bad.length > 0 ? Object.fromEntries(bad.map(({ block, problem }) => [block.id, problem])) : undefined;
  }

  #begin(message: Fields): void {
    if (this.hasContent) throw broken('began a second message.');
    this.hasBegun = true;
    this.id = nameOf(message.id);
    this.model = nameOf(message.model);
    this.meter.accept(message.usage);
    const content = message.content || [];
    const blocks: unknown[] = Array.isArray(content) ? content : [{ type: 'text', text: content }];
    for (const [index, block] of blocks.entries()) {
      const draft = this.#open(block);
      this.#byIndex.set(index, draft);
      close(draft);
    }
    this.#note(message);
    // Before any content, a stop reason may be no more than a gateway's default.
    this.hasStopped &&= this.hasContent;
  }

  #note({ stop_reason, stop_details, container }: Fields): void {
    const stopReason = nameOf(stop_reason);
    if (stopReason) {
      this.stopReason = stopReason;
      this.hasBegun = this.hasStopped = true;
    }
    if (isObject(stop_details)) this.stopDetails = wellFormed(stop_details);
    if (isObject(container)) this.container = nameOf(container.id) ?? this.container;
  }

  /** An index is only a name for a block: gateways skip some, and use others twice. */
  #start(index: unknown, start: unknown): void {
    const before = this.#byIndex.get(index);
    // To take a repeated start for a new call would run the tool twice.
    if (before?.isCall && before.sentId && before.sentId === Object(start).id) {
      if (before.state !== 'open') throw broken('held the same call twice.');
    } else this.#byIndex.set(index, this.#open(start));
  }

  #open(start: unknown): Draft {
    const draft = new Draft(start);
    const { block, text } = draft;
    const previous = this.#drafts.at(-1);
    this.hasBegun = true;
    this.hasStopped = false;
    if (block.type === 'fallback') {
      this.#handover = this.#drafts.length;
      this.model = nameOf(Object(block.to).model) ?? this.model;
    }
    if (previous && this.#handover < 0) this.#offer(previous, draft);
    if (block.type === 'tool_use') {
      this.#calls++;
      block.id = this.#listener.uniqueId(nameOf(block.id)?.replaceAll(/[^\w-]/g, '_') ?? 'toolu');
      draft.isEdited ||= block.id !== draft.sentId;
    }
    this.#drafts.push(draft);
    if (text) this.#listener[block.type as 'text' | 'thinking'](text);
    return draft;
  }

  /** That another block has begun proves that the one before it was not cut short. */
  #offer(draft: Draft, next: Draft): void {
    const { block } = draft;
    const index = this.#offered.length;
    if (block.type !== 'tool_use' || draft.state !== 'closed' || draft.problem || index !== this.#calls - 1) return;
    // Some gateways close a call to put in an empty text block, and only then send its input.
    if (draft.hasNoInput && next.block.type === 'text') return;
    if (this.#listener.leadingCall(block, index)) this.#offered.push(draft);
  }

  #change(index: unknown, delta: Fields): void {
    const { type } = delta;
    if (type === 'text_delta') this.append(index, 'text', textIn(delta, 'text'));
    else if (type === 'input_json_delta') this.append(index, 'partial_json', textIn(delta, 'partial_json'));
    else if (type === 'thinking_delta') this.append(index, 'thinking', textIn(delta, 'thinking'));
    else if (type === 'signature_delta')
      this.#draftFor(index, 'thinking').block.signature = textIn(delta, 'signature').toWellFormed();
    else if (type === 'citations_delta') {
      if (!isObject(delta.citation)) return;
      const { block } = this.#draftFor(index, 'text');
      block.citations ??= [];
      (block.citations as unknown[]).push(wellFormed(delta.citation));
    } else if (type === 'compaction_delta') {
      const { block } = this.#draftFor(index, 'compaction');
      for (const key of ['content', 'encrypted_content']) if (key in delta) block[key] = wellFormed(delta[key]);
    } else {
      const message = `The API sent a delta of type "${nameOf(type)}", which would be lost. Upgrade turnchart.`;
      throw nameOf(type) ? new StreamError('unknown_delta', message) : broken('held a delta with no type.');
    }
  }

  /** The block that a delta belongs to. Text needs nothing from the start of its block, so it can do without one. */
  #draftFor(index: unknown, kind: PieceKind | 'compaction'): Draft {
    let draft = this.#byIndex.get(index);
    if (kind === 'partial_json') {
      if (!draft?.isCall) throw broken('held input for a call that it never began.');
    } else if (draft?.block.type !== kind) {
      if (draft?.isCall && draft.state === 'open' && draft.hasNoInput) throw broken(`held ${kind} for a call's input.`);
      draft = this.#drafts.at(-1);
      if (draft?.block.type !== kind) draft = this.#open({ type: kind });
    }
    if (draft.state === 'closed') {
      if (this.#offered.includes(draft)) throw broken('went on with a call that it had ended.');
      draft.state = 'reopened';
    }
    this.hasStopped = false;
    return draft;
  }
}

function close(draft: Draft): void {
  draft.state = 'closed';
  draft.write();
}
