import { and, assign, createMachine, fromPromise, not, or, stateIn } from 'xstate';

/** A host's machine, with each kind of state, transition and guard that the loop's own charts lack. */
export const player = createMachine({
  id: 'player',
  initial: 'off',
  on: { reset: '.off' },
  states: {
    off: {
      on: {
        power: { guard: and(['hasPower', not(or(['isHot', 'isLocked']))]), target: 'on' },
        resume: { guard: () => true, target: 'on.track.last' },
        party: { target: ['on.track.playing', 'on.volume.loud'] },
      },
    },
    on: {
      type: 'parallel',
      on: { power: 'off' },
      after: { 60000: 'asleep' },
      states: {
        track: {
          initial: 'loading',
          states: {
            loading: { invoke: { src: fromPromise(async () => 1), onDone: 'playing', onError: '#player.broken' } },
            playing: { on: { pause: 'paused', seek: { target: 'playing', reenter: true, actions: assign({}) } } },
            paused: {
              on: { play: { guard: stateIn({ on: { volume: 'quiet' } }), target: 'playing' }, eject: '#player.on' },
            },
            last: { type: 'history', history: 'deep', target: 'paused' },
          },
        },
        volume: { initial: 'quiet', states: { quiet: { on: { up: 'loud' } }, loud: { after: { fade: 'quiet' } } } },
      },
    },
    asleep: { on: { '*': { guard: { type: 'isLouderThan', params: 3 }, target: 'on' } } },
    broken: { type: 'final' },
  },
});

export const HOSTILE =
  '</text><script>alert(1)</script> "q" & \'a\' ]]> %%{init}%% direction LR; [[fork]] --> {x}\n\u0000';

/** Every name is text that would mean something in SVG or in Mermaid. */
export const hostile = createMachine({
  id: HOSTILE,
  initial: `a${HOSTILE}`,
  on: { [HOSTILE]: { actions: HOSTILE } },
  states: {
    [`a${HOSTILE}`]: {
      description: HOSTILE,
      meta: { spawns: [HOSTILE] },
      on: { [HOSTILE]: { guard: HOSTILE, target: 'state' } },
    },
    state: { on: { 再生: 'note' } },
    note: {},
  },
});
