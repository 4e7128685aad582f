import { fakeApi } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import { deferred, never, tick } from '../support/agent.ts';
import { workflowCrashSuite } from '../workflow/crash-suite.ts';
import { connect, struckAt } from './connections.ts';
import { editorAgent, finish } from './editor-agent.ts';
import { countOf, expectHonestResults, expectNothingLost, expectOnePrefix } from './invariants.ts';
import { REFERENCE, scriptOf, WITH_APPROVAL, WITH_SUB_AGENT } from './scripts.ts';

const SCENARIOS = [
  ['the reference Exchange', REFERENCE, { turns: 3, toolRounds: 2, toolCalls: 3 }],
  ['an Exchange with an approval', WITH_APPROVAL, { turns: 3, toolRounds: 2, toolCalls: 3 }],
  ['an Exchange whose sub-agent needs an approval', WITH_SUB_AGENT, { turns: 2, toolRounds: 1, toolCalls: 2 }],
];

/** Crashes and store failures at every write, for any store. */
export function crashSuite(makeStore) {
  workflowCrashSuite(makeStore);
  describe.each(SCENARIOS)('%s', (_, steps, counts) => {
    /** Calls `interrupt` for write 0, 1, 2 and so on, until an Exchange ends before that write. */
    async function atEveryWrite(interrupt) {
      const store = await makeStore();
      for (let at = 0; ; at++) {
        const id = `write ${at}`;
        const api = fakeApi(scriptOf(steps));
        const effects = [];
        const heard = [];
        const attend = (exchange) => {
          exchange.on('*', (event) => heard.push(event));
          return exchange;
        };
        const live = (view, options) =>
          finish(
            editorAgent(api.client, view, (call) => effects.push(call), options),
            id,
            attend,
          );
        if (!(await interrupt({ store, at, live, effects, api }))) return expect(at).toBeGreaterThan(5);

        const result = await live(store);
        expect(result, id).toMatchObject({ stopReason: 'end_turn', text: 'Done.', exchangeId: 'ex', ...counts });
        expect(api.refusals).toEqual([]);
        expectOnePrefix(api.requests);
        expectHonestResults(result.messages, effects);
        expect(
          countOf(
            result.messages.map(({ content }) => content),
            `Fix ${id}`,
          ),
        ).toBe(1);
        const replies = (await store.load(id)).filter((record) => (record.entry ?? record).type === 'llm_call_ended');
        const made = new Set(replies.map((record) => (record.entry ?? record).call.llmCallId));
        expect(result.llmCalls.map(({ llmCallId }) => llmCallId).sort(), id).toEqual([...made].sort());
        expect(result.usage.outputTokens).toBe(5 * made.size);
        const conversation = await editorAgent(api.client, store).load(id);
        expect(conversation).toMatchObject({ status: 'idle', messages: result.messages, pendingApprovals: [] });
        // An Exchange whose store failed still reports what it did, stored or not.
        if (!heard.some((event) => event.result?.error)) expectNothingLost(result.messages, heard);
      }
    }

    test.each(['before', 'after'])('survives a crash %s every write', (when) =>
      atEveryWrite(async ({ store, at, live }) => {
        const death = deferred();
        const die = () => {
          death.resolve(true);
          return never();
        };
        const died = await Promise.race([death.promise, live(struckAt(store, at, when, die)).then(() => false)]);
        // The dead process is still in memory, and gets its chance to start what it should not.
        await tick();
        return died;
      }),
    );

    test.each(['is refused', 'goes in and is not confirmed'])('carries on when any one write %s', (fate) =>
      atEveryWrite(async ({ store, at, live }) => {
        let writes = 0;
        const view = connect(store, async (forward, method) => {
          if (method !== 'append' || writes++ !== at) return forward();
          if (fate !== 'is refused') await forward();
          throw new Error('read ECONNRESET');
        });
        const { messages } = await live(view);
        expect(JSON.stringify(messages)).not.toContain('outcome unknown');
        return writes > at;
      }),
    );

    test.each([
      ['refuses', 'before'],
      ['takes but does not confirm', 'after'],
    ])('stops with no further effect when the store %s any write and stays away, and resumes', (_, when) =>
      atEveryWrite(async ({ store, at, live, effects, api }) => {
        let soFar: number[] | undefined;
        const fail = async () => {
          await tick();
          soFar ??= [effects.length, api.requests.length];
          throw new Error('The disk is full.');
        };
        const outcome = await live(struckAt(store, at, when, fail), { leaseMs: 20 }).catch((error) => error);
        if (!soFar) return false;
        await tick();
        expect(outcome).toMatchObject({
          name: 'ExchangeError',
          code: 'store_failed',
          cause: { name: 'ConversationError' },
        });
        expect(outcome.message).toContain('The disk is full.');
        expect([effects.length, api.requests.length]).toEqual(soFar);
        return true;
      }),
    );
  });
}
