import { createView, type ErrorInfo, type Exchange, type View } from '../index.ts';
import { exchangesIn, type Told } from './told.ts';

/** An Exchange as it stands, and the way to hear of a change. It is over once it has a `stopReason`. */
export interface Feed {
  /** By default it is the latest Exchange. */
  read(exchangeId?: string): Told & { error?: ErrorInfo };
  subscribe: View['subscribe'];
}

export function liveFeed({ actor }: Exchange): Feed {
  const view = createView(actor);
  return {
    subscribe: view.subscribe,
    read(wanted) {
      const { exchangeId: latest, transcript, result } = view.getSnapshot();
      const exchangeId = wanted ?? latest ?? '';
      const start = transcript.findIndex((entry) => entry.exchangeId === exchangeId);
      const [told] = start < 0 ? [] : exchangesIn(transcript.slice(start));
      // One that is not the latest is over, and one that is in no transcript has been replaced.
      if (latest && exchangeId !== latest) return { exchangeId, entries: [], stopReason: 'aborted', ...told };
      return { exchangeId, entries: told?.entries ?? [], stopReason: result?.stopReason, error: result?.error };
    },
  };
}

export function storedFeed(told: Told): Feed {
  return { read: () => told, subscribe: () => () => {} };
}

/**
 * A server may find that another has its Exchange, as after a stall, or that a contrary decision came just before its own.
 * The Exchange has not failed, so its page then hears how it goes on.
 */
export function lastingFeed(exchange: Exchange, rejoin: () => Exchange): Feed {
  let feed = liveFeed(exchange);
  let last: Told = feed.read();
  return {
    subscribe: (listener) => feed.subscribe(listener),
    read() {
      const told = feed.read(last.exchangeId);
      const code = told.error?.code;
      if (code === 'store_conflict' || code === 'already_decided') feed = liveFeed(rejoin());
      // A handle that has not opened yet has nothing to tell.
      else if (told.entries.length > 0 || told.stopReason) last = told;
      return last === told ? told : { ...last, stopReason: undefined, error: undefined };
    },
  };
}
