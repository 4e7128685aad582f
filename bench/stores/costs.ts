// A process that measures what following, waiting and a long conversation cost on PostgreSQL.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type Agent, createAgent, memoryStore, type Tool } from 'turnchart';
import { postgresStore } from 'turnchart/postgres';
import { prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';
import { milliseconds, times } from '../harness/format.ts';
import { median } from '../harness/median.ts';
import { worldOf } from './workload.ts';

const WAITING = 2000;
const LEASE_MS = 15_000;

const url = process.argv[2] as string;
const pool = new pg.Pool({ connectionString: url });
let queries = 0;
pool.on('acquire', () => queries++);
const store = postgresStore(pool);
const agentOf = (turns: number): Agent => createAgent({ ...optionsFor(worldOf(turns)), store }) as Agent;

async function following(): Promise<string[][]> {
  const agent = agentOf(1);
  await agent.load('streaming');
  const owner = fork(new URL('owner.ts', import.meta.url), [url]);
  await once(owner, 'message');
  await sleep(500);
  const sent = once(owner, 'message');
  const joinedAt = Date.now();
  const heard: number[] = [];
  const follower = agent.follow('streaming');
  follower.on('text_delta', ({ text }) => heard.push(...Array.from(text, () => Date.now())));
  await follower.result;
  const written: number[] = (await sent)[0];
  const delays = written.flatMap((time, index) => (time > joinedAt ? (heard[index] as number) - time : []));
  return [
    ['From `follow` to the text so far', milliseconds((heard[0] as number) - joinedAt)],
    ["From the owner's delta to a follower's: median", milliseconds(median(delays))],
    [`The slowest of ${delays.length} deltas`, milliseconds(Math.max(...delays))],
  ];
}

async function waiting(): Promise<string[][]> {
  const exchanges = Array.from({ length: WAITING }, () => {
    const options = optionsFor(worldOf(2));
    const tools = options.tools?.map((tool) => ({ ...(tool as Tool), needsApproval: true }));
    return createAgent({ ...options, tools, store }).start(prompt);
  });
  await Promise.all(exchanges.map((exchange) => new Promise((resolve) => exchange.on('approval_request', resolve))));
  const before = queries;
  await sleep(LEASE_MS + 1000);
  const rate = (1000 * (queries - before)) / (LEASE_MS + 1000);
  const held = await store.list({ status: 'running', orphaned: false });
  if (held.length !== WAITING) throw new Error(`Only ${held.length} of ${WAITING} leases were held.`);
  for (const exchange of exchanges) exchange.abort();
  await Promise.all(exchanges.map(({ result }) => result));
  return [[`Queries a second while ${WAITING.toLocaleString('en')} Exchanges await approval`, rate.toFixed(1)]];
}

async function growth(): Promise<string[][]> {
  const memory = memoryStore();
  for (const _ of [1, 2]) await agentOf(1).with({ store: memory }).run(prompt, { conversationId: 'sample' });
  const sample = await memory.load('sample');
  const second = sample.findLastIndex(({ type }) => type === 'exchange_started');
  async function nextRunAfter(exchanges: number): Promise<number> {
    const conversationId = `long-${exchanges}`;
    await store.append(conversationId, 0, sample.slice(0, second));
    const more = Array.from({ length: exchanges - 1 }, () => sample.slice(second)).flat();
    const records = more.map((record, index) => ({ ...record, n: second + index }));
    // One row for each record, which is more rows than real Exchanges leave, and far quicker to make.
    await pool.query('INSERT INTO turnchart_records SELECT $1, * FROM unnest($2::integer[], $3::text[])', [
      conversationId,
      records.map(({ n }) => n),
      records.map((record) => JSON.stringify(record)),
    ]);
    await pool.query('UPDATE turnchart_conversations SET length = length + $2 WHERE id = $1', [
      conversationId,
      records.length,
    ]);
    const durations: number[] = [];
    for (let round = 0; round < 7; round++) {
      const start = performance.now();
      await agentOf(1).run(prompt, { conversationId });
      durations.push(performance.now() - start);
    }
    return median(durations);
  }
  const [short, long] = [await nextRunAfter(2000), await nextRunAfter(20_000)];
  return [
    ['The next `run` after 2,000 Exchanges', milliseconds(short)],
    ['The next `run` after 20,000', `${milliseconds(long)}, ${times(long / short)}`],
  ];
}

const rows = [...(await following()), ...(await growth()), ...(await waiting())];
process.stdout.write(JSON.stringify(rows), () => process.exit(0));
