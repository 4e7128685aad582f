/** The kinds of thing that `checkAgent` does to an Exchange. */
export type Disturbance = (typeof DISTURBANCES)[number];

export const DISTURBANCES = ['abort', 'modelFailure', 'toolFailure', 'denial', 'steering', 'crash', 'order'] as const;

/** One thing that can happen next. */
export interface Move {
  /** A sentence for the path that a failure prints. */
  words: string;
  make(): unknown;
}

/** A move that the script does not make. Its name is unique among those of its point. */
export interface Detour extends Move {
  name: string;
  kind: Disturbance;
}

/** Where an Exchange can wait, in the order in which an undisturbed run serves them. */
export const STATIONS = ['result', 'reply', 'approval', 'call', 'request'] as const;

/** Something that waits for the checker to let it go on. */
export interface Wait {
  station: (typeof STATIONS)[number];
  /** The id of its tool call or LlmCall. */
  id: string;
  /** Ends a sentence such as "The process crashes …". */
  moment: string;
  ordinary: Move;
  failures: Detour[];
}

/** What can be done to an Exchange from outside. */
export interface Host {
  abort(): void;
  steer(): void;
  crash(): Promise<void>;
}

/** Everything but the ordinary move of the first wait. The others' failures come up when each is first. */
export function detoursAt(first: Wait, others: readonly Wait[], host: Host): Detour[] {
  const { moment } = first;
  const calls = [first, ...others].filter(({ station }) => station === 'call');
  const overlap: Detour = {
    name: 'overlap',
    kind: 'order',
    words: `At the same time: ${calls.map(({ ordinary }) => ordinary.words).join(' ')}`,
    make: () => calls.map(({ ordinary }) => ordinary.make()),
  };
  return [
    ...first.failures,
    { name: 'abort', kind: 'abort', words: `The Exchange is aborted ${moment}.`, make: host.abort },
    { name: 'steer', kind: 'steering', words: `The user steers ${moment}.`, make: host.steer },
    { name: 'crash', kind: 'crash', words: `The process crashes ${moment}. A new one resumes.`, make: host.crash },
    ...others.map(
      ({ ordinary }, index): Detour => ({
        name: `swap${index + 1}`,
        kind: 'order',
        words: `Out of order, ${moment}: ${ordinary.words}`,
        make: ordinary.make,
      }),
    ),
    ...(first.station === 'call' && calls.length > 1 ? [overlap] : []),
  ];
}
