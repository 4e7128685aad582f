import { setup } from 'xstate';

export const END = { type: 'final' };

/** A state that invokes the agent of this name. */
export const ask = (id, onDone, rest = {}) => ({
  invoke: { id, src: id, input: { prompt: `Be the ${id}.` }, onDone },
  ...rest,
});

export const hostOf = (actors, states, rest = {}) =>
  setup({ actors }).createMachine({ id: 'host', context: {}, initial: Object.keys(states)[0], states, ...rest });
