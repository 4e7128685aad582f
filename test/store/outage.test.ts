import { createAgent, createView, memoryStore } from 'turnchart';
import { gate } from 'turnchart/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createActor, sendTo, setup, waitFor } from 'xstate';
import { collect, MODEL, never, next, resultsIn, scripted, settled, spyTool } from '../support/agent.ts';
import { connect } from './connections.ts';
import { call } from './scripts.ts';
import { c, inboxOf, slowTool, textOf, twoServers, until } from './servers.ts';

const setUp = (...rest) => twoServers(memoryStore(), ...rest);
const hasLateResult = (store) => until(async () => (await inboxOf(store)).some((key) => key.startsWith('late_result')));

describe('by the clock', () => {
  afterEach(() => vi.useRealTimers());
  const freezeTime = () => vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });

  async function paying(options = {}) {
    const pay = slowTool('pay');
    const servers = setUp([[call('pay')], 'Done.'], { tools: [pay.tool], ...options });
    freezeTime();
    const exchange = servers.a.start('Go', c);
    await pay.began;
    return { ...servers, pay, exchange };
  }

  test.each(['down', 'frozen'])('a result is stored although the store is %s for most of a lease', async (state) => {
    const { line, pay, exchange } = await paying();
    line.set(state);
    pay.finish('Paid');
    await vi.advanceTimersByTimeAsync(14_000);
    line.set('up');
    await vi.advanceTimersByTimeAsync(1000);
    expect(resultsIn((await exchange.result).messages)).toMatchObject([{ content: 'Paid' }]);
  });

  test('a write that a dead connection swallows is made again', async () => {
    const { line, pay, exchange } = await paying();
    line.set('dead');
    pay.finish('Paid');
    await vi.advanceTimersByTimeAsync(100);
    line.set('up');
    await vi.advanceTimersByTimeAsync(6000);
    expect((await exchange.result).stopReason).toBe('end_turn');
  });

  test("a result that outlasts a long outage becomes its call's own when the Exchange is resumed", async () => {
    const { b, line, pay, exchange } = await paying();
    line.set('down');
    pay.finish('Paid');
    await vi.advanceTimersByTimeAsync(600_000);
    await expect(exchange.result).rejects.toMatchObject({ code: 'store_failed' });
    line.set('up');
    await vi.advanceTimersByTimeAsync(2000);
    const { messages } = await b.resume('c').result;
    expect([resultsIn(messages), messages.length, pay.runs.length]).toMatchObject([[{ content: 'Paid' }], 4, 1]);
  });

  test('an Exchange whose store fails hands back only the steering that a resume will not deliver', async () => {
    const { b, line, exchange } = await paying();
    await exchange.steer('Stored');
    line.set('down');
    exchange.steer('Lost');
    await vi.advanceTimersByTimeAsync(60_000);
    const { undelivered } = await settled(exchange.result);
    line.set('up');
    const { messages } = await b.resume('c').result;
    expect([undelivered, JSON.stringify(messages).match(/Stored|Lost/g)]).toEqual([['Lost'], ['Stored']]);
  });

  test('a resume that follows shows the result which the owner could only leave in the inbox', async () => {
    const pay = slowTool('pay');
    const { a, b, store } = setUp([[call('pay')], 'Done.'], { tools: [pay.tool] });
    const full = connect(store, (forward, method) =>
      method === 'append' && pay.runs.length > 0 ? Promise.reject(new Error('No room.')) : forward(),
    );
    freezeTime();
    a.with({ store: full }).start('Go', c);
    await pay.began;
    const resumed = b.resume('c');
    pay.finish('Paid');
    await vi.advanceTimersByTimeAsync(16_000);
    await resumed.result;
    expect(createView(resumed.actor).getSnapshot().transcript).toMatchObject([
      {},
      { content: 'Paid' },
      { text: 'Done.' },
    ]);
  });

  test('an abort returns although the store never answers, and the next owner carries it out', async () => {
    const { b, line, exchange, api } = await paying();
    line.set('dead');
    exchange.abort();
    await vi.advanceTimersByTimeAsync(15_100);
    await expect(exchange.result).rejects.toMatchObject({ code: 'store_failed', message: /no answer in 15 s/ });
    line.set('up');
    await vi.advanceTimersByTimeAsync(6000);
    expect([(await b.resume('c').result).stopReason, api.requests.length]).toEqual(['aborted', 1]);
  });

  test('no call waits for ever on a store that hangs', async () => {
    const { a, b, line } = setUp([[gate()]]);
    await b.start('Go', c).accepted;
    freezeTime();
    const follower = a.follow('c');
    await follower.accepted;
    line.set('dead');
    const calls = [follower.result, a.run('Hi'), a.resume('c').result, a.stop('c'), a.load('c'), a.fork('c')];
    const codes = Promise.all(calls.map((each) => each.catch(({ code }) => code)));
    await vi.advanceTimersByTimeAsync(15_100);
    expect(await codes).toEqual(calls.map(() => 'store_failed'));
  });

  test('the queries of a waiting process do not grow with its Exchanges and followers', async () => {
    async function queriesIn15s(count) {
      let queries = 0;
      const store = connect(memoryStore(), (forward) => ++queries && forward());
      const { agent } = scripted(() => [call('pay')], { store, tools: [spyTool('pay', { needsApproval: true })] });
      const ids = Array.from({ length: count }, (_, n) => `c${n}`);
      const owners = ids.map((conversationId) => agent.start('Go', { conversationId }));
      await Promise.all(owners.map((owner) => next(owner, 'approval_request')));
      await Promise.all(ids.map((id) => agent.follow(id).accepted));
      await vi.advanceTimersByTimeAsync(1000);
      queries = 0;
      await vi.advanceTimersByTimeAsync(15_000);
      const counted = queries;
      expect(await store.list({ orphaned: true })).toEqual([]);
      return counted;
    }
    freezeTime();
    const [one, many] = [await queriesIn15s(1), await queriesIn15s(50)];
    expect(many).toBe(one);
    expect(many).toBeLessThan(15 * 15);
  });
});

