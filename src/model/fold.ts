import type {
  BetaMessage,
  BetaRawMessageStreamEvent,
  BetaUsage,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { copyJson, findUnsendable, isObject, messageOf } from '../history/json.ts';
import { type Block, isServerCall, type ToolUse } from '../history/message.ts';
import { addUsage, NO_USAGE, totalInputTokens, type Usage } from '../ledger/usage.ts';
import { StreamError } from './failure.ts';

/** Room for the levels of a request or a stored record that lie around a block. */
const BLOCK_DEPTH = 16;

type DeltaEvent = Extract<BetaRawMessageStreamEvent, { type: 'content_block_delta' }>;

export interface FoldListener {
  text(text: string): void;
  thinking(text: string): void;
  toolInput(call: ToolUse, json: string): void;
  /** A block has begun, which proves that the ones before it were not cut short. */
  opened(block: Block): void;
}

interface Building {
  block: Block;
  /** A tool call's input so far. It is parsed once, when the block ends. */
  json: string;
  isFinished: boolean;
}

/** Folds the events of one response into a reply. One bad tool input costs that call, not the reply. */
export class ReplyFold {
  message: BetaMessage | undefined;
  isComplete = false;
  /** Whether the blocks differ from those that the server wrote. */
  isEdited = false;
  badInputs: Record<string, string> | undefined;
  readonly #blocks: Building[] = [];
  readonly #listener: FoldListener;

  constructor(listener: FoldListener) {
    this.#listener = listener;
  }

  accept(event: BetaRawMessageStreamEvent): void {
    switch (event.type) {
      case 'content_block_delta':
        this.#append(event);
        break;
      case 'content_block_start':
        this.#open(event.index, event.content_block as Block);
        break;
      case 'content_block_stop':
        if (!event.incomplete) this.#finish(this.#at(event.index));
        break;
      case 'message_start':
        if (this.message) throw new StreamError('broken_stream', 'The stream began a second message.');
        this.message = { ...event.message, usage: event.message.usage ?? {} };
        for (const [index, block] of event.message.content.entries()) this.#finish(this.#open(index, block as Block));
        break;
      case 'message_delta':
        Object.assign(this.#started(), withoutNulls(event.delta));
        Object.assign(this.#started().usage, withoutNulls(event.usage));
        break;
      case 'message_stop':
        if (
          this.#started().stop_reason === 'tool_use' &&
          this.#blocks.some((each) => !each.isFinished && each.block.type !== 'text')
        ) {
          throw new StreamError('broken_stream', 'The reply ended in the middle of a block.');
        }
        this.isComplete = true;
    }
  }

  /** The finished blocks, and any unfinished text. Thinking that was never signed cannot be sent back. */
  blocks(): Block[] {
    return this.#blocks.flatMap(({ block, isFinished }) => {
      if (!isFinished) return block.type === 'text' ? [copyJson(block)] : [];
      return block.type === 'thinking' && !block.signature ? [] : [block];
    });
  }

  /** Whether `blocks` are what a thread now holds. It holds nothing that a fallback model wrote. */
  isAsWritten(blocks: Block[]): boolean {
    const isFallback = this.message?.usage.iterations?.some(({ type }) => type === 'fallback_message');
    return !this.isEdited && !isFallback && blocks.length === this.#blocks.length;
  }

  /** How many blocks the server began. */
  get length(): number {
    return this.#blocks.length;
  }

  /** The finished tool call at a position, unless its input was unusable. */
  callAt(index: number): ToolUse | undefined {
    const building = this.#blocks[index];
    if (building?.block.type !== 'tool_use' || !building.isFinished) return undefined;
    return this.badInputs && Object.hasOwn(this.badInputs, building.block.id) ? undefined : building.block;
  }

  /** What the call cost, and the size of the context after it, which server tools do not inflate. */
  measure(): { usage: Usage; contextTokens: number } {
    const reported = this.message?.usage;
    if (!reported) return { usage: NO_USAGE, contextTokens: 0 };
    let usage = usageOf(reported);
    let last = usage;
    for (const iteration of reported.iterations ?? []) {
      if (iteration.type === 'compaction') usage = addUsage(usage, usageOf(iteration));
      else if (iteration.type !== 'advisor_message') last = usageOf(iteration);
    }
    return { usage, contextTokens: totalInputTokens(last) + last.outputTokens };
  }

  #started(): BetaMessage {
    if (!this.message) throw new StreamError('broken_stream', 'The stream did not begin with message_start.');
    return this.message;
  }

  #at(index: number): Building {
    const building = this.#blocks[index];
    if (!building)
      throw new StreamError('broken_stream', `The stream went on with block ${index}, which it never began.`);
    return building;
  }

  #open(index: number, block: Block): Building {
    const message = this.#started();
    if (index !== this.#blocks.length)
      throw new StreamError('broken_stream', `The stream began block ${index} out of order.`);
    const building = { block, json: '', isFinished: false };
    if (block.type === 'fallback') message.model = block.to.model;
    this.#listener.opened(block);
    this.#blocks.push(building);
    if (block.type === 'text' && block.text) this.#listener.text(block.text);
    if (block.type === 'thinking' && block.thinking) this.#listener.thinking(block.thinking);
    return building;
  }

  #append({ index, delta }: DeltaEvent): void {
    const building = this.#at(index);
    const { block } = building;
    switch (delta.type) {
      case 'text_delta':
        if (block.type !== 'text') break;
        block.text += delta.text;
        this.#listener.text(delta.text);
        break;
      case 'input_json_delta':
        building.json += delta.partial_json;
        if (block.type === 'tool_use' && delta.partial_json) this.#listener.toolInput(block, delta.partial_json);
        break;
      case 'thinking_delta':
        if (block.type !== 'thinking') break;
        block.thinking += delta.thinking;
        this.#listener.thinking(delta.thinking);
        break;
      case 'signature_delta':
        if (block.type === 'thinking') block.signature = delta.signature;
        break;
      case 'citations_delta':
        if (block.type !== 'text') break;
        block.citations ??= [];
        block.citations.push(delta.citation);
        break;
      case 'compaction_delta': {
        const { type: _, ...fields } = delta;
        if (block.type === 'compaction') Object.assign(block, fields);
        break;
      }
      default: {
        const type = JSON.stringify((delta satisfies never as { type: unknown }).type);
        throw new StreamError(
          'unknown_delta',
          `The API sent a delta of type ${type}, which would be lost. Upgrade turnchart.`,
        );
      }
    }
  }

  #finish(building: Building): void {
    const { block, json } = building;
    building.isFinished = true;
    building.json = '';
    if (block.type === 'tool_use' || isServerCall(block)) building.block = this.#withInput(block as ToolUse, json);
    else building.block = this.#sendable(block);
  }

  #withInput(call: ToolUse, json: string): Block {
    try {
      const input: unknown = json.trim() ? JSON.parse(json) : (call.input ?? {});
      if (!isObject(input)) throw new TypeError('it must be a JSON object');
      return this.#sendable({ ...call, input });
    } catch (error) {
      this.badInputs = { ...this.badInputs, [call.id]: messageOf(error) };
      this.isEdited = true;
      return this.#sendable({ ...call, input: {} });
    }
  }

  #sendable(block: Block): Block {
    if (!findUnsendable(block, BLOCK_DEPTH)) return block;
    this.isEdited = true;
    return copyJson(block, BLOCK_DEPTH);
  }
}

/** The counts in `message_delta` are cumulative, and null where they have not changed. */
function withoutNulls(fields: object): object {
  const present: Record<string, unknown> = {};
  for (const key in fields) {
    const value = fields[key as keyof object];
    if (value != null) present[key] = value;
  }
  return present;
}

function usageOf(
  usage: Pick<BetaUsage, 'input_tokens' | 'output_tokens' | `cache_${'read' | 'creation'}_input_tokens`>,
): Usage {
  return {
    inputTokens: usage.input_tokens ?? 0,
    outputTokens: usage.output_tokens ?? 0,
    cacheReadTokens: usage.cache_read_input_tokens ?? 0,
    cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
  };
}
