import { setTimeout as sleep } from 'node:timers/promises';
import type { InspectionEvent } from 'xstate';
import { type Check, checkFields, flag, name } from '../../src/fields.ts';
import type { Store } from '../../src/index.ts';
import { FORMAT, type Trace } from '../trace/trace.ts';
import { Breakpoints } from './breakpoints.ts';
import { runCommand } from './commands.ts';
import { Drawings } from './drawings.ts';
import { Feed } from './feed.ts';
import { serve } from './http.ts';
import { Log } from './log.ts';
import { Probe } from './probe.ts';
import { Reruns } from './reruns.ts';
import { StoreBrowser } from './store-browser.ts';

/** How long breakpoints outlive the last page, so that a reload keeps them. */
const RELOAD_GRACE_MS = 3000;
const STORE_POLL_MS = 500;

/** What `startInspector` takes. */
export interface InspectorOptions {
  /** A free one by default. */
  port?: number;
  /** A trace to show, from `readTrace` or `traceOf`. */
  trace?: Trace;
  /** A store whose conversations the page lists and follows. The inspector only reads it. */
  store?: Store;
  /** The conversation of that store to show first. By default it is the latest. */
  conversationId?: string;
  /** Holds the first model call until someone opens the page and continues. */
  paused?: boolean;
}

/** A running inspector. Its functions need no `this`. */
export interface Inspector {
  /** The page's address. Its token lets the holder read every Exchange, approve its tools and run it again. */
  url: string;
  /** Pass it to `createAgent`, or to `createActor` for a host's root actor. */
  inspect: (event: InspectionEvent) => void;
  /** All that is recorded so far. `JSON.stringify` makes a trace file of it. */
  trace(): Trace;
  /** Stops serving and recording. Whatever waits at a breakpoint goes on, and whatever runs again is aborted. */
  close(): Promise<void>;
}

const FIELDS: Record<keyof InspectorOptions, Check> = {
  port: (port) =>
    Number.isInteger(port) && Number(port) >= 0 && Number(port) < 2 ** 16
      ? undefined
      : 'a whole number from 0 to 65535',
  trace: (trace) => (Object(trace).format === FORMAT ? undefined : 'what readTrace() or traceOf() gives'),
  store: (store) =>
    ['list', 'poll', 'load'].every((method) => typeof Object(store)[method] === 'function')
      ? undefined
      : 'a store, such as sqliteStore(path)',
  conversationId: name,
  paused: flag,
};

/**
 * Serves the inspector's page on loopback, until it is closed.
 *
 * @example
 * const { url, inspect, close } = await startInspector();
 * await createAgent({ client, model, inspect }).run('Hello');
 */
export async function startInspector(options: InspectorOptions = {}): Promise<Inspector> {
  checkFields('startInspector', options, FIELDS, options?.conversationId === undefined ? [] : ['store']);
  const { port = 0, trace, store, conversationId, paused } = options;
  const log = new Log();
  const feeds = new Set<Feed>();
  function wake(): void {
    for (const feed of feeds) feed.wake();
  }
  const drawings = new Drawings();
  // Its first chart is drawn while the rest of a saved trace is taken in.
  if (trace?.charts[0]) drawings.get(trace.charts[0]);
  if (trace) log.load(trace);
  const breakpoints = new Breakpoints(wake, paused);
  const probe = new Probe(log, breakpoints);
  const reruns = new Reruns(probe);
  const browser = store && new StoreBrowser(store, log, wake);

  let grace: NodeJS.Timeout | undefined;
  function clearIfUnwatched(): void {
    clearTimeout(grace);
    grace = setTimeout(() => feeds.size === 0 && breakpoints.clear(), RELOAD_GRACE_MS).unref();
  }

  let isPolling = false;
  async function pollWhileWatched(): Promise<void> {
    if (!browser || isPolling) return;
    for (isPolling = true; feeds.size > 0; await sleep(STORE_POLL_MS, undefined, { ref: false }))
      await browser.refresh();
    isPolling = false;
  }

  async function listen(): ReturnType<typeof serve> {
    await browser?.openFirst(conversationId);
    return serve(port, {
      command: (command) => runCommand(command, { probe, reruns, breakpoints, browser }).finally(clearIfUnwatched),
      feed(response) {
        const feed = new Feed({ log, isLive: !trace, breakpoints, drawings, browser }, response);
        feeds.add(feed);
        response.on('close', () => {
          feeds.delete(feed);
          clearIfUnwatched();
        });
        void pollWhileWatched();
      },
    });
  }

  const server = await listen().catch(async (error: unknown) => {
    await drawings.close();
    throw error;
  });
  return {
    url: server.url,
    inspect: probe.inspect,
    trace: () => log.toTrace(),
    async close() {
      await reruns.abort();
      probe.stop();
      await Promise.all([...feeds].map((feed) => feed.end()));
      await Promise.all([server.close(), drawings.close()]);
    },
  };
}
