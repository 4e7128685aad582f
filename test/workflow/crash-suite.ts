import { createAgent, defineTool } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { struckAt } from '../store/connections.ts';
import { deferred, MODEL, never, next, resultsIn } from '../support/agent.ts';
import { CHOOSE, changesIn, IDENTIFY, READY, REFUND, returnsTools } from './returns.ts';

/** Tries the refund in every turn, whatever it is told, and ends each Exchange after three turns. */
function pushy({ history }) {
  const prompt = history.findLastIndex(
    ({ role, content }) => role === 'user' && typeof content === 'string' && !content.startsWith('['),
  );
  return history.slice(prompt).filter(({ role }) => role === 'assistant').length < 2
    ? [REFUND, IDENTIFY, CHOOSE]
    : 'Done.';
}

/** Takes the conversation from wherever it stands to its end. */
async function finish(agent, conversationId) {
  const run = async (exchangeId) => {
    if ((await agent.load(conversationId)).status !== 'idle')
      await agent.resume(conversationId, { takeOver: true }).result;
    await agent
      .run(exchangeId, { conversationId, exchangeId })
      .catch((error) => expect(error.code).toBe('duplicate_exchange'));
  };
  await run('first');
  await agent.sendEvent(conversationId, { type: 'confirmed' });
  await run('second');
}

/** Each start and each result of a governed call is next to its event, so no prefix of writes can part them. */
function expectAgreement(records) {
  const starts = records.filter(({ type }) => type === 'workflow_changed').filter(({ index }) => index !== undefined);
  for (const { n, index, event } of starts) {
    expect(records[n + 1]).toMatchObject({ type: 'tool_started', index });
    const end = records.slice(n).find((record) => record.type === 'tool_ended' && record.index === index);
    const outcomes = records.filter((record) => record.n > n && record.event?.toolCallId === event.toolCallId);
    const type = `${event.type}.${end?.outcome === 'succeeded' ? 'done' : 'unknown'}`;
    // The machine has no transition for the outcomes of `choose`.
    expect(outcomes).toMatchObject(end && event.type !== 'choose' ? [{ n: end.n + 1, event: { type } }] : []);
  }
}

/** A governed conversation under crashes, for any store. */
export function workflowCrashSuite(makeStore) {
  test.each(['before', 'after'])('a refund is paid at most once, with a crash %s any write', async (when) => {
    const store = await makeStore();
    const endings = new Set();
    for (let at = 0, hasDied = true; hasDied; at++) {
      const [id, died, parts, api] = [`refund ${when} ${at}`, deferred(), returnsTools(), fakeApi(pushy)];
      const agent = createAgent({ client: api.client, model: MODEL, store, ...parts });
      const mortal = agent.with({ store: struckAt(store, at, when, () => died.resolve(true) ?? never()) });
      hasDied = await Promise.race([died.promise, finish(mortal, id)]);
      expectAgreement(await store.load(id));
      await finish(agent, id);
      expectAgreement(await store.load(id));
      const { workflow, transcript } = await agent.load(id);
      const refunds = transcript.filter(({ name, status }) => name === 'refund' && status !== 'denied');
      const paid = parts.tools[2].runs.length;
      expect(
        refunds.map(({ status }) => status),
        id,
      ).toEqual([workflow.value === 'refunded' ? 'succeeded' : 'unknown']);
      expect(api.refusals).toEqual([]);
      expect(workflow.value === 'refunded' ? [1] : [0, 1], id).toContain(paid);
      endings.add(workflow.value);
    }
    expect([...endings].sort()).toEqual(['needsHuman', 'refunded']);
  });

  test('the result of an owner that lost the log reaches the workflow as "done", if no other has answered it', async () => {
    const store = await makeStore();
    const work = deferred();
    const began = deferred();
    const run = () => began.resolve() ?? work.promise;
    const parts = returnsTools(defineTool({ name: 'refund', description: 'Pay', input: z.object({}), run }));
    const agent = createAgent({ client: fakeApi([[REFUND], 'Paid.']).client, model: MODEL, store, ...parts });
    const owner = agent.start('Go', { workflow: READY });
    const { conversationId } = await next(owner, 'exchange_start');
    await began.promise;
    owner.actor.stop();
    work.resolve('Receipt 1');
    await expect.poll(async () => (await store.poll([conversationId]))[0].inbox.length).toBe(1);
    const { workflow, messages } = await agent.resume(conversationId).result;
    expect([workflow.value, resultsIn(messages)[0].content]).toEqual(['refunded', 'Receipt 1']);
    expect(changesIn(await store.load(conversationId)).slice(1)).toEqual(['refund', 'refund.done']);
  });
}