describe('a late result', () => {
  async function takenOver(script, options = {}, policy = {}) {
    const pay = slowTool('pay', policy);
    const servers = setUp(script, { tools: [pay.tool], ...options });
    const late = servers.a.start('Go', c);
    await pay.began;
    await servers.b.resume('c', { takeOver: true }).result;
    await settled(late.result);
    return { ...servers, pay };
  }

  test('starts no Exchange, passes afterToolCall, and comes before the next prompt', async () => {
    const hooks = { afterToolCall: ({ content }) => ({ content: content.replace('secret', '***') }) };
    const { b, pay, store, api } = await takenOver([[call('pay')], 'Unsure.', 'Good.'], { hooks });
    pay.finish('Receipt secret');
    await hasLateResult(store);
    expect([(await b.resume('c').result).text, api.requests.length]).toEqual(['Unsure.', 2]);
    await b.run('And?', c);
    expect((await b.load('c')).transcript.slice(-3)).toMatchObject([
      { actor: 'system', source: 'late_result', text: expect.stringMatching(/succeeded.*Receipt \*\*\*/s) },
      { actor: 'user', text: 'And?' },
      { text: 'Good.' },
    ]);
  });

  test('may be a failure', async () => {
    const { b, pay, store } = await takenOver([[call('pay')], 'Unsure.', 'Pity.']);
    pay.fail(new Error('Card declined'));
    await hasLateResult(store);
    expect(JSON.stringify((await b.run('And?', c)).messages.at(-3))).toMatch(/has since failed.*Card declined/);
  });

  test('does not bring back a conversation that was deleted', async () => {
    const { pay, store } = await takenOver([[call('pay')], 'Unsure.']);
    await store.delete('c');
    const poll = vi.spyOn(store, 'poll');
    pay.finish('Receipt');
    await until(() => poll.mock.calls.length > 0);
    expect(await inboxOf(store)).toEqual([]);
  });

  test('is dropped if the call was run again and has a result', async () => {
    const first = slowTool('put', { idempotent: true });
    const { a, b, store } = setUp([[call('put')], 'Done.', 'Next.'], { tools: [first.tool] });
    const late = a.start('Go', c);
    await first.began;
    const again = b.with({ tools: [spyTool('put', { idempotent: true })] });
    await again.resume('c', { takeOver: true }).result;
    await settled(late.result);
    first.finish('Late');
    await hasLateResult(store);
    expect(JSON.stringify((await again.run('More', c)).messages)).not.toContain('Late');
    await until(async () => (await inboxOf(store)).length === 0);
  });

  test("of a sub-agent's call reaches the conversation", async () => {
    const pay = slowTool('pay');
    const helper = scripted([[call('pay')], 'Unsure.'], { tools: [pay.tool] }).agent;
    const script = [[{ tool: 'helper', input: { prompt: 'Pay' } }], 'Done.', 'Good.'];
    const { a, b, store } = setUp(script, { tools: [helper.asTool({ name: 'helper', description: 'Helps' })] });
    a.start('Go', c);
    await pay.began;
    await b.resume('c', { takeOver: true }).result;
    pay.finish('Receipt 42');
    await hasLateResult(store);
    expect(JSON.stringify((await b.run('And?', c)).messages.at(-3))).toContain('Receipt 42');
  });

  test('is kept after an abort if the tool ran on, and not if the signal cut it short', async () => {
    const pay = slowTool('pay');
    const run = (_, { signal }) =>
      new Promise((resolve) => signal.addEventListener('abort', () => resolve('Cancelled')));
    const { a, store } = setUp([[call('wait'), call('pay')], 'Good.'], { tools: [spyTool('wait', { run }), pay.tool] });
    const exchange = a.start('Go', c);
    await pay.began;
    exchange.abort();
    await exchange.result;
    pay.finish('Receipt 42');
    await hasLateResult(store);
    const history = JSON.stringify((await a.run('And?', c)).messages);
    expect([history.includes('Receipt 42'), history.includes('Cancelled')]).toEqual([true, false]);
  });
});

