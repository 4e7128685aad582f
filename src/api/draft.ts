import type { Block } from '../history/message.ts';
import { isObject } from '../json/is-object.ts';
import { messageOf } from '../thrown.ts';
import { broken, nameOf, textIn, wellFormed } from './checked.ts';

/** One block of a reply while it streams. Whatever the server sends, `block` has the types that the API gives it. */
export class Draft {
  readonly block: Block & Record<string, unknown>;
  /** The id as the server wrote it. */
  readonly sentId: unknown;
  readonly isCall: boolean;
  /** The text, the thinking or the input's JSON so far. */
  text = '';
  /** A `reopened` block went on after its end, so only the end of the reply closes it. A `cut` one is never whole. */
  state: 'open' | 'closed' | 'reopened' | 'cut' = 'open';
  /** Whether the block differs from the one that the server wrote. */
  isEdited: boolean;
  /** Why a call's input could not be used. */
  problem: string | undefined;
  /** An input that came whole with the start of its block. */
  readonly #input: unknown;

  constructor(start: unknown) {
    if (!isObject(start) || !nameOf(start.type)) throw broken('held a block with no type.');
    const type = start.type as string;
    this.isCall = type.endsWith('tool_use');
    this.sentId = start.id;
    this.#input = start.input;
    if (this.isCall) start.input = {};
    const block = wellFormed(start);
    this.block = block as Draft['block'];
    this.isEdited = block !== start;
    if (type === 'text' || type === 'thinking') this.text = textIn(block, type);
    if (type === 'thinking') textIn(block, 'signature');
    if (this.isCall && !nameOf(block.name)) {
      block.name = 'unnamed_tool';
      this.isEdited = true;
    }
    this.#dropUnless('cache_control', false);
    this.#dropUnless('caller', isObject(block.caller));
    this.#dropUnless('toolset_name', nameOf(block.toolset_name));
    this.#dropUnless('citations', Array.isArray(block.citations) && block.citations.every(isObject));
  }

  /** Whether a call's input is still to come, as far as anything shows. */
  get hasNoInput(): boolean {
    return !this.text && Object.keys(Object(this.#input)).length === 0;
  }

  /** Puts what has streamed into the block. It is done once, at the end, since a piece may end inside a character. */
  write(): void {
    const { block, text } = this;
    if (this.isCall) block.input = this.#parseInput();
    else if (block.type === 'text' || block.type === 'thinking') block[block.type as string] = this.#mended(text);
  }

  /** One bad input costs that call, not the reply. */
  #parseInput(): object {
    this.problem = undefined;
    try {
      const given = this.text.trim() ? this.text : (this.#input ?? {});
      const input: unknown = typeof given === 'string' ? JSON.parse(given || '{}') : given;
      if (!isObject(input)) throw new TypeError('it must be a JSON object');
      return this.#mended(input);
    } catch (error) {
      this.problem = messageOf(error);
      this.isEdited = true;
      return {};
    }
  }

  #mended<T>(value: T): T {
    const mended = wellFormed(value);
    if (mended !== value) this.isEdited = true;
    return mended;
  }

  #dropUnless(key: string, isValid: unknown): void {
    if (isValid || this.block[key] == null) return;
    delete this.block[key];
    this.isEdited = true;
  }
}
