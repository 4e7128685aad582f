import { createView, defineTool } from 'turnchart';
import { gate } from 'turnchart/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { collect, next, resultsIn, spyTool } from '../support/agent.ts';
import { call } from './scripts.ts';
import { c, inboxOf, slowTool, textOf, twoServers, until } from './servers.ts';

const BRIEF = { leaseMs: 300 };
const approval = { decisions: [{ toolCallId: 'pay', approved: true }] };
const gated = () => spyTool('pay', { needsApproval: true });
const inputsOf = async (agent) => (await agent.load('c')).transcript.flatMap((e) => (e.type === 'input' ? e.text : []));

/** What one process sees of, and can do to, an Exchange that another runs. */
export function followSuite(makeStore) {
  const setUp = async (...rest) => twoServers(await makeStore(), ...rest);

  test('a follower hears the Exchange from its beginning, the text so far at once, and then the rest', async () => {
    const [first, second] = [gate(), gate()];
    const script = [
      'Earlier.',
      ['Looking.', call('read')],
      [{ text: ['So ', 'far', first, ', more', second, ', end.'] }],
    ];
    const { a, b, store } = await setUp(script, { tools: [spyTool('read')] });
    await a.run('Before', c);
    const owner = a.start('Go', c);
    const told = collect(owner);
    await until(() => textOf(told).endsWith('far'));

    const follower = b.follow('c');
    const heard = collect(follower);
    await next(follower, 'text_delta', ({ text }) => text === 'So far');
    first.open();
    await next(follower, 'text_delta', ({ text }) => text === ', more');
    expect(createView(follower.actor).getSnapshot()).toEqual(createView(owner.actor).getSnapshot());
    second.open();

    expect(await follower.result).toEqual(await owner.result);
    expect(textOf(heard)).toBe('Looking.So far, more, end.');
    const outline = (events) => events.filter(({ type }) => !type.endsWith('_delta'));
    expect(outline(heard)).toEqual(outline(told));
    await until(async () => (await inboxOf(store)).length === 0);
  });

  test("a follower's tags say whether tools run, and what the calls wait for", async () => {
    const slow = slowTool('slow');
    const ask = defineTool({ name: 'ask', description: 'Ask', input: z.looseObject({}), output: z.string() });
    const tools = [slow.tool, gated(), ask];
    const { a, b } = await setUp([[call('slow'), call('pay'), call('ask')], [gate()]], { tools });
    await a.start('Go', c).accepted;
    const follower = b.follow('c');
    const hasTags = (tags) =>
      expect.poll(() => [...follower.actor.getSnapshot().tags].sort().join(), { timeout: 20_000 }).toBe(tags);
    await hasTags('awaitingApproval,busy,runningTools');
    slow.finish('Done');
    await hasTags('awaitingApproval,busy');
    await follower.approve('pay');
    await hasTags('awaitingResult,busy');
    await follower.provideResult('ask', { output: 'Blue' });
    await hasTags('busy');
    follower.abort();
    await hasTags('');
  });

  test.each([
    ['approve', 'end_turn'],
    ['suspend', 'suspended'],
    ['abort', 'aborted'],
  ])("a subscriber that answers a follower's tag with %s is not asked for ever", async (method, stopReason) => {
    const { a, b } = await setUp([[call('pay')], 'Done.'], { tools: [gated()] });
    await next(a.start('Go', c), 'approval_request');
    const follower = b.follow('c');
    let asked = 0;
    follower.actor.subscribe((each) => each.hasTag('awaitingApproval') && ++asked < 100 && follower[method]('pay'));
    expect([(await follower.result).stopReason, asked < 100]).toEqual([stopReason, true]);
  });

  test("a follower's steering and decisions reach the owner, which acts with its own context", async () => {
    const pay = gated();
    const { a, b, store } = await setUp([[call('pay', 'x'), call('pay', 'y')], 'Done.'], { tools: [pay] });
    const owner = a.start('Go', { ...c, context: 'owner' });
    await next(owner, 'approval_request', ({ toolCallId }) => toolCallId === 'y');
    const follower = b.with({ context: 'follower' }).follow('c');
    const verdicts = await Promise.all([
      follower.steer('One', { id: 's' }),
      follower.steer('One', { id: 's' }),
      follower.steer('Two'),
      follower.approve('never asked'),
      follower.approve('x', { input: { path: 'edited' }, by: 'Ann' }),
      follower.deny('x'),
      follower.deny('y', 'Too dear'),
    ]);
    expect(verdicts).toEqual([true, true, true, false, true, false, true]);
    const { messages } = await follower.result;
    expect(pay.runs).toMatchObject([{ input: { path: 'edited' }, context: 'owner' }]);
    expect(resultsIn(messages)[1].content).toContain('Too dear');
    expect(await inputsOf(b)).toEqual(['Go', 'One', 'Two']);
    expect(await follower.steer('Too late')).toBe(false);
    await until(async () => (await inboxOf(store)).length === 0);
  });

  test.each([
    ['stop', (b) => b.stop('c')],
    ["a follower's abort", (b) => ((follower) => follower.abort() ?? follower.result)(b.follow('c'))],
  ])('%s keeps the streamed text and its usage', async (_, stop) => {
    const { a, b } = await setUp([{ content: [{ text: ['Half', gate(), '.'] }], usage: { input_tokens: 900 } }]);
    const owner = a.start('Go', c);
    await next(owner, 'text_delta');
    const stopped = await stop(b);
    expect(stopped).toMatchObject({ stopReason: 'aborted', text: 'Half', usage: { inputTokens: 900 } });
    expect(await owner.result).toEqual(stopped);
  });

  test.each(['follow', 'resume'])('the signal of a %s that follows ends only the following', async (method) => {
    const pay = slowTool('pay');
    const { a, b } = await setUp([[call('pay')], 'Done.'], { tools: [pay.tool] });
    const owner = a.start('Go', c);
    await pay.began;
    const controller = new AbortController();
    const follower = b[method]('c', { signal: controller.signal });
    await next(follower, 'tool_start');
    controller.abort();
    expect((await follower.result).stopReason).toBe('aborted');
    expect((await b[method]('c', { signal: controller.signal }).result).stopReason).toBe('aborted');
    pay.finish('Paid');
    expect((await owner.result).stopReason).toBe('end_turn');
  });

  test('a lease is renewed for as long as a tool runs, so a sweep finds nothing', async () => {
    const pay = slowTool('pay');
    const { a, b, store } = await setUp([[call('pay')], 'Done.'], { tools: [pay.tool], leaseMs: 1000 });
    a.start('Go', c);
    await pay.began;
    const second = b.resume('c');
    await new Promise((resolve) => setTimeout(resolve, 1300));
    expect(await store.list({ status: 'running', orphaned: true })).toEqual([]);
    pay.finish('Paid');
    expect(resultsIn((await second.result).messages)).toMatchObject([{ content: 'Paid' }]);
  });

  test('resume takes over once the lease lapses, and takes back the text of the lost reply', async () => {
    const { a, b, line, store } = await setUp([[{ text: ['Lost', gate()] }], 'Whole.'], { leaseMs: 1000 });
    await next(a.start('Go', c), 'text_delta');
    const [resumed, follower] = [b.resume('c'), b.with({ leaseMs: 15_000 }).follow('c')];
    await Promise.all([resumed, follower].map((each) => next(each, 'text_delta')));
    line.set('dead');
    for (const exchange of [resumed, follower]) {
      expect(await exchange.result).toMatchObject({ stopReason: 'end_turn', text: 'Whole.' });
      expect(
        createView(exchange.actor)
          .getSnapshot()
          .transcript.map(({ text }) => text),
      ).toEqual(['Go', 'Whole.']);
    }
    await until(async () => (await inboxOf(store)).length === 0);
  });

  test('resume takes over when the owner suspends for a shutdown, and tells one end', async () => {
    const pay = slowTool('pay');
    const { a, b } = await setUp([[call('pay')], 'Done.'], { tools: [pay.tool] });
    const owner = a.start('Go', c);
    await pay.began;
    const resumed = b.resume('c');
    const heard = collect(resumed);
    expect(await resumed.steer('Be brief')).toBe(true);
    owner.suspend();
    pay.finish('Paid');
    expect(resultsIn((await resumed.result).messages)).toMatchObject([{ content: 'Paid' }]);
    expect(heard.filter(({ type }) => type === 'exchange_end')).toHaveLength(1);
    expect(await inputsOf(b)).toEqual(['Go', 'Be brief']);
  });

  test('follow runs nothing when the owner is gone, and what it sent waits for the next one', async () => {
    const pay = gated();
    const { a, b, line, store, api } = await setUp([[call('pay')], 'Done.'], { tools: [pay], ...BRIEF });
    await next(a.start('Go', c), 'approval_request');
    line.set('dead');
    const follower = b.follow('c');
    const verdicts = Promise.all([follower.steer('By card'), follower.approve('pay')]);
    await expect(follower.result).rejects.toMatchObject({ code: 'owner_lost', cause: { name: 'ConversationError' } });
    expect([await verdicts, pay.runs.length, api.requests.length]).toEqual([[true, true], 0, 1]);
    expect(await store.list({ status: 'running', orphaned: true })).toMatchObject([{ id: 'c' }]);
    expect((await b.resume('c').result).stopReason).toBe('end_turn');
    expect([await inputsOf(b), pay.runs.length]).toEqual([['Go', 'By card'], 1]);
  });

  test('steering that was accepted while the lease had lapsed outlives the late last write of the old owner', async () => {
    const end = gate();
    const { a, b, line, store } = await setUp([[{ text: ['Half', end, '.'] }], 'Steered.'], BRIEF);
    const late = a.start('Go', c);
    await next(late, 'text_delta');
    line.set('frozen');
    end.open();
    await until(async () => (await store.list({ orphaned: true })).length > 0);
    expect(await b.follow('c').steer('Keep me')).toBe(true);
    line.set('up');
    await expect(late.result).rejects.toMatchObject({ code: 'store_conflict' });
    await b.resume('c').result;
    expect(await inputsOf(b)).toEqual(['Go', 'Keep me']);
  });

  test('steering that is repeated after its Exchange has ended does not enter the next', async () => {
    const { a, b } = await setUp([[call('pay')], 'Done.', [call('pay', 'again')], 'Done.'], { tools: [gated()] });
    for (const prompt of ['Go', 'Again']) {
      await a.run(prompt, c);
      expect(await b.follow('c').steer('Be brief', { id: 's' })).toBe(true);
      await a.resume('c', { onApproval: () => true }).result;
    }
    expect(await inputsOf(b)).toEqual(['Go', 'Be brief', 'Again']);
  });

  test('a denial that was accepted while the lease had lapsed stands against the old owner', async () => {
    const pay = gated();
    const { a, b, line, store } = await setUp([[call('pay')], 'Done.'], { tools: [pay], ...BRIEF });
    const late = a.start('Go', c);
    await next(late, 'approval_request');
    line.set('frozen');
    await until(async () => (await store.list({ orphaned: true })).length > 0);
    expect(await b.follow('c').deny('pay')).toBe(true);
    const approved = late.approve('pay');
    line.set('up');
    expect(await approved).toBe(false);
    await b.resume('c').result;
    expect(pay.runs).toEqual([]);
  });

  test('an edited approval that waits in the inbox comes before the decisions of the resume that finds it', async () => {
    const pay = gated();
    const { a, b } = await setUp([[call('pay')], 'Done.'], { tools: [pay] });
    await a.run('Go', c);
    expect(await b.follow('c').approve('pay', { input: { path: 'edited' } })).toBe(true);
    const resumed = a.resume('c', approval);
    expect(await resumed.deny('pay')).toBe(false);
    await resumed.result;
    expect(pay.runs).toMatchObject([{ input: { path: 'edited' } }]);
  });

  test('a decision through a resume that takes over is true only once the log has it', async () => {
    const { a, b, line } = await setUp([[call('pay')], 'Done.'], { tools: [gated()], ...BRIEF });
    await next(a.start('Go', c), 'approval_request');
    line.set('dead');
    const resumed = b.with({ leaseMs: 15_000 }).resume('c');
    expect(await resumed.approve('pay')).toBe(true);
    expect((await b.load('c')).pendingApprovals).toEqual([]);
    expect((await resumed.result).stopReason).toBe('end_turn');
  });

  test('follow gives the result of a suspended Exchange, and the first decision left for it stands', async () => {
    const pay = gated();
    const { a, b } = await setUp([[call('pay')], 'Done.'], { tools: [pay] });
    const suspended = await a.run('Go', c);
    const follower = b.follow('c');
    expect(await follower.result).toEqual(suspended);
    expect([await follower.deny('pay'), await follower.approve('pay')]).toEqual([true, false]);
    await expect(a.resume('c', approval).result).rejects.toMatchObject({ code: 'already_decided' });
    const result = await a.resume('c').result;
    expect([await b.follow('c').result, pay.runs]).toEqual([result, []]);
  });

  test("a resume that follows keeps to its own onApproval, whether that is 'suspend' or a function", async () => {
    const pay = gated();
    const { a, b } = await setUp([[call('pay')], 'Done.'], { tools: [pay] });
    const owner = a.start('Go', c);
    await next(owner, 'approval_request');
    expect(await b.resume('c', { onApproval: 'suspend' }).result).toMatchObject({
      stopReason: 'suspended',
      pendingApprovals: [{ toolCallId: 'pay' }],
    });
    const onApproval = () => Promise.reject(new Error('No directory.'));
    await expect(b.resume('c', { onApproval }).result).rejects.toMatchObject({ code: 'hook_error' });
    expect(await b.resume('c', { onApproval: () => true }).result).toEqual(await owner.result);
    expect(pay.runs).toHaveLength(1);
  });

  test('a follower is told when its conversation is deleted, and follow refuses one that never was', async () => {
    const { a, b, store } = await setUp([[gate()]]);
    await expect(b.follow('c').result).rejects.toMatchObject({ code: 'unknown_conversation' });
    await a.start('Go', c).accepted;
    const follower = b.follow('c');
    await follower.accepted;
    await store.delete('c');
    await expect(follower.result).rejects.toMatchObject({ code: 'unknown_conversation' });
    await until(async () => (await inboxOf(store)).length === 0);
  });

  test('a result that comes after "outcome unknown" is a notification before the next model call', async () => {
    const [pay, read] = [slowTool('pay'), slowTool('read')];
    const script = [[call('pay')], [call('read')], 'Done.', 'Next.'];
    const { a, b, line, store, api } = await setUp(script, { tools: [pay.tool, read.tool], ...BRIEF });
    const late = a.start('Go', c);
    await pay.began;
    line.set('frozen');
    const resumed = b.with({ leaseMs: 15_000 }).resume('c');
    await read.began;
    line.set('up');
    await expect(late.result).rejects.toMatchObject({ code: 'store_conflict' });
    pay.finish('Receipt 42');
    await until(() => resumed.actor.getSnapshot().context.notices.length > 0);
    read.finish('Read');
    await resumed.result;
    expect(resultsIn(api.requests[1].messages)[0].content).toContain('outcome unknown');
    expect(JSON.stringify(api.requests[2].messages.at(-1))).toMatch(/Automated notification.*pay.*Receipt 42/);
    const { messages } = await b.run('More', c);
    expect([JSON.stringify(messages).split('Receipt 42').length - 1, pay.runs.length]).toEqual([1, 1]);
    await until(async () => (await inboxOf(store)).length === 0);
  });
}
