import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { createAgent } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { collect, expectContinuable, MODEL, tick } from '../support/agent.ts';
import { runClockUntil, useFakeClock } from './clock.ts';
import { meddle, randomApprover, randomOptions, randomTools } from './host.ts';
import { checkEvents, checkResult, checkSteering } from './invariants.ts';
import { randomModel } from './model.ts';
import { randomOf } from './random.ts';

// CASES=100000 runs the long version, and SEED=n CASES=1 replays one case.
const CASES = Number(process.env.CASES ?? 500);
const FIRST_SEED = Number(process.env.SEED ?? 0);

beforeEach(useFakeClock);
afterEach(() => vi.useRealTimers());

async function runCase(seed) {
  const random = randomOf(seed);
  const runs = [];
  const actors = [];
  const tools = randomTools(random, runs);
  const names = tools.map(({ name }) => name);
  const helperApi = fakeApi(randomModel(random, names, 3));
  const helper = createAgent({ ...randomOptions(random), client: helperApi.client, model: MODEL, tools });
  const api = fakeApi(randomModel(random, [...names, 'helper'], 8), random.chance(0.1) ? { chunking: { seed } } : {});
  const options = randomOptions(random);
  const agent = createAgent({
    ...options,
    client: api.client,
    model: MODEL,
    tools: [...tools, helper.asTool({ name: 'helper', description: 'Helps', timeoutMs: random.pick([undefined, 50]) })],
    inspect: (event) => event.type === '@xstate.actor' && actors.push(event.actorRef),
  });
  const { signal } = new AbortController();
  const onApproval = randomApprover(random);
  const exchange = agent.start('Go.', { signal, onApproval, kind: random.pick(['user', 'user', 'event']) });
  const events = collect(exchange);
  const steering = meddle(random, exchange, onApproval);
  const result = await runClockUntil(exchange.result);
  const sofar = () => [events.length, runs.length, api.requests.length, helperApi.requests.length];
  await tick();
  const atEnd = sofar();

  // What is left by now is the test's own: a tool that ignored its signal, or a late host action.
  await vi.advanceTimersByTimeAsync(20);
  await tick();
  assert.equal(vi.getTimerCount(), 0, 'a timer was left');
  assert.deepEqual(sofar(), atEnd, 'something happened after the end');
  assert.equal(getEventListeners(signal, 'abort').length, 0);
  assert.equal(actors.filter((actor) => actor._processingStatus === 1).length, 0, 'an actor was left');
  assert(
    runs.every((run) => !run.wasAborted && (run.isDone || run.signal.aborted)),
    'a tool outlived its Exchange',
  );
  assert.deepEqual([...api.refusals, ...helperApi.refusals], []);
  checkEvents(events);
  checkResult(result, events, options);
  await checkSteering(steering, result, events);
  await expectContinuable(result.messages, api);
  if (options.store) assert.deepEqual((await agent.load(result.conversationId)).messages, result.messages);
  return result.stopReason;
}

it(`keeps its promises in ${CASES} random Exchanges`, { timeout: 60_000 + CASES * 200 }, async () => {
  const reasons = {};
  for (let seed = FIRST_SEED; seed < FIRST_SEED + CASES; seed++) {
    const reason = await runCase(seed).catch((cause) =>
      Promise.reject(new Error(`SEED=${seed} failed: ${cause.message}`, { cause })),
    );
    reasons[reason] = (reasons[reason] ?? 0) + 1;
  }
  if (process.env.CASES) console.log(reasons);
  else expect(Object.keys(reasons).length).toBeGreaterThanOrEqual(8);
});
