import type { Prepare } from '../cell/world.ts';
import { toolRunner } from './tool-runner.ts';

export const prepare: Prepare = (world) => toolRunner(world, { runToolsEagerly: true });