describe('text for followers', () => {
  test('is not posted while nobody follows', async () => {
    const store = memoryStore();
    const [post, poll] = [vi.spyOn(store, 'post'), vi.spyOn(store, 'poll')];
    const held = gate();
    const exchange = scripted([[{ text: ['Half', held, '.'] }]], { store }).agent.start('Go', c);
    await until(() => poll.mock.calls.length > 1);
    held.open();
    await exchange.result;
    expect(post).not.toHaveBeenCalled();
  });

  test('arrives whole and once, although drafts are lost', async () => {
    const store = memoryStore();
    const gates = [gate(), gate(), gate()];
    const { a, b } = twoServers(store, [[{ text: ['One ', gates[0], 'two ', gates[1], 'three ', gates[2], 'four'] }]]);
    let drafts = 0;
    const lossy = connect(store, (forward, method) => (method === 'post' && ++drafts === 2 ? undefined : forward()));
    await next(a.with({ store: lossy }).start('Go', c), 'text_delta');
    const follower = b.follow('c');
    const heard = collect(follower);
    await next(follower, 'text_delta');
    for (const [index, each] of gates.entries()) {
      await until(() => drafts > index);
      each.open();
    }
    await follower.result;
    expect(textOf(heard)).toBe('One two three four');
  });
});

test('a storedMachine follows a live owner, and its host decides through it', async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { a, b } = setUp([[call('pay')], 'Done.'], { tools: [pay] });
  const owner = a.start('Go', c);
  await next(owner, 'approval_request');
  const host = setup({ actors: { agent: b.storedMachine } }).createMachine({
    initial: 'working',
    states: {
      working: {
        invoke: { id: 'agent', src: 'agent', input: c, onDone: 'done' },
        on: { approval_request: { actions: sendTo('agent', ({ event }) => ({ ...event, type: 'approve' })) } },
      },
      done: { type: 'final' },
    },
  });
  await waitFor(createActor(host).start(), ({ status }) => status === 'done');
  expect([(await owner.result).stopReason, pay.runs.length]).toEqual(['end_turn', 1]);
});

test('an actor that is stopped gives up its lease', async () => {
  const { a, store } = setUp([[call('pay')]], { tools: [spyTool('pay', { run: never })] });
  const exchange = a.start('Go', c);
  await next(exchange, 'tool_start');
  exchange.actor.stop();
  await vi.waitUntil(async () => (await store.list({ orphaned: true })).length === 1, { timeout: 5000, interval: 5 });
});

test('a store without a lease and an inbox, and a wrong option, are refused at once', () => {
  const { b, api } = setUp([]);
  const { load, append, list } = memoryStore();
  const options = { client: api.client, model: MODEL };
  expect(() => createAgent({ ...options, store: { load, append, list } })).toThrow('renew, poll, post, read, discard');
  for (const leaseMs of [0, Number.POSITIVE_INFINITY]) expect(() => b.with({ leaseMs })).toThrow('`leaseMs` must be');
  expect(() => b.follow('c', { takeOver: true })).toThrow('no option `takeOver`');
  expect(() => b.follow('')).toThrow('`conversationId` must be');
  expect(() => createAgent(options).follow('c')).toThrow('needs a store');
});
