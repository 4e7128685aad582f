import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { StoredConversation, Update } from '../protocol.ts';
import type { Breakpoints } from './breakpoints.ts';
import type { Drawings } from './drawings.ts';
import type { Log, Track } from './log.ts';
import type { StoreBrowser } from './store-browser.ts';

const LAST_FLUSH_MS = 2000;
const BATCH_MS = 25;
const BATCH_SIZE = 2 ** 20;

interface FeedSource {
  log: Log;
  isLive: boolean;
  breakpoints: Breakpoints;
  drawings: Drawings;
  browser: StoreBrowser | undefined;
}

/** One page's stream of server-sent events. It keeps a place in the log, and writes only while the page reads. */
export class Feed {
  readonly #source: FeedSource;
  readonly #response: ServerResponse;
  /** The tracks with news, and how many entries of each the page has. */
  readonly #behind: Set<Track>;
  readonly #sent = new WeakMap<Track, number>();
  #charts = 0;
  #undrawn = 0;
  #isReady = false;
  #isEnding = false;
  #debugState = '';
  #storeState = '';
  #conversations = new Map<string, StoredConversation>();
  #timer: NodeJS.Timeout | undefined;

  constructor(source: FeedSource, response: ServerResponse) {
    this.#source = source;
    this.#response = response;
    this.#behind = new Set(source.log.tracks);
    const unsubscribe = source.log.subscribe((track) => {
      if (track.status === 'dropped' && !this.#sent.has(track)) this.#behind.delete(track);
      else this.#behind.add(track);
      this.wake();
    });
    response.on('close', unsubscribe).on('drain', () => this.#flush());
    this.#send({ type: 'hello', isLive: source.isLive });
    this.#flush();
  }

  wake(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#flush();
    }, BATCH_MS);
  }

  /** Sends the rest, so that a page still shows the end of a script that closes its inspector at once. */
  async end(): Promise<void> {
    const closed = once(this.#response, 'close', { signal: AbortSignal.timeout(LAST_FLUSH_MS) });
    this.#isEnding = true;
    this.#flush();
    await closed.catch(() => this.#response.destroy());
  }

  #flush(): void {
    if (this.#response.destroyed || this.#response.writableNeedDrain) return;
    this.#sendCharts();
    this.#sendStore();
    const debug = JSON.stringify({ type: 'debug', ...this.#source.breakpoints.state } satisfies Update);
    if (debug !== this.#debugState) this.#write(debug);
    this.#debugState = debug;
    for (const track of this.#behind) {
      if (this.#response.writableNeedDrain) return;
      this.#behind.delete(track);
      if (track.status === 'dropped') this.#send({ type: 'dropped', track: track.id });
      else this.#sendBatch(track);
    }
    if (!this.#isReady) this.#send({ type: 'ready' });
    this.#isReady = true;
    if (this.#isEnding && this.#undrawn === 0) this.#response.end();
  }

  #sendCharts(): void {
    const { log, drawings } = this.#source;
    for (const graph of log.charts.all.slice(this.#charts)) {
      const index = this.#charts++;
      this.#send({ type: 'chart', index, graph });
      for (const [folding, drawn] of drawings.get(graph).entries()) {
        this.#undrawn++;
        drawn.then((drawing) => {
          this.#send({ type: 'drawing', index, folding, drawing });
          this.#undrawn--;
          this.wake();
        });
      }
    }
  }

  #sendStore(): void {
    if (!this.#source.browser) return;
    const { conversations, state } = this.#source.browser;
    const changed = [...conversations.values()].filter((each) => each !== this.#conversations.get(each.id));
    const removed = [...this.#conversations.keys()].filter((id) => !conversations.has(id));
    if (changed.length + removed.length === 0 && JSON.stringify(state) === this.#storeState) return;
    this.#conversations = new Map(conversations);
    this.#storeState = JSON.stringify(state);
    this.#send({ type: 'store', changed, removed, ...state });
  }

  #sendBatch(track: Track): void {
    const { lines, id } = track;
    const start = this.#sent.get(track) ?? 0;
    let end = start;
    for (let size = 0; end < lines.length && size < BATCH_SIZE; end++) size += (lines[end] as string).length;
    this.#sent.set(track, end);
    const hasMore = end < lines.length;
    if (hasMore) this.#behind.add(track);
    this.#write(
      `{"type":"entries","track":${id},"hasMore":${hasMore},"entries":[${lines.slice(start, end).join(',')}]}`,
    );
  }

  #send(update: Update): void {
    this.#write(JSON.stringify(update));
  }

  #write(json: string): void {
    if (!this.#response.destroyed && !this.#response.writableEnded) this.#response.write(`data: ${json}\n\n`);
  }
}
