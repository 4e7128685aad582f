import { fakeApi, gate } from 'turnchart/testing';
import { expect, onTestFinished, test } from 'vitest';
import { collect, deferred, expectContinuable, never, next, resultsIn } from '../support/agent.ts';
import { connect } from './connections.ts';
import { editorAgent } from './editor-agent.ts';
import { byTurn, call } from './scripts.ts';

const c = { conversationId: 'c' };
const approval = { decisions: [{ toolCallId: 'deploy', approved: true }] };
const outcomeOf = (exchange) =>
  exchange.result.then(
    ({ stopReason }) => stopReason,
    ({ code }) => code,
  );
const streamed = (events) => events.filter(({ type }) => !type.startsWith('exchange_'));

/** Two agents that share nothing but a store, as two processes would. */
export function twoWriterSuite(makeStore) {
  async function setUp(steps, work = () => {}) {
    const store = await makeStore();
    const api = fakeApi(byTurn(steps));
    onTestFinished(() => expect(api.refusals).toEqual([]));
    const effects = [];
    const began = deferred();
    const effect = (id, { signal }) => {
      effects.push(id);
      began.resolve(signal);
      return work();
    };
    const [a, b] = [0, 1].map(() => editorAgent(api.client, connect(store), effect));
    return { a, b, api, store, effects, began: began.promise };
  }

  test.each([
    ['two tabs', ['one', 'two']],
    ['a repeated POST', ['one', 'one']],
  ])('of %s at once, one wins and the other streams nothing', async (_, ids) => {
    const { a, b, effects, api } = await setUp([[call('edit')], 'Done.']);
    const exchanges = [a, b].map((agent, index) => agent.start('Go', { ...c, exchangeId: ids[index] }));
    const events = exchanges.map(collect);
    const outcomes = await Promise.all(exchanges.map(outcomeOf));
    const loser = 1 - outcomes.indexOf('end_turn');
    expect(outcomes[loser]).toMatch(/^(store_conflict|conversation_busy|duplicate_exchange)$/);
    await expect(exchanges[loser].accepted).rejects.toMatchObject({ code: outcomes[loser] });
    expect(streamed(events[loser])).toEqual([]);
    expect([effects, api.requests.length]).toEqual([['edit'], 2]);
    expect((await a.load('c')).messages).toHaveLength(4);
  });

  test('a POST repeated during its Exchange or after it is refused, even with supersede', async () => {
    const release = deferred();
    const { a, b, began, api } = await setUp([[call('edit')], 'Done.'], () => release.promise);
    const post = { ...c, exchangeId: 'request-1', supersede: true };
    const first = a.start('Go', post);
    await began;
    expect(await outcomeOf(b.start('Go', post))).toBe('duplicate_exchange');
    release.resolve();
    expect(await outcomeOf(first)).toBe('end_turn');
    expect(await outcomeOf(b.start('Go', post))).toBe('duplicate_exchange');
    expect(api.requests).toHaveLength(2);
  });

  test('start on a running conversation names resume, hands the prompt back and disturbs nothing', async () => {
    const release = deferred();
    const { a, b, began } = await setUp([[call('edit')], 'Done.'], () => release.promise);
    const first = a.start('Go', c);
    await began;
    await expect(b.run('Me too', c)).rejects.toMatchObject({
      code: 'conversation_busy',
      message: expect.stringContaining('resume()'),
      result: { undelivered: ['Me too'] },
    });
    release.resolve();
    expect(await outcomeOf(first)).toBe('end_turn');
  });

  test('two approvers at once run the tool once, and its result is kept', async () => {
    const { a, b, effects } = await setUp([[call('deploy')], 'Done.']);
    await a.run('Go', c);
    const outcomes = await Promise.all([a, b].map((agent) => outcomeOf(agent.resume('c', approval))));
    expect(outcomes).toEqual(['end_turn', 'end_turn']);
    expect(effects).toEqual(['deploy']);
    expect(resultsIn((await a.load('c')).messages)).toMatchObject([{ content: 'deploy done' }]);
  });

  test('a second click while the approved tool runs follows the process that runs it', async () => {
    const release = deferred();
    const { a, b, effects, began } = await setUp([[call('deploy')], 'Done.'], () => release.promise);
    await a.run('Go', c);
    const first = a.resume('c', approval);
    await began;
    const second = b.resume('c', approval);
    await second.accepted;
    const denial = { decisions: [{ toolCallId: 'deploy', approved: false }] };
    expect(await outcomeOf(b.resume('c', denial))).toBe('already_decided');
    release.resolve();
    expect(resultsIn((await first.result).messages)).toMatchObject([{ content: 'deploy done' }]);
    expect(await second.result).toEqual(await first.result);
    expect(effects).toEqual(['deploy']);
  });

  test('an approval from elsewhere is handed to the process that waits for it', async () => {
    const { a, b, effects } = await setUp([[call('deploy')], 'Done.']);
    const waiting = a.start('Go', c);
    await next(waiting, 'approval_request');
    expect(await outcomeOf(b.resume('c', approval))).toBe('end_turn');
    expect(await waiting.approve('deploy')).toBe(false);
    expect(await outcomeOf(waiting)).toBe('end_turn');
    expect(effects).toEqual(['deploy']);
  });

  test('takeOver takes the Exchange from a live process, whose tool is aborted and not run again', async () => {
    const { a, b, effects, began } = await setUp([[call('edit')], 'Done.'], never);
    const first = a.start('Go', c);
    const signal = await began;
    const { messages } = await b.resume('c', { takeOver: true }).result;
    expect(resultsIn(messages)[0].content).toContain('outcome unknown');
    expect(await outcomeOf(first)).toBe('store_conflict');
    expect([signal.aborted, effects]).toEqual([true, ['edit']]);
    expect((await a.load('c')).messages).toEqual(messages);
  });

  test('stop aborts an Exchange that runs elsewhere', async () => {
    const { a, b, api, began } = await setUp([[call('edit')], 'Done.'], never);
    const first = a.start('Go', c);
    const signal = await began;
    const stopped = await b.stop('c');
    expect(stopped.stopReason).toBe('aborted');
    expect(resultsIn(stopped.messages)[0].content).toMatch(/may have taken effect/i);
    expect(await outcomeOf(first)).toBe('aborted');
    expect([signal.aborted, api.requests.length]).toEqual([true, 1]);
    expect(await a.load('c')).toMatchObject({ status: 'idle', messages: stopped.messages });
    await expectContinuable(stopped.messages, api);
  });

  test('stop gets through to an Exchange that never pauses between writes', async () => {
    const steps = Array.from({ length: 300 }, (_, turn) => [call('edit', `edit_${turn}`)]);
    const { a, b, effects, began } = await setUp([...steps, 'Done.']);
    const first = a.start('Go', c);
    await began;
    expect((await b.stop('c')).stopReason).toBe('aborted');
    expect(await outcomeOf(first)).toBe('aborted');
    expect(effects.length).toBeLessThan(300);
  });

  test('supersede aborts the Exchange that runs elsewhere, then takes the new input', async () => {
    const { a, b, began } = await setUp([[call('edit')], 'Done.'], never);
    const first = a.start('Go', c);
    await began;
    const { messages } = await b.run('Never mind', { ...c, supersede: true });
    expect(messages.at(-2).content).toBe('Never mind');
    expect(await outcomeOf(first)).toBe('aborted');
    expect((await a.load('c')).messages).toEqual(messages);
  });

  test('an Exchange whose conversation was deleted cannot write to a new one of the same id and length', async () => {
    const store = await makeStore();
    const begin = async (prompt) => {
      const held = gate();
      const exchange = editorAgent(fakeApi([[held, `Answer to ${prompt}`]]).client, store).start(prompt, c);
      await held.reached;
      return () => {
        held.open();
        return outcomeOf(exchange);
      };
    };
    const finishOld = await begin('old');
    await store.delete('c');
    const finishNew = await begin('new');
    expect([await finishOld(), await finishNew()]).toEqual(['store_conflict', 'end_turn']);
  });

  test('an append that names another origin conflicts, and one that names none does not', async () => {
    const store = await makeStore();
    const records = [{ v: 1, type: 'note', status: 'idle' }];
    await store.append('a', 0, records, 'first');
    await store.append('a', 1, records);
    for (const added of [[], records])
      await expect(store.append('a', 2, added, 'other')).rejects.toMatchObject({ name: 'StoreConflictError' });
    await store.append('a', 2, records, 'first');
    await store.append('copy', 0, records);
    await store.append('copy', 1, records, 'first');
  });

  test('deleting a running conversation stops it, and does not bring it back', async () => {
    const { a, store, began } = await setUp([[call('edit')], 'Done.'], never);
    const first = a.start('Go', c);
    await began;
    await store.delete('c');
    expect(await outcomeOf(first)).toBe('store_conflict');
    expect(await store.list()).toEqual([]);
  });
}
