// A process that streams one long reply, a character at a time, and then says when it heard each.
import pg from 'pg';
import { createAgent } from 'turnchart';
import { postgresStore } from 'turnchart/postgres';
import { Endpoint } from '../cell/endpoint.ts';
import { textReply } from '../cell/replies.ts';
import { scriptOf } from '../cell/workload.ts';
import { prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';
import { worldOf } from './workload.ts';

const DELTAS = 300;
const GAP_MS = 20;

const reply = textReply('msg', Array(DELTAS).fill('x')).flatMap((chunk) => [chunk, GAP_MS]);
const { fetch } = new Endpoint({ ...scriptOf({}), replyTo: () => reply }, undefined);
const store = postgresStore(new pg.Pool({ connectionString: process.argv[2] }));
const exchange = createAgent({ ...optionsFor({ ...worldOf(1), fetch }), store }).start(prompt, {
  conversationId: 'streaming',
});
const times: number[] = [];
exchange.on('text_delta', () => times.push(Date.now()) === 1 && process.send?.('streaming'));
await exchange.result;
process.send?.(times, () => process.exit(0));
