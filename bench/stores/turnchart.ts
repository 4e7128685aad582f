import pg from 'pg';
import { createAgent } from 'turnchart';
import { postgresStore } from 'turnchart/postgres';
import { prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';
import type { Open } from './workload.ts';

export const open: Open = async (connectionString) => {
  const store = postgresStore(new pg.Pool({ connectionString }));
  return (world) => {
    const agent = createAgent({ ...optionsFor(world), store });
    return (conversationId) => agent.run(prompt, { conversationId });
  };
};
