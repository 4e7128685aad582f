import { createAgent } from 'turnchart';
import { assign, createMachine } from 'xstate';
import { name, type Prepare } from '../cell/world.ts';
import { listenTo, optionsFor } from './turnchart.ts';

/** Each call takes a guard, two changes of state and an `assign`, and each request carries guidance. */
const machine = createMachine({
  context: { calls: 0 },
  initial: 'ready',
  states: {
    ready: {
      description: 'Do the next piece of work.',
      on: { [name]: { guard: ({ event }) => event.input.id >= 0, target: 'working' } },
    },
    working: {
      on: {
        [`${name}.done`]: { target: 'ready', actions: assign({ calls: ({ context }) => context.calls + 1 }) },
        [`${name}.error`]: 'ready',
        [`${name}.unknown`]: 'ready',
      },
    },
  },
});

export const prepare: Prepare = (world) => {
  const options = optionsFor(world);
  return listenTo(createAgent({ ...options, workflow: { machine, governs: [{ name }] } }), world.askApproval);
};
