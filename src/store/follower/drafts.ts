import type { ExchangeEvent } from '../../ledger/events.ts';
import { NO_USAGE } from '../../ledger/usage.ts';
import type { Connection } from '../connection/connection.ts';
import { type Draft, keyOf } from '../inbox/messages.ts';

const KINDS = ['thinking_delta', 'text_delta'] as const;
/** The pause between two drafts of one Exchange. */
const GAP_MS = 50;
/** After this many drafts, one that holds all the text so far replaces them. */
const MAX_DRAFTS = 50;

type Start = Draft['replies'][number]['start'];

/** A reply that is streaming, with its text so far by the type of event that carries it. */
type Streamed = { start: Start } & Record<(typeof KINDS)[number], string>;

const streamedFrom = (start: Start): Streamed => ({ start, thinking_delta: '', text_delta: '' });

/** The owner's side: keeps the text of the replies that are streaming, and posts it while someone follows. */
export class DraftWriter {
  readonly #connection: Connection;
  readonly #since: number;
  readonly #replies = new Map<string, Streamed>();
  /** The replies as the drafts in the inbox have them. */
  #posted = new Map<string, Streamed>();
  #keys: string[] = [];
  #count = 0;
  #isFollowed = false;
  #isPosting = false;

  constructor(connection: Connection, since: number) {
    this.#connection = connection;
    this.#since = since;
  }

  get isStreaming(): boolean {
    return this.#replies.size > 0;
  }

  isOwn(key: string): boolean {
    return key.startsWith(keyOf('draft', `${this.#since}.`));
  }

  setFollowed(isFollowed: boolean): void {
    this.#isFollowed = isFollowed;
    if (isFollowed || this.#keys.length > 0) void this.#post();
  }

  hear(event: ExchangeEvent): void {
    if (event.type === 'text_delta' || event.type === 'thinking_delta') {
      const reply = this.#replies.get(event.llmCallId);
      if (reply) reply[event.type] += event.text;
    } else if (event.type === 'llm_call_start') this.#replies.set(event.llmCallId, streamedFrom(event));
    else if (event.type === 'llm_call_end') this.#replies.delete(event.llmCallId);
    else return;
    if (this.#isFollowed && !this.#isPosting) void this.#post();
  }

  async #post(): Promise<void> {
    if (this.#isPosting) return;
    this.#isPosting = true;
    while (await this.#postNews()) await new Promise((resolve) => setTimeout(resolve, GAP_MS));
    this.#isPosting = false;
    if (!this.#isFollowed || !this.isStreaming) void this.#connection.discard(this.#startAfresh());
  }

  /** Says whether there was anything to post. A draft that is lost costs only time, since the log gets the whole reply. */
  async #postNews(): Promise<boolean> {
    const now = Array.from(this.#replies, ([id, reply]): [string, Streamed] => [id, { ...reply }]);
    const isNews = ([id, reply]: [string, Streamed]): boolean =>
      KINDS.some((kind) => reply[kind].length > (this.#posted.get(id)?.[kind].length ?? 0));
    if (!this.#isFollowed || !now.some(isNews)) return false;
    const replaced = this.#keys.length >= MAX_DRAFTS ? this.#startAfresh() : [];
    const replies = now.filter(isNews).map(([id, reply]) => {
      const rest = (kind: (typeof KINDS)[number]): [number, string] => {
        const offset = this.#posted.get(id)?.[kind].length ?? 0;
        return [offset, reply[kind].slice(offset)];
      };
      return { start: reply.start, thinking_delta: rest('thinking_delta'), text_delta: rest('text_delta') };
    });
    const key = keyOf('draft', `${this.#since}.${this.#count++}`);
    this.#keys.push(key);
    await this.#connection.post({ key, type: 'draft', since: this.#since, replies }).then(
      () => (this.#posted = new Map(now)),
      () => {},
    );
    void this.#connection.discard(replaced);
    return true;
  }

  /** Forgets what has been posted, and gives the keys of those drafts, to be discarded. */
  #startAfresh(): string[] {
    this.#posted.clear();
    return this.#keys.splice(0);
  }
}

/** The follower's side: merges drafts with the events of the log, so that each piece of text is emitted once. */
export class DraftReader {
  readonly #emit: (event: ExchangeEvent) => void;
  /** The replies that drafts have begun to emit. */
  readonly #emitted = new Map<string, Streamed>();
  /** The text from the log of a reply that is being emitted, until its end says that it is whole. */
  #stored: Streamed | undefined;
  readonly #ended = new Set<string>();
  #claimedAt = 0;

  constructor(emit: (event: ExchangeEvent) => void) {
    this.#emit = emit;
  }

  addDraft({ since, replies }: Draft): void {
    if (since <= this.#claimedAt) return;
    for (const { start, ...pieces } of replies) {
      if (this.#ended.has(start.llmCallId)) continue;
      const emitted = this.#emitted.get(start.llmCallId) ?? this.#begin(start);
      for (const kind of KINDS) {
        const [offset, text] = pieces[kind];
        if (offset <= emitted[kind].length) this.#extend(emitted, kind, text.slice(emitted[kind].length - offset));
      }
    }
  }

  addStored(event: ExchangeEvent): void {
    if (event.type === 'llm_call_start' && this.#emitted.has(event.llmCallId)) this.#stored = streamedFrom(event);
    else if (this.#stored && (event.type === 'text_delta' || event.type === 'thinking_delta'))
      this.#stored[event.type] += event.text;
    else {
      if (event.type === 'llm_call_end') this.#complete(event.llmCallId, event.discarded);
      this.#emit(event);
    }
  }

  /** Another process has claimed the log at this position, and asks again for what was streaming. */
  changeOwner(position: number): void {
    this.endReplies(true);
    this.#ended.clear();
    this.#claimedAt = position;
  }

  endReplies(discarded: boolean): void {
    for (const { start } of this.#emitted.values()) {
      const unfinished = { outcome: 'aborted', stopReason: null, requestId: null, timeToFirstTokenMs: null } as const;
      this.#emit({ ...start, type: 'llm_call_end', ...unfinished, usage: NO_USAGE, durationMs: 0, discarded });
    }
    this.#emitted.clear();
  }

  #complete(llmCallId: string, isDiscarded: boolean): void {
    const [stored, emitted] = [this.#stored, this.#emitted.get(llmCallId)];
    if (stored && emitted && !isDiscarded) {
      // A second `llm_call_start` takes back what was emitted, where the stored reply does not begin with it.
      const base = KINDS.every((kind) => stored[kind].startsWith(emitted[kind])) ? emitted : this.#begin(stored.start);
      for (const kind of KINDS) this.#extend(base, kind, stored[kind].slice(base[kind].length));
    }
    this.#stored = undefined;
    this.#emitted.delete(llmCallId);
    this.#ended.add(llmCallId);
  }

  #begin(start: Start): Streamed {
    const emitted = streamedFrom(start);
    this.#emitted.set(start.llmCallId, emitted);
    this.#emit(start);
    return emitted;
  }

  #extend(emitted: Streamed, type: (typeof KINDS)[number], text: string): void {
    if (!text) return;
    emitted[type] += text;
    const { model: _, purpose: __, ...place } = emitted.start;
    this.#emit({ ...place, type, text });
  }
}
