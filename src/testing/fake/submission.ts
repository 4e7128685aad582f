import { type Block, blocksOf, type Message } from '../../history/message.ts';
import { type Model, modelNamed } from './models.ts';
import type { PastReplies } from './past-replies.ts';
import type { FakeRequest, ScriptedError, ScriptedReply } from './script.ts';

/** Everything that the model reads. */
export interface ModelInput {
  system: FakeRequest['system'];
  tools: FakeRequest['tools'];
  history: Message[];
}

/** What a broken rule gets: the message of a 400, an error in full, or a reply in the script's place. */
export type Verdict = string | ScriptedError | ScriptedReply | undefined;

export type Rule = (submission: Submission, past: PastReplies) => Verdict;

/** A block of a message, or of the content of a tool result. */
export type AnyBlock = Block | { type: 'tool_reference'; tool_name: string; cache_control?: unknown };

export type BlockOf<Type> = Extract<AnyBlock, { type: Type }>;

/** A block and where it stands. Messages of one role in a row are one turn. */
export interface Located<Kind = AnyBlock> {
  block: Kind;
  role: Message['role'];
  turn: number;
  message: number;
  place: number;
  /** The tool result that holds the block. */
  parent?: Located;
}

/** One request as the rules read it: with what its thread holds, and with its blocks listed once for all of them. */
export class Submission {
  readonly request: FakeRequest;
  readonly input: ModelInput;
  readonly model: Model;
  /** The size of the request's body. */
  readonly bytes: number;
  /** The blocks of the messages in order. Each tool result is followed by its own. */
  readonly blocks: Located[] = [];
  readonly #byType = new Map<string, Located[]>();

  constructor(request: FakeRequest, input: ModelInput, bytes: number, contextWindow?: number) {
    const model = modelNamed(request.model);
    this.request = request;
    this.input = input;
    this.bytes = bytes;
    this.model = { ...model, contextWindow: contextWindow ?? model.contextWindow };
    let turn = -1;
    for (const [message, { role, content }] of input.history.entries()) {
      if (role !== input.history[message - 1]?.role) turn++;
      for (const [place, block] of blocksOf(content).entries()) this.#add({ block, role, turn, message, place });
    }
  }

  ofType<Type extends AnyBlock['type']>(type: Type): Located<BlockOf<Type>>[] {
    return (this.#byType.get(type) ?? []) as Located<BlockOf<Type>>[];
  }

  /** How an error names a message. Places count from the request's first, so one that a thread holds has none. */
  messagePath(message: number): string {
    const sent = message - (this.input.history.length - this.request.messages.length);
    return sent < 0 ? 'thread' : `messages.${sent}`;
  }

  /** How an error's message names a block. `details.paths` leaves out the `tool_result` step. */
  path({ message, place, parent }: Located, step = '.tool_result'): string {
    return `${parent ? this.path(parent) + step : this.messagePath(message)}.content.${place}`;
  }

  /** The first problem that `problemOf` finds with a block, after the block's path. */
  find<Each extends Located>(
    blocks: Each[],
    problemOf: (each: Each) => string | false | undefined,
  ): string | undefined {
    for (const each of blocks) {
      const problem = problemOf(each);
      if (problem) return this.path(each) + problem;
    }
    return undefined;
  }

  #add(located: Located): void {
    const { block } = located;
    this.blocks.push(located);
    const others = this.#byType.get(block.type);
    if (others) others.push(located);
    else this.#byType.set(block.type, [located]);
    if (block.type !== 'tool_result' || !Array.isArray(block.content)) return;
    for (const [place, part] of block.content.entries()) {
      this.#add({ ...located, block: part as AnyBlock, place, parent: located });
    }
  }
}

/** A 400 with an `error_code`. */
export function invalid(errorCode: string, message: string, details?: object): ScriptedError {
  return { status: 400, errorCode, message, details };
}

export function betasOf(request: FakeRequest): string[] {
  return request.headers['anthropic-beta']?.split(',').map((name) => name.trim()) ?? [];
}
