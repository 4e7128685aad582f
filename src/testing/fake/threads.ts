import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, isBlankText, isThinking, type Message } from '../../history/message.ts';
import { canonical } from '../../json/text.ts';
import type { FakeRequest, ScriptedError } from './script.ts';
import { betasOf, invalid, type ModelInput } from './submission.ts';

const LIFETIME_MS = 300_000;

interface Thread extends ModelInput {
  state: 'idle' | 'thread_continue_in_flight' | 'thread_already_continued';
  fixed: Record<string, unknown>;
  isPaused: boolean;
  storedAt: number;
}

/** The conversations that the server holds, each under the id of the reply that ends it. Docs: message-threads. */
export class Threads {
  readonly #held = new Map<string, Thread>();

  /** What the model would read for this request, or why its thread cannot be continued. */
  resolve(request: FakeRequest): ModelInput | ScriptedError {
    const unsupported = request.thread && findUnsupported(request);
    if (unsupported) return unsupported;
    const id = previousId(request);
    if (id === undefined) return { system: request.system, tools: request.tools, history: request.messages };
    if (request.system !== undefined || request.tools !== undefined) {
      return {
        status: 400,
        message: 'thread: a continue takes system and tools from the thread, and cannot repeat them',
      };
    }
    const thread = this.#held.get(id);
    if (!thread || Date.now() - thread.storedAt > LIFETIME_MS) {
      return { status: 404, errorCode: 'thread_not_found', message: `No thread ends in ${id}` };
    }
    if (thread.state !== 'idle') {
      return { status: 400, errorCode: thread.state, message: `Another request has continued from ${id}` };
    }
    const changed = Object.entries(fixedFields(request))
      .filter(([field, value]) => canonical(value ?? null) !== canonical(thread.fixed[field] ?? null))
      .map(([field]) => field);
    if (changed.length > 0) {
      return invalid(
        'thread_fingerprint_mismatch',
        `${changed.join(', ')}: differs from the value stored with the thread`,
      );
    }
    if (thread.isPaused && request.messages.length > 0) {
      return { status: 400, message: 'messages: must be empty to continue a paused turn' };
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
    const { content, stop_reason, usage } = reply;
    const isFromFallback =
      content.some(({ type }) => type === 'fallback') ||
      usage?.iterations?.some(({ type }) => type === 'fallback_message');
    if (isFromFallback || (stop_reason === 'max_tokens' && content.at(-1)?.type === 'tool_use')) return;
    this.#held.set(reply.id, {
      ...input,
      history: [...input.history, ...asHistory(reply)],
      state: 'idle',
      fixed: fixedFields(request),
      isPaused: stop_reason === 'pause_turn',
      storedAt: Date.now(),
    });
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

/** What every request of a thread must repeat. */
function fixedFields(request: FakeRequest): Record<string, unknown> {
  const { model, tool_choice, thinking, context_management, output_config, cache_control, container } = request;
  return {
    ...{ model, tool_choice, thinking, context_management, output_config, cache_control },
    mcp_servers: request.mcp_servers?.map((server) => ({ ...server, authorization_token: undefined })),
    'container.skills': typeof container === 'object' ? container?.skills : undefined,
    fallbacks: request.fallbacks != null,
    'anthropic-beta': [...new Set(betasOf(request))].sort(),
  };
}

function findUnsupported({ compaction, context_management, messages }: FakeRequest): ScriptedError | undefined {
  const isSummarised = messages.some(({ content }) => blocksOf(content).some(({ type }) => type === 'compaction'));
  const isEdited = context_management?.edits?.some(
    (edit) => edit.type !== 'clear_thinking_20251015' || edit.keep !== 'all',
  );
  if (!compaction && !isSummarised && !isEdited) return undefined;
  const message = 'thread: cannot be combined with compaction or context editing';
  return invalid('thread_unsupported_request', message, { unsupported: ['context_management'] });
}

/** A reply without the parts that a client could not send back: the server does not refuse its own words. */
function asHistory(reply: BetaMessage): Message[] {
  const blocks = (reply.content as Block[]).filter((block) => block.type !== 'text' || block.text);
  const content = blocks.slice(0, blocks.findLastIndex((block) => !isThinking(block)) + 1);
  return content.every(isBlankText) ? [] : [{ role: 'assistant', content }];
}
