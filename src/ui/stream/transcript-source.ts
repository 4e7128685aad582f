import type { ErrorInfo, Exchange, View } from '../../index.ts';
import { createView } from '../../without-runtime.ts';
import { type ExchangeTranscript, exchangesIn } from '../messages/exchange-transcript.ts';

/** Where a stream reads an Exchange's transcript, and hears that it has changed. A `stopReason` says that it is complete. */
export interface TranscriptSource {
  /** By default it is the latest Exchange. */
  read(exchangeId?: string): ExchangeTranscript & { error?: ErrorInfo };
  subscribe: View['subscribe'];
}

export function liveSource({ actor }: Exchange): TranscriptSource {
  const view = createView(actor);
  return {
    subscribe: view.subscribe,
    read(wanted) {
      const { exchangeId: latest, transcript, result } = view.getSnapshot();
      const exchangeId = wanted ?? latest ?? '';
      const start = transcript.findIndex((entry) => entry.exchangeId === exchangeId);
      const [shown] = start < 0 ? [] : exchangesIn(transcript.slice(start));
      // One that is not the latest is over, and one that is in no transcript has been replaced.
      if (latest && exchangeId !== latest) return { exchangeId, entries: [], stopReason: 'aborted', ...shown };
      return { exchangeId, entries: shown?.entries ?? [], stopReason: result?.stopReason, error: result?.error };
    },
  };
}

export function storedSource(shown: ExchangeTranscript): TranscriptSource {
  return { read: () => shown, subscribe: () => () => {} };
}

/** A handle fails if another server has taken over its Exchange, or if a contrary decision came just before its own. */
export function isOvertaken(error: Pick<ErrorInfo, 'code'> | undefined): boolean {
  return error?.code === 'store_conflict' || error?.code === 'already_decided';
}

/** The Exchange goes on when its handle is overtaken, so this source then reads from a new handle. */
export function rejoiningSource(exchange: Exchange, rejoin: () => Exchange): TranscriptSource {
  let source = liveSource(exchange);
  let last: ExchangeTranscript = source.read();
  return {
    subscribe: (listener) => source.subscribe(listener),
    read() {
      const shown = source.read(last.exchangeId);
      if (isOvertaken(shown.error)) source = liveSource(rejoin());
      // A handle that has not opened yet has an empty transcript, so the last one is kept.
      else if (shown.entries.length > 0 || shown.stopReason) last = shown;
      return last === shown ? shown : { ...last, stopReason: undefined, error: undefined };
    },
  };
}
