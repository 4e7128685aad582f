import assert from 'node:assert/strict';
import { createAgent, defineTool, memoryStore } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import * as z from 'zod';
import { MODEL } from '../support/agent.ts';
import { runClockUntil, useFakeClock } from './clock.ts';
import { randomModel } from './model.ts';
import { randomOf } from './random.ts';

// CASES=5000 runs a long version, and SEED=n CASES=1 replays one case.
const CASES = Number(process.env.CASES ?? 40);
const FIRST_SEED = Number(process.env.SEED ?? 0);

beforeEach(useFakeClock);
afterEach(() => vi.useRealTimers());

/** Host code must give the same answer whenever it is asked, so its dice are seeded by the question. */
const diceFor = (seed, question) => randomOf([...question].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) | 0, seed));

/** The fake numbers its requests and containers as they come, and a repeated request gets new numbers. */
const unnumbered = (value) => JSON.stringify(value).replaceAll(/(req|container)_fake(_\d+)?/g, '');

/** A model that decides each step once, and can then be wound back to give the same steps again. */
function replayable(script) {
  const model = { steps: [], asked: [], at: 0 };
  const api = fakeApi((request) => {
    const { history: _, ...body } = request;
    model.asked[model.at] = unnumbered(body);
    model.steps[model.at] ??= script(request, model.at);
    return model.steps[model.at++];
  });
  return Object.assign(model, { api });
}

function worldOf(seed) {
  const random = randomOf(seed);
  const { chance, below } = random;
  const answer = (answers) => (asked) => {
    const dice = diceFor(seed, asked.toolCallId ?? asked.text ?? `${asked.turns}`);
    return dice.chance(0.6) ? undefined : dice.pick(answers);
  };
  const policies = { read: { readOnly: true }, write: {}, edit: { exclusive: true }, pay: { needsApproval: true } };
  const tools = Object.entries(policies).map(([name, policy]) =>
    defineTool({
      name,
      description: name,
      input: z.object({ n: z.number().optional() }),
      // A call that may not run twice is answered "outcome unknown" after a crash, which is meant to change the request.
      idempotent: true,
      ...policy,
      run: (input, { toolCallId }) => diceFor(seed, toolCallId).pick([input, 'x'.repeat(9000), new Error('Failed.')]),
    }),
  );
  const optionsFor = ({ api }) => ({
    client: api.client,
    model: MODEL,
    maxTurns: below(5),
    wrapUp: chance(0.4),
    retry: { attempts: 1 + below(3), baseDelayMs: 10 },
    stallTimeoutMs: 100,
    maxConcurrentTools: chance(0.5) ? 1 : 64,
    fallbackModels: chance(0.5) ? ['claude-haiku-5-5'] : undefined,
    compaction: chance(0.4) ? { atTokens: 1200 } : undefined,
    output: chance(0.15) ? z.object({ ok: z.boolean() }) : undefined,
    stopWhen: chance(0.2) ? answer([true]) : undefined,
    hooks: {
      beforeToolCall: chance(0.3) ? answer([{ action: 'deny' }, { action: 'ask' }, { input: { n: 2 } }]) : undefined,
      beforeFinish: chance(0.2) ? answer([{ feedback: 'Again.' }]) : undefined,
      // A sub-agent's error names its request, and the fake makes the next call ids from that text.
      afterToolCall: ({ name, content }) =>
        name === 'helper' ? { content: JSON.parse(unnumbered(content)) } : undefined,
    },
  });
  const names = Object.keys(policies);
  const models = [replayable(randomModel(random, [...names, 'helper'], 8)), replayable(randomModel(random, names, 6))];
  const helper = createAgent({ ...optionsFor(models[1]), tools });
  const delegate = helper.asTool({ name: 'helper', description: 'Helps', exclusive: true });
  const agent = createAgent({ ...optionsFor(models[0]), tools: [...tools, delegate] });
  const onApproval = ({ toolCallId }) =>
    diceFor(seed + 1, toolCallId).pick([true, false, { approved: true, input: { n: 7 } }]);
  return { models, agent, onApproval };
}

/** Winds each model to just after the last of its steps that the log knows the outcome of. */
function windTo(records, models) {
  const [{ exchangeId }] = records.filter(({ type }) => type === 'exchange_started');
  const calls = records.flatMap(({ type, call }) =>
    type === 'llm_call_ended' && call.outcome !== 'aborted' ? call : [],
  );
  models[0].at = calls.filter((call) => call.exchangeId === exchangeId).length;
  models[1].at = calls.length - models[0].at;
  for (const model of models) model.asked = [];
}

async function runCase(seed) {
  const { models, agent, onApproval } = worldOf(seed);
  const store = memoryStore();
  const writes = [];
  const append = async (id, length, records, ...rest) => {
    const answer = await store.append(id, length, records, ...rest);
    if (records.length > 0) writes.push(length + records.length);
    return answer;
  };
  const whole = agent.with({ store: { ...store, append } }).start('Go.', { conversationId: 'c', onApproval });
  let events = 0;
  whole.on('*', () => events++);
  const expected = await runClockUntil(whole.result);
  const expectedRequests = models.map(({ asked }) => asked);
  const log = await store.load('c');

  async function resumeFrom(records, where) {
    const copy = memoryStore();
    await copy.append('c', 0, records);
    windTo(records, models);
    const resumedAt = models.map(({ at }) => at);
    const result = await runClockUntil(agent.with({ store: copy }).resume('c', { onApproval }).result);
    const later = (requests, index) => requests.slice(resumedAt[index]);
    assert.deepEqual(models.map(({ asked }) => asked).map(later), expectedRequests.map(later), where);
    assert.equal(result.stopReason, expected.stopReason, where);
    assert.equal(unnumbered(result.messages), unnumbered(expected.messages), where);
  }

  // Latest first, since the fake remembers only the last container that it gave for a call.
  for (const length of writes.toReversed()) await resumeFrom(log.slice(0, length), `after a crash at record ${length}`);

  const dice = randomOf(seed);
  for (const at of Array.from({ length: 6 }, () => dice.below(events))) {
    const own = memoryStore();
    for (const model of models) model.at = 0;
    const exchange = agent.with({ store: own }).start('Go.', { conversationId: 'c', onApproval });
    let heard = 0;
    exchange.on('*', () => heard++ === at && exchange.suspend());
    await runClockUntil(exchange.result);
    await resumeFrom(await own.load('c'), `after a suspension at event ${at}`);
  }
  return new Set(log.map(({ type }) => type));
}

it(`resuming after a crash or a suspension changes no later request and no stop reason, in ${CASES} random Exchanges`, {
  timeout: 60_000 + CASES * 2000,
}, async () => {
  const facts = new Set();
  for (let seed = FIRST_SEED; seed < FIRST_SEED + CASES; seed++) {
    const types = await runCase(seed).catch((cause) =>
      Promise.reject(Object.assign(cause, { message: `SEED=${seed} failed: ${cause.message}` })),
    );
    for (const type of types) facts.add(type);
  }
  if (process.env.CASES) return;
  for (const type of [
    'retry_planned',
    'compaction_ended',
    'approval_decided',
    'sub_agent',
    'limit_reached',
    'history_edited',
  ])
    expect(facts).toContain(type);
});
