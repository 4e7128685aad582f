import type { ChartGraph } from '../../chart/graph.ts';
import type { Command, DebugState, Drawing, Reply, StoredConversation, StoreState, Update } from '../../protocol.ts';
import { Timeline } from './timeline.ts';

/** `saved` shows a trace, and `closed` is what remains when the server has gone. */
export type Status = 'connecting' | 'live' | 'saved' | 'closed';

/** All that the page knows: from the server's updates, or from those inside an exported file. */
export class Connection {
  readonly charts: ChartGraph[] = [];
  /** By chart, and then by folding. */
  readonly drawings: Drawing[][] = [];
  readonly timelines = new Map<number, Timeline>();
  readonly stored = new Map<string, StoredConversation>();
  /** The tracks that follow a store. Nothing in them runs here. */
  readonly storedTracks = new Set<number | undefined>();
  /** Absent unless the inspector has a store. */
  store: StoreState | undefined;
  status: Status = 'connecting';
  /** All that had happened when the page connected has come. */
  isReady = false;
  debug: DebugState = { breakpoints: { llm_call: false, tool: false }, holds: [] };
  /** Why the last command failed. */
  problem: string | undefined;
  readonly #listeners = new Set<() => void>();
  #version = 0;
  #isDue = false;

  constructor(updates: Update[] | null) {
    if (updates) for (const update of updates) this.#accept(update);
    else this.#listen();
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  readonly getVersion = (): number => this.#version;

  /** Gives nothing if the command failed. `problem` then says why. */
  readonly send = async (command: Command): Promise<Reply | undefined> => {
    const response = await fetch(`/commands${location.search}`, {
      method: 'POST',
      body: JSON.stringify(command),
    }).catch(() => undefined);
    this.problem = response?.ok ? undefined : ((await response?.text()) ?? 'The inspector did not answer.');
    this.#changed();
    return response?.ok ? response.json() : undefined;
  };

  /** Whether the page can act on what runs in a track. */
  controls({ id, isCut }: Timeline): boolean {
    return this.status === 'live' && !isCut && !this.storedTracks.has(id);
  }

  #listen(): void {
    const source = new EventSource(`/updates${location.search}`);
    source.onmessage = ({ data }) => this.#accept(JSON.parse(data));
    source.onerror = () => {
      if (this.status !== 'saved') this.status = 'closed';
      this.#changed();
    };
  }

  #accept(update: Update): void {
    switch (update.type) {
      case 'hello':
        this.status = update.isLive ? 'live' : 'saved';
        this.isReady = false;
        this.timelines.clear();
        this.stored.clear();
        break;
      case 'ready':
        this.isReady = true;
        break;
      case 'chart':
        this.charts[update.index] = update.graph;
        this.drawings[update.index] = [];
        break;
      case 'drawing':
        (this.drawings[update.index] as Drawing[])[update.folding] = update.drawing;
        break;
      case 'entries': {
        const timeline = this.timelines.get(update.track) ?? new Timeline(update.track, this.charts);
        this.timelines.set(update.track, timeline);
        for (const entry of update.entries) timeline.add(entry);
        if (update.hasMore) return;
        timeline.isLoaded = timeline.steps.length > 0;
        break;
      }
      case 'dropped':
        this.timelines.delete(update.track);
        break;
      case 'store':
        this.store = update;
        for (const id of update.removed) this.stored.delete(id);
        for (const conversation of update.changed) {
          this.stored.set(conversation.id, conversation);
          this.storedTracks.add(conversation.track);
        }
        break;
      case 'debug':
        this.debug = update;
        break;
    }
    this.#changed();
  }

  /** At most once a frame. */
  #changed(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#version++;
      for (const listener of this.#listeners) listener();
    });
  }
}
