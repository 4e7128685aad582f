import { createAgent } from 'turnchart';
import type { Prepare } from '../cell/world.ts';
import { listenTo, optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) => {
  const options = optionsFor(world);
  return (onText) => listenTo(createAgent({ ...options }))(onText);
};
