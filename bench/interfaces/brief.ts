import { createAgent } from 'turnchart';
import { name, type Prepare } from '../cell/world.ts';
import { listenTo, optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) =>
  listenTo(
    createAgent({
      ...optionsFor(world),
      hooks: { beforeLlmCall: ({ turns }) => ({ tools: [name], guidance: `This is turn ${turns}.` }) },
    }),
  );
