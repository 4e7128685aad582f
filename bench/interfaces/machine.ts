import { createAgent, watch } from 'turnchart';
import { createActor, setup, toPromise } from 'xstate';
import { type Prepare, prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) => {
  const parent = setup({ actors: { exchange: createAgent(optionsFor(world)).machine } }).createMachine({
    initial: 'asking',
    states: {
      asking: { invoke: { src: 'exchange', input: { prompt }, onDone: 'answered' } },
      answered: { type: 'final' },
    },
  });
  return (onText) => {
    const actor = createActor(parent);
    watch(actor, (event) => event.type === 'text_delta' && onText(event.text));
    return toPromise(actor.start());
  };
};
