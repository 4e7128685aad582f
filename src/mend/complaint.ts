import type { Place } from '../history/edit.ts';

/** What an error of the API says is wrong with a history. Places count from the history's start. */
export type Complaint =
  | { about: 'thinking' | 'container' | 'system_role' }
  /** `room` is how large the history may be, by `contextSize` or `wireSize`, if the error tells. */
  | { about: 'too_long' | 'too_large'; room?: number }
  /** `places` are at fault. With `isGuess`, only some of them are, and with `isExcess` there are too many. */
  | { about: 'media' | 'content'; places: Place[]; isGuess?: boolean; isExcess?: boolean; field?: string };
