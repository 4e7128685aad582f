import type { Brief } from '../../../src/inspection/index.ts';
import { requestOf } from '../../trace/calls.ts';
import { ValueBuilder } from '../../trace/changes.ts';
import type { Block, Entry, RequestBody } from '../../trace/trace.ts';
import type { Span } from './span.ts';

type CallEntry = Extract<Entry, { type: 'request' | 'reply' }>;

export interface Request {
  /** With all of its history, which is what the model reads. */
  whole: Partial<RequestBody>;
  /** What went out, if a thread made that differ. */
  shortened: object | undefined;
  isRebuilt: boolean;
  brief: Brief | undefined;
}

/** What the LlmCalls of one track sent and received. */
export class Calls {
  readonly #requests: (CallEntry & { type: 'request' })[] = [];
  readonly #replies = new Map<string, Block[]>();

  add(entry: CallEntry): void {
    if (entry.type === 'request') this.#requests.push(entry);
    else this.#replies.set(entry.llmCallId, entry.blocks);
  }

  replyOf({ subject }: Span): Block[] | undefined {
    return this.#replies.get(subject);
  }

  /** It replays the Exchange's requests, so a caller keeps what it gets. */
  requestOf({ exchangeId, subject }: Span): Request | undefined {
    const entry = this.#requests.find((each) => each.exchangeId === exchangeId && each.llmCallId === subject);
    if (!entry) return undefined;
    const whole = requestOf(this.#requests, exchangeId, subject) ?? {};
    const shortened = entry.shortened && new ValueBuilder().apply([{ path: [], to: whole }, ...entry.shortened]);
    return {
      whole,
      shortened: shortened as object | undefined,
      isRebuilt: entry.isRebuilt === true,
      brief: entry.brief,
    };
  }
}
