import { createAgent } from 'turnchart';
import { startInspector } from 'turnchart/visualize';
import type { Prepare } from '../cell/world.ts';
import { listenTo, optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = async (world) => {
  const { inspect } = await startInspector();
  return listenTo(createAgent({ ...optionsFor(world), inspect }));
};
