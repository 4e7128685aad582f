import type { GeneratorValue } from 'fast-check';
import { kindOf, type Move } from '../report/move.ts';

/** The kinds of thing that `checkAgent` does to an Exchange. */
export type Disturbance = (typeof DISTURBANCES)[number];

export const DISTURBANCES = ['abort', 'modelFailure', 'toolFailure', 'denial', 'steering', 'crash', 'order'] as const;

/** By the kind of move. Any other is a choice that the model, the host or the provider of a result is free to make. */
const DISTURBANCE_OF: Record<string, Disturbance> = {
  abort: 'abort',
  steer: 'steering',
  'api.overloaded': 'modelFailure',
  'api.rejected': 'modelFailure',
  'api.disconnect': 'modelFailure',
  'tool.fail': 'toolFailure',
  'tool.timeout': 'toolFailure',
  'approver.deny': 'denial',
  'process.crash': 'crash',
  'process.resume': 'crash',
  'process.reorder': 'order',
};

/** A move that can be made now. */
export interface LiveMove extends Move {
  make(): unknown;
}

/** One way to fill in a move that takes a value. */
export interface Item {
  value: unknown;
  /** How many tool calls it uses up. */
  calls?: number;
  /** It is one of a schema's many values, and no part of what `exhaustive` is about. */
  isProbe?: boolean;
  /** It is a probe at a number that the user's code names, so what follows it is worth a closer look. */
  isEdge?: boolean;
  /** It can do nothing that other moves do not, so it need only be tried once in each state of the workflow. */
  isLocal?: boolean;
}

/** The values that a move can take: the calls of a reply, or the result of a call. */
export interface Menu {
  items(): Item[];
  /** A value at random, which uses up no more than `calls`. */
  draw(pick: GeneratorValue, calls: number): unknown;
  plainer(value: unknown): Iterable<unknown>;
  /** The replies that add one call to this one. */
  wider?(value: unknown, offeredNext: readonly string[]): Item[];
}

/** A move that an undisturbed run does not make. Its name is unique among those of its point. */
export type Detour = { name: string } & (
  | LiveMove
  | (Pick<Move, 'type'> & { menu: Menu; moveFor(value: unknown): LiveMove })
);

/** Where an Exchange can wait, in the order in which an undisturbed run serves them. */
export const WAIT_KINDS = ['result', 'reply', 'choice', 'approval', 'call', 'provider', 'briefing', 'request'] as const;

/** Something that waits for the checker to let it go on. */
export interface Wait {
  kind: (typeof WAIT_KINDS)[number];
  /** The id of its tool call or LlmCall. */
  id: string;
  /** Ends a sentence such as "The process crashes …". Without it, the wait is not disturbed, since the next one would show the same. */
  moment?: string;
  ordinary: LiveMove;
  detours: Detour[];
}

/** What can be done to an Exchange from outside. */
export interface Host {
  abort(): void;
  steer(): void;
  crash(): Promise<void>;
}

export const ABORT = { type: 'host', event: { type: 'abort' } } as const;
const STEER = { type: 'host', event: { type: 'steer' } } as const;

export function disturbanceOf(detour: Detour): Disturbance | undefined {
  return 'menu' in detour ? undefined : DISTURBANCE_OF[kindOf(detour)];
}

/** Everything but the ordinary move of the first wait. The others' detours come up when each is first. */
export function detoursAt(first: Wait, others: readonly Wait[], host: Host): Detour[] {
  const { moment } = first;
  if (!moment) return first.detours;
  const type = 'process.reorder';
  const calls = [first, ...others].filter(({ kind }) => kind === 'call');
  const overlap: Detour = {
    name: 'overlap',
    type,
    words: `At the same time: ${calls.map(({ ordinary }) => ordinary.words).join(' ')}`,
    make: () => calls.map(({ ordinary }) => ordinary.make()),
  };
  const crashes = `The process crashes ${moment}. A new one resumes.`;
  return [
    ...first.detours,
    { name: 'abort', ...ABORT, words: `The Exchange is aborted ${moment}.`, make: host.abort },
    { name: 'steer', ...STEER, words: `The user steers ${moment}.`, make: host.steer },
    { name: 'crash', type: 'process.crash', words: crashes, make: host.crash },
    ...others.map(
      ({ ordinary }, index): Detour => ({
        name: `swap${index + 1}`,
        type,
        words: `Out of order, ${moment}: ${ordinary.words}`,
        make: ordinary.make,
      }),
    ),
    ...(first.kind === 'call' && calls.length > 1 ? [overlap] : []),
  ];
}
