import { readFileSync } from 'node:fs';
import { createView, memoryStore } from 'turnchart';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { createActor } from 'xstate';
import { expectContinuable, resultsIn } from '../support/agent.ts';
import { agentFor, ROOTS } from './released-agent.ts';

/**
 * Snapshots that version 0.1.0 saved, one to a line. `started` names the tools that had begun by then, and `records`
 * is what the store held. `expected` is how the Exchange must end, with the tools that run on the way.
 */
const SAMPLES = readFileSync(new URL('../fixtures/snapshots-v1.jsonl', import.meta.url), 'utf8')
  .trimEnd()
  .split('\n')
  .map((line) => JSON.parse(line));

const MAX_STEPS = 500;

afterEach(() => void vi.useRealTimers());

/** Lets the fake clock run, a millisecond at a time, until `read` gives something. */
async function until(what, read) {
  for (let step = 0; step < MAX_STEPS && !read(); step++) await vi.advanceTimersByTimeAsync(1);
  return read() || expect.fail(`The restored actor never ${what}.`);
}

const exchangeIn = (snapshot) => (snapshot.children?.agent ?? snapshot.children?.exchange)?.snapshot ?? snapshot;

/** The history that the snapshot, or its store, held. */
async function historyOf({ snapshot, records }, agent) {
  if (records?.length === 0) return [];
  if (records) {
    const { messages } = await agent.load('c');
    // `load` gives each open call an error result, which stands in until the real one comes.
    return resultsIn(messages.slice(-1)).some((result) => result.is_error) ? messages.slice(0, -1) : messages;
  }
  const { ledger, input, result } = exchangeIn(snapshot).context;
  return input?.messages ?? (ledger ?? result).messages;
}

/** The loop may join or split messages, so histories are compared block by block. */
const blocksOf = (messages) =>
  messages.flatMap(({ role, content }) =>
    (typeof content === 'string' ? [{ type: 'text', text: content }] : content).map((block) => ({ role, ...block })),
  );

function outcomeOf({ is_error, content }) {
  if (!is_error) return 'succeeded';
  return JSON.stringify(content).includes('outcome unknown') ? 'unknown' : 'failed';
}

/** Restores a sample ten seconds after it was saved, and gives each approval that it should ask for. */
async function finish(sample) {
  const { root, savedAt, setup, records, snapshot, expected } = sample;
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'], now: savedAt + 10_000 });
  const store = records && memoryStore();
  await store?.append('c', 0, records);
  const world = agentFor(setup, store);
  const history = await historyOf(sample, world.agent);
  const actor = createActor(ROOTS[root](world.agent).logic, { snapshot: structuredClone(snapshot) });
  const view = createView(actor);
  actor.start();
  onTestFinished(() => void actor.stop());

  if (expected.retryAt) {
    await vi.advanceTimersByTimeAsync(expected.retryAt - Date.now() - 1);
    expect(world.api.requests).toEqual([]);
  }
  for (const toolCallId of expected.approvals ?? []) {
    await vi.advanceTimersByTimeAsync(1000);
    await until('asked', () => view.getSnapshot().pendingApprovals.some((each) => each.toolCallId === toolCallId));
    expect(world.ran).not.toContain(toolCallId);
    actor.send({ type: 'approve', toolCallId });
  }
  const result = await until('finished', () => {
    const { value, context, output } = actor.getSnapshot();
    return root === 'conversation' ? value === 'idle' && context.result : output;
  });
  return { ...world, history, result };
}

async function expectRightEnd(sample) {
  const { started, expected } = sample;
  const { api, ran, scopes, history, result } = await finish(sample);
  const { stopReason, text, output, error, undelivered, messages } = result;

  expect([stopReason, text, output, error?.code]).toEqual([
    expected.stopReason,
    expected.text,
    expected.output,
    expected.errorCode,
  ]);
  expect(ran.toSorted()).toEqual(expected.runs);
  expect(ran.filter((name) => name !== 'read' && started.includes(name))).toEqual([]);
  expect(scopes).toEqual(ran.map(() => expected.scope));
  expect(Object.fromEntries(resultsIn(messages).map((each) => [each.tool_use_id, outcomeOf(each)]))).toEqual(
    expected.results,
  );

  const [before, after] = [blocksOf(history), blocksOf(messages)];
  if (expected.compacted) expect(after[0]).toMatchObject({ type: 'compaction', content: 'So far' });
  else expect(after.slice(0, before.length)).toEqual(before);
  if (expected.delivered) expect(after.filter((block) => block.text?.includes(expected.delivered))).toHaveLength(1);
  expect(undelivered).toEqual(expected.undelivered ?? []);

  if (expected.model) expect(api.requests.map(({ model }) => model)).toEqual([expected.model]);
  expect(api.refusals).toEqual([]);
  await expectContinuable(messages, api);
}

describe('a snapshot that version 0.1.0 saved ends as it should', () => {
  it.each(SAMPLES.map((sample) => [sample.name, sample]))('%s', (_, sample) => expectRightEnd(sample));
});
