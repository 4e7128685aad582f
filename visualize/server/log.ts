import { Keys } from '../trace/keys.ts';
import { type Entry, type Trace, traceWith } from '../trace/trace.ts';
import { Charts } from './charts.ts';

/** The most JSON that an inspector holds, in characters. */
const MAX_SIZE = 128 * 2 ** 20;

export interface Track {
  readonly id: number;
  /** Each entry as JSON, which is how every page gets it. */
  lines: string[];
  size: number;
  /** A `cut` or `dropped` track takes no more entries. Any but a `running` one may be dropped. */
  status: 'running' | 'ended' | 'cut' | 'dropped';
}

/** Everything that an inspector has recorded. Pages read it at their own pace, so none has a buffer of its own. */
export class Log {
  readonly charts = new Charts();
  /** Shared by all tracks, since a store's track may hold the key of an agent that runs here. */
  readonly keys = new Keys();
  readonly tracks = new Set<Track>();
  readonly #listeners = new Set<(track: Track) => void>();
  #size = 0;
  #count = 0;

  open(status: Track['status'] = 'running'): Track {
    const track: Track = { id: this.#count++, lines: [], size: 0, status };
    this.tracks.add(track);
    return track;
  }

  /** Takes in a saved trace, whatever its size. */
  load({ charts, tracks }: Trace): void {
    for (const chart of charts) this.charts.all.push(chart);
    for (const entries of tracks) {
      const track = this.open('ended');
      for (const entry of entries) this.#push(track, JSON.stringify(entry));
    }
  }

  add(track: Track, entry: Entry): void {
    if (!isRecorded(track)) return;
    const line = JSON.stringify(entry);
    if (this.#size + line.length > MAX_SIZE) this.#makeRoom(track, line.length);
    const fits = this.#size + line.length <= MAX_SIZE;
    if (!fits) track.status = 'cut';
    this.#push(track, fits ? line : JSON.stringify({ type: 'cut', time: entry.time } satisfies Entry));
  }

  /** Hears of each track that grows or is dropped. Returns the way to stop. */
  subscribe(listener: (track: Track) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  toTrace(): Trace {
    const tracks = [...this.tracks].map(({ lines }) => lines.map((line): Entry => JSON.parse(line)));
    return traceWith([...this.charts.all], tracks);
  }

  #push(track: Track, line: string): void {
    track.lines.push(line);
    track.size += line.length;
    this.#size += line.length;
    for (const listener of this.#listeners) listener(track);
  }

  #makeRoom(keep: Track, needed: number): void {
    for (const track of this.tracks) {
      if (this.#size + needed <= MAX_SIZE) return;
      if (track === keep || track.status === 'running') continue;
      this.tracks.delete(track);
      this.#size -= track.size;
      Object.assign(track, { status: 'dropped', lines: [], size: 0 });
      for (const listener of this.#listeners) listener(track);
    }
  }
}

export function isRecorded({ status }: Track): boolean {
  return status === 'running' || status === 'ended';
}
