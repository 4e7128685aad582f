import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, isBlankText, isThinking, type Message } from '../../history/message.ts';
import type { FakeRequest, ScriptedError } from './script.ts';
import type { ModelInput } from './signatures.ts';

interface Thread extends ModelInput {
  state: 'idle' | 'thread_continue_in_flight' | 'thread_already_continued';
}

/** The conversations that the server holds, each under the id of the reply that ends it. */
export class Threads {
  readonly #held = new Map<string, Thread>();

  /** What the model would read for this request, or why its thread cannot be continued. */
  resolve(request: FakeRequest): ModelInput | ScriptedError {
    const id = previousId(request);
    if (id === undefined) return { system: request.system, tools: request.tools, history: request.messages };
    const thread = this.#held.get(id);
    if (!thread) return { status: 404, errorCode: 'thread_not_found', message: `No thread ends in ${id}` };
    if (thread.state !== 'idle') {
      return { status: 400, errorCode: thread.state, message: `Another request has continued from ${id}` };
    }
    return { system: thread.system, tools: thread.tools, history: [...thread.history, ...request.messages] };
  }

  /** Claims the request's thread, and returns a function that frees it unless the reply was completed. */
  claim(request: FakeRequest): () => void {
    let thread = this.#continuedBy(request);
    if (thread) thread.state = 'thread_continue_in_flight';
    return () => {
      if (thread?.state === 'thread_continue_in_flight') thread.state = 'idle';
      thread = undefined;
    };
  }

  complete(request: FakeRequest, input: ModelInput, reply: BetaMessage): void {
    if (!request.thread) return;
    const previous = this.#continuedBy(request);
    if (previous) Object.assign(previous, { state: 'thread_already_continued', history: [] });
    const history = [...(request.compaction ? [] : input.history), ...asHistory(reply)];
    this.#held.set(reply.id, { ...input, history, state: 'idle' });
  }

  expire(request: FakeRequest): void {
    this.#held.delete(previousId(request) ?? '');
  }

  #continuedBy(request: FakeRequest): Thread | undefined {
    return this.#held.get(previousId(request) ?? '');
  }
}

function previousId({ thread }: FakeRequest): string | undefined {
  return thread?.type === 'continue' ? String(thread.previous_message_id) : undefined;
}

/** A reply without the parts that a client could not send back: the server does not refuse its own words. */
function asHistory(reply: BetaMessage): Message[] {
  const blocks = (reply.content as Block[]).filter((block) => block.type !== 'text' || block.text);
  const fallback = blocks.findLastIndex((block) => block.type === 'fallback');
  const kept = blocks.filter((block, place) => place > fallback || !(isThinking(block) || block.type === 'tool_use'));
  const content = kept.slice(0, kept.findLastIndex((block) => !isThinking(block)) + 1);
  return content.every(isBlankText) ? [] : [{ role: 'assistant', content }];
}
