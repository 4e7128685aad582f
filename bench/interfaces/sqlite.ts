import { createAgent } from 'turnchart';
import { sqliteStore } from 'turnchart/sqlite';
import type { Prepare } from '../cell/world.ts';
import { listenTo, optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) =>
  listenTo(createAgent({ ...optionsFor(world), store: sqliteStore('conversations.db') }));
