import { useState } from 'react';
import type { Connection } from './connection.ts';
import type { Timeline } from './timeline.ts';

/** An Exchange by its track. Without `exchangeId`, it is the track's latest. */
export interface Place {
  track: number;
  exchangeId?: string;
}

interface Choice extends Partial<Place> {
  /** The reader has picked or used it, so the page does not move on to a newer one. */
  isKept: boolean;
  /** How many times the reader has picked a place. */
  picks: number;
}

interface Choosing {
  choice: Choice;
  timeline: Timeline | undefined;
  pick(place: Place): void;
  keep(): void;
}

/**
 * What is in view. Until the reader touches something, the page moves on to the newest track, but only from one that
 * has ended: a button must never come to mean another Exchange while someone reads it.
 */
export function useChoice({ timelines, isReady }: Connection): Choosing {
  const [choice, setChoice] = useState<Choice>({ isKept: false, picks: 0 });
  const shown = (track = -1): Timeline | undefined =>
    timelines.get(track)?.isLoaded ? timelines.get(track) : undefined;
  const timeline = shown(choice.track);
  if (isReady && !choice.isKept && !timeline?.isActive) {
    const newest = Math.max(-1, ...[...timelines.keys()].filter(shown));
    if (newest > (choice.track ?? -1)) setChoice({ ...choice, track: newest });
  }
  return {
    choice,
    timeline,
    pick: (place) => setChoice(({ picks }) => ({ ...place, isKept: true, picks: picks + 1 })),
    keep: () => choice.isKept || setChoice({ ...choice, isKept: true }),
  };
}
