import type { ConversationStanding, Store } from '../../src/index.ts';
import { charts, type LogRecord, LogSummary, Queue, recordsFrom } from '../../src/inspection/index.ts';
import { messageOf } from '../../src/thrown.ts';
import type { StoredConversation, StoreState } from '../protocol.ts';
import { redacted } from '../trace/redact.ts';
import { StoredTrack } from '../trace/stored-track.ts';
import { TrackWriter } from '../trace/track-writer.ts';
import { isRecorded, type Log, type Track } from './log.ts';

const PAGE = 500;
const LOADS_AT_ONCE = 16;
const MAX_PROMPT = 2000;

interface Known {
  standing: ConversationStanding;
  summary: LogSummary;
  followed?: { track: Track; stored: StoredTrack };
}

/** Lists the latest conversations of a store, and follows those that have been opened. It only ever reads. */
export class StoreBrowser {
  /** A conversation that changes is replaced, so comparing by identity is enough. */
  readonly conversations = new Map<string, StoredConversation>();
  state: StoreState = { hasMore: false };
  readonly #store: Store;
  readonly #log: Log;
  readonly #onChange: () => void;
  readonly #known = new Map<string, Known>();
  #limit = PAGE;
  /** Two readings at once would each add the same records. */
  readonly #readings = new Queue();

  constructor(store: Store, log: Log, onChange: () => void) {
    this.#store = store;
    this.#log = log;
    this.#onChange = onChange;
  }

  /** Reads what is new. A failure is shown in the page, and the next reading tries again. */
  refresh(): Promise<void> {
    return this.#readings.add(async () => {
      this.state = await this.#readAll().then(
        (hasMore) => ({ hasMore }),
        (error: unknown) => ({ ...this.state, problem: redacted(messageOf(error)) }),
      );
      this.#onChange();
    });
  }

  listMore(): Promise<void> {
    this.#limit += PAGE;
    return this.refresh();
  }

  /** Opens this conversation, or else the latest. That one may be damaged, which its row in the list will say. */
  async openFirst(id: string | undefined): Promise<void> {
    const [latest] = id === undefined ? await this.#store.list({ order: 'recent', limit: 1 }) : [];
    if (latest) await this.open(latest.id).catch(() => {});
    else if (id !== undefined) await this.open(id);
  }

  /** Gives the track that follows a conversation. */
  open(id: string): Promise<number> {
    return this.#readings.add(async () => {
      const known = this.#known.get(id)?.followed?.track;
      if (known && isRecorded(known)) return known.id;
      const [standing] = await this.#store.poll([id]);
      const records = await recordsFrom(this.#store, id, 0);
      if (!standing || records.length === 0) throw new Error(`The store has no conversation ${JSON.stringify(id)}.`);
      const log = this.#log;
      const track = log.open('ended');
      const stored = new StoredTrack(
        id,
        new TrackWriter((entry) => log.add(track, entry), log.keys),
        log.charts.of(charts.exchange),
      );
      this.#take(id, { standing, summary: this.#newSummary(), followed: { track, stored } }, records);
      return track.id;
    });
  }

  /** Says whether the store has more than is listed. */
  async #readAll(): Promise<boolean> {
    const listed = await this.#store.list({ order: 'recent', limit: this.#limit + 1 });
    const opened = [...this.#known].flatMap(([id, { followed }]) => (followed ? id : []));
    const ids = [...new Set([...opened, ...listed.slice(0, this.#limit).map(({ id }) => id)])];
    const standings = await this.#store.poll(ids);
    const present = new Set(ids.filter((_, index) => standings[index]?.length));
    for (const id of this.#known.keys()) if (!present.has(id) && this.#known.delete(id)) this.conversations.delete(id);
    for (let from = 0; from < ids.length; from += LOADS_AT_ONCE) {
      const some = ids.slice(from, from + LOADS_AT_ONCE);
      await Promise.all(some.map((id, index) => this.#read(id, standings[from + index] as ConversationStanding)));
    }
    return listed.length > this.#limit;
  }

  async #read(id: string, standing: ConversationStanding): Promise<void> {
    const known = this.#known.get(id);
    const isSameLog = known?.standing.origin === standing.origin && known.standing.length <= standing.length;
    const isSame = isSameLog && known.standing.length === standing.length;
    if (standing.length === 0 || (isSame && known.standing.isLeased === standing.isLeased)) return;
    const updated = isSameLog ? { ...known, standing } : { standing, summary: this.#newSummary() };
    try {
      this.#take(id, updated, await recordsFrom(this.#store, id, updated.summary.length));
    } catch (error) {
      // One damaged conversation must not hide the others.
      if (!['damaged_record', 'newer_record'].includes(Object(error).code)) throw error;
      this.#known.set(id, updated);
      const damaged = { exchangeId: '', prompt: messageOf(error), time: 0, status: 'damaged' };
      this.conversations.set(id, { id, exchanges: [damaged] });
    }
  }

  #newSummary(): LogSummary {
    return new LogSummary((prompt) => redacted(this.#log.keys.hide(prompt)).slice(0, MAX_PROMPT));
  }

  #take(id: string, updated: Known, records: LogRecord[]): void {
    const { summary, standing, followed } = updated;
    followed?.stored.add(records);
    summary.add(records);
    this.#known.set(id, updated);
    this.conversations.set(id, { id, exchanges: summary.exchanges(standing.isLeased), track: followed?.track.id });
    this.#onChange();
  }
}
