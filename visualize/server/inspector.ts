import type { InspectionEvent } from 'xstate';
import { type Check, checkFields } from '../../src/fields.ts';
import { observe } from '../../src/runtime/watch.ts';
import type { Command } from '../protocol.ts';
import { FORMAT, type Trace } from '../trace/trace.ts';
import { Breakpoints } from './breakpoints.ts';
import { Drawings } from './drawings.ts';
import { Feed, type FeedSource } from './feed.ts';
import { serve } from './http.ts';
import { Log } from './log.ts';
import { Probe } from './probe.ts';

/** How long breakpoints outlive the last page, so that a reload keeps them. */
const RELOAD_GRACE_MS = 3000;

/** What `startInspector` takes. */
export interface InspectorOptions {
  /** A free one by default. */
  port?: number;
  /** A trace to show, from `readTrace` or `traceOf`. */
  trace?: Trace;
}

/** A running inspector. Its functions need no `this`. */
export interface Inspector {
  /** The page's address. Its token lets the holder read every Exchange and approve its tools. */
  url: string;
  /** Pass it to `createAgent`, or to `createActor` for a host's root actor. */
  inspect: (event: InspectionEvent) => void;
  /** All that is recorded so far. `JSON.stringify` makes a trace file of it. */
  trace(): Trace;
  /** Stops serving and recording. Whatever waits at a breakpoint goes on. */
  close(): Promise<void>;
}

const FIELDS: Record<keyof InspectorOptions, Check> = {
  port: (port) =>
    Number.isInteger(port) && Number(port) >= 0 && Number(port) < 2 ** 16
      ? undefined
      : 'a whole number from 0 to 65535',
  trace: (trace) => (Object(trace).format === FORMAT ? undefined : 'what readTrace() or traceOf() gives'),
};

/**
 * Serves the inspector's page on loopback, until it is closed.
 *
 * @example
 * const { url, inspect, close } = await startInspector();
 * await createAgent({ client, model, inspect }).run('Hello');
 */
export async function startInspector(options: InspectorOptions = {}): Promise<Inspector> {
  checkFields('startInspector', options, FIELDS);
  const log = new Log();
  const drawings = new Drawings();
  // Its first chart is drawn while the rest of a saved trace is taken in.
  if (options.trace?.charts[0]) drawings.get(options.trace.charts[0]);
  if (options.trace) log.load(options.trace);
  const feeds = new Set<Feed>();
  const breakpoints = new Breakpoints(() => {
    for (const feed of feeds) feed.wake();
  });
  const probe = new Probe(log, breakpoints);
  const source: FeedSource = {
    log,
    isLive: !options.trace,
    debugState: () => breakpoints.state,
    draw: (chart) => drawings.get(chart),
  };

  let grace: NodeJS.Timeout | undefined;
  function clearIfUnwatched(): void {
    clearTimeout(grace);
    grace = setTimeout(() => feeds.size === 0 && breakpoints.clear(), RELOAD_GRACE_MS).unref();
  }

  function obey(command: Command): void {
    switch (command.type) {
      case 'breakpoint':
        breakpoints.set(command.before, command.isSet);
        clearIfUnwatched();
        break;
      case 'step':
      case 'continue':
        breakpoints[command.type](command.track);
        clearIfUnwatched();
        break;
      case 'abort':
        probe.send(command.track, { type: 'abort' });
        break;
      default: {
        const { track, exchangeId, ...decision } = command;
        probe.send(track, { ...decision, by: 'inspector' }, exchangeId);
      }
    }
  }

  const server = await serve(options.port ?? 0, {
    command: obey,
    feed(response) {
      const feed = new Feed(source, response);
      feeds.add(feed);
      response.on('close', () => {
        feeds.delete(feed);
        clearIfUnwatched();
      });
    },
  }).catch(async (error: unknown) => {
    await drawings.close();
    throw error;
  });
  return {
    url: server.url,
    inspect: (event) => observe((each) => probe.inspect(each), event),
    trace: () => log.toTrace(),
    async close() {
      probe.stop();
      await Promise.all([...feeds].map((feed) => feed.end()));
      await Promise.all([server.close(), drawings.close()]);
    },
  };
}
