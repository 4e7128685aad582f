import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { defineTool, memoryStore, toolResult } from 'turnchart';
import { createActivities, createConversationClient } from 'turnchart/temporal';
import { gate } from 'turnchart/testing';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { createMachine } from 'xstate';
import * as z from 'zod';
import { startTemporal } from '../../examples/temporal/servers/temporal.ts';
import { call } from '../store/scripts.ts';
import { deferred, never, resultsIn, scripted, spyTool } from '../support/agent.ts';
import { CHOOSE, IDENTIFY, returnsTools } from '../workflow/returns.ts';

const logger = new DefaultLogger('ERROR');
Runtime.install({ logger });
const temporal = await startTemporal({ 'limit.historyCount.suggestContinueAsNew': 60 });
afterAll(() => temporal.stop());
let workflowBundle: { code: string };
beforeAll(async () => {
  workflowBundle = await bundleWorkflowCode({ workflowsPath: `${process.cwd()}/src/temporal/workflow.ts`, logger });
});

const textOf = (value) =>
  value instanceof Uint8Array
    ? Buffer.from(value).toString()
    : typeof value === 'object'
      ? Object.values(value ?? {})
          .map(textOf)
          .join()
      : String(value);

const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 50 });

async function setUp(script, tools = [], store = memoryStore(), options = {}) {
  const id = randomUUID();
  const { agent, api } = scripted(script, { tools, store, ...options });
  const events = [];
  const conversations = createConversationClient({
    client: temporal.client,
    store,
    taskQueue: id,
    heartbeatTimeoutMs: 5000,
  });
  async function startWorker(options = {}, workerOptions = {}) {
    const connection = await NativeConnection.connect({ address: temporal.address });
    const onEvent = (event, conversationId) => events.push({ ...event, conversationId });
    const activities = createActivities({ agent, store, onEvent, ...options });
    const worker = await Worker.create({ connection, taskQueue: id, workflowBundle, activities, ...workerOptions });
    const stopped = worker.run().finally(() => connection.close());
    const stop = () => {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return stopped;
    };
    onTestFinished(stop);
    return { worker, stop };
  }
  return {
    ...{ id, agent, api, store, events, conversations, startWorker },
    workflow: temporal.client.workflow.getHandle(`turnchart:${id}`),
    awaitsApproval: () => until(async () => (await conversations.status(id)).state === 'awaiting_approval'),
    awaitsResult: () =>
      until(() => conversations.status(id).then((status) => status.state === 'awaiting_result' && status)),
    inbox: async () => (await store.poll([id]))[0].inbox,
    inputs: async () =>
      (await agent.load(id)).transcript.filter(({ type }) => type === 'input').map(({ text }) => text),
    stops: async () =>
      (await store.load(id)).filter(({ type }) => type === 'exchange_ended').map(({ stopReason }) => stopReason),
  };
}

test('input sent with no worker up runs in order, once for each id, and leaves the inbox empty', async () => {
  const { id, conversations, startWorker, inputs, store, events, agent, inbox } = await setUp(['One.', 'Two.']);
  expect(await conversations.status(id)).toEqual({
    state: 'idle',
    inputs: [],
    awaiting: [],
    last: null,
    pendingResults: [],
  });
  await conversations.send(id, 'First', { id: 'a' });
  await conversations.send(id, 'First', { id: 'a' });
  await conversations.send(id, 'Second', { id: 'b', kind: 'reminder' });
  expect([await store.list(), (await inbox()).length]).toEqual([[], 3]);
  await startWorker();
  expect(await conversations.whenIdle(id)).toMatchObject({
    state: 'idle',
    last: { exchangeId: 'b', stopReason: 'end_turn' },
  });
  await conversations.send(id, 'First', { id: 'a' });
  await conversations.whenIdle(id);
  expect(await inputs()).toEqual(['First', 'Second']);
  expect((await agent.load(id)).transcript[2].actor).toBe('system');
  expect(await store.list()).toMatchObject([{ id, status: 'idle' }]);
  expect(await inbox()).toEqual([]);
  expect(events).toContainEqual(
    expect.objectContaining({ type: 'text_delta', text: 'Two.', exchangeId: 'b', conversationId: id }),
  );
});

test("a 3 MB prompt and a denial's reason reach the model, and no content reaches Temporal", async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { id, conversations, startWorker, awaitsApproval, api, workflow } = await setUp(
    [[{ ...call('pay'), input: { a: 'private' } }], 'private'],
    [pay],
  );
  await startWorker();
  await conversations.send(id, 'private '.repeat(400_000));
  await awaitsApproval();
  await conversations.deny(id, 'pay', 'private reason', { by: 'private' });
  await conversations.approve(id, 'pay');
  await conversations.whenIdle(id);
  expect(api.requests[1].messages[0].content).toHaveLength(3_200_000);
  expect([resultsIn(api.requests[1].messages)[0].content, pay.runs]).toEqual([
    expect.stringContaining('private reason'),
    [],
  ]);
  const history = textOf(await workflow.fetchHistory());
  expect([history.includes('"awaiting":["pay"]'), history.includes('private')]).toEqual([true, false]);
});

test('an Exchange that awaits approval holds no worker, and goes on in another with its own context', async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { id, agent, conversations, startWorker, awaitsApproval, workflow, inputs } = await setUp(
    [[call('pay')], 'Paid.'],
    [pay],
  );
  const first = await startWorker();
  await conversations.send(id, 'Pay', { id: 'a' });
  await awaitsApproval();
  await conversations.approve(id, 'some other call');
  await awaitsApproval();
  expect(await conversations.status(id)).toMatchObject({ inputs: ['a'], awaiting: ['pay'] });
  expect((await workflow.describe()).raw.pendingActivities).toEqual([]);
  await first.stop();
  await conversations.steer(id, 'By card');
  await conversations.approve(id, 'pay');
  await startWorker({ agent: (conversationId) => agent.with({ context: { conversationId } }) });
  expect((await conversations.whenIdle(id)).last).toEqual({ exchangeId: 'a', stopReason: 'end_turn' });
  expect([pay.runs.map(({ context }) => context), await inputs()]).toEqual([
    [{ conversationId: id }],
    ['Pay', 'By card'],
  ]);
});

test('steering and a decision reach an Exchange while one of its tools runs', async () => {
  const release = deferred();
  const [slow, pay] = [spyTool('slow', { run: () => release.promise }), spyTool('pay', { needsApproval: true })];
  const { id, conversations, startWorker, events, inputs, stops } = await setUp(
    [[call('slow'), call('pay')], 'Done.'],
    [slow, pay],
  );
  await startWorker();
  await conversations.send(id, 'Go');
  await until(() => events.some(({ type }) => type === 'approval_request'));
  for (const _ of [1, 2]) await conversations.steer(id, 'Be brief', { id: 's' });
  await conversations.approve(id, 'pay');
  await until(() => pay.runs.length > 0);
  release.resolve();
  await conversations.whenIdle(id);
  expect([await inputs(), await stops()]).toEqual([['Go', 'Be brief'], ['end_turn']]);
});

test('steering that comes too late gets an Exchange of its own', async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { id, agent, conversations, startWorker, awaitsApproval, inputs, stops } = await setUp(
    [[call('pay')], 'Noted.'],
    [pay],
  );
  await startWorker({ agent: agent.with({ maxTurns: 1 }) });
  await conversations.send(id, 'Go');
  await awaitsApproval();
  await conversations.steer(id, 'One more thing');
  await conversations.approve(id, 'pay');
  await conversations.whenIdle(id);
  expect([await inputs(), await stops()]).toEqual([
    ['Go', 'One more thing'],
    ['max_turns', 'end_turn'],
  ]);
});

test('abort keeps the streamed text, and spares the input that follows', async () => {
  const { id, agent, conversations, startWorker, events, stops } = await setUp([
    [{ text: ['Hel', gate(), 'lo'] }],
    'Next.',
  ]);
  await startWorker();
  await conversations.send(id, 'Go');
  await until(() => events.some(({ type }) => type === 'text_delta'));
  await conversations.abort(id);
  await conversations.send(id, 'Instead');
  await conversations.whenIdle(id);
  expect(await stops()).toEqual(['aborted', 'end_turn']);
  expect((await agent.load(id)).transcript.map(({ text }) => text)).toEqual(['Go', 'Hel', 'Instead', 'Next.']);
});

test('abort stops only the input that was in hand, even if no worker has begun it', async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { id, conversations, startWorker, awaitsApproval, stops } = await setUp([[call('pay')]], [pay]);
  await conversations.abort(id);
  await conversations.send(id, 'Spared');
  const { stop } = await startWorker();
  await awaitsApproval();
  await conversations.abort(id);
  await conversations.whenIdle(id);
  await stop();
  await conversations.send(id, 'Never sent');
  await conversations.abort(id);
  await startWorker();
  await conversations.whenIdle(id);
  expect([await stops(), pay.runs]).toEqual([['aborted', 'aborted'], []]);
});

test('cancelling the workflow aborts the running tool and each queued input', async () => {
  const slow = spyTool('slow', { run: never });
  const { id, conversations, startWorker, workflow, inputs, stops, api } = await setUp([[call('slow')]], [slow]);
  await startWorker();
  await conversations.send(id, 'Go');
  await conversations.send(id, 'Queued');
  await until(() => slow.runs.length > 0);
  await workflow.cancel();
  await expect(workflow.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  expect([slow.runs[0].signal.aborted, api.requests.length]).toEqual([true, 1]);
  expect([await inputs(), await stops()]).toEqual([
    ['Go', 'Queued'],
    ['aborted', 'aborted'],
  ]);
});

test("a worker's shutdown lets the running tool finish and suspends, and steering is not doubled by the retry", async () => {
  const release = deferred();
  const slow = spyTool('slow', { run: () => release.promise });
  const { id, agent, store, conversations, startWorker, inputs, stops, api } = await setUp(
    [[call('slow')], 'Done.'],
    [slow],
  );
  const first = await startWorker();
  await conversations.send(id, 'Go');
  await conversations.steer(id, 'Be brief');
  await until(
    async () => slow.runs.length > 0 && (await store.load(id)).some(({ type }) => type === 'steering_accepted'),
  );
  const stopped = first.stop();
  await until(() => first.worker.getState() !== 'RUNNING' && first.worker.getState() !== 'STOPPING');
  await new Promise((resolve) => setTimeout(resolve, 1000));
  release.resolve('finished');
  await stopped;
  expect([(await agent.load(id)).status, api.requests.length]).toEqual(['suspended', 1]);
  await startWorker();
  await conversations.whenIdle(id);
  expect(resultsIn((await agent.load(id)).messages)[0].content).toBe('finished');
  expect([await inputs(), await stops(), slow.runs.length]).toEqual([['Go', 'Be brief'], ['end_turn'], 1]);
});

test("an API's error ends its Exchange and the next input runs, while a store's error is tried again", async () => {
  const memory = memoryStore();
  const unconfirmed = new Set(['exchange_started', 'exchange_ended']);
  const append = async (id, length, records, ...rest) => {
    await memory.append(id, length, records, ...rest);
    if (records.some(({ type }) => unconfirmed.delete(type))) throw new Error('The connection dropped.');
  };
  const { id, conversations, startWorker, inputs, stops } = await setUp([{ status: 401 }, 'Fine.'], [], {
    ...memory,
    append,
  });
  await startWorker();
  for (const prompt of ['First', 'Second']) await conversations.send(id, prompt);
  await conversations.whenIdle(id);
  expect([await inputs(), await stops(), unconfirmed.size]).toEqual([['First', 'Second'], ['error', 'end_turn'], 0]);
});

test('an Exchange that began outside Temporal is finished before new input', async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { id, agent, conversations, startWorker, awaitsApproval, inputs } = await setUp(
    [[call('pay')], 'Paid.', 'Fine.'],
    [pay],
  );
  await agent.run('Outside', { conversationId: id });
  await startWorker();
  await conversations.send(id, 'Inside');
  await awaitsApproval();
  await conversations.approve(id, 'pay');
  await conversations.whenIdle(id);
  expect([await inputs(), pay.runs.length]).toEqual([['Outside', 'Inside'], 1]);
});

test('what release 0.1 staged for a workflow is delivered, and then deleted', async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { id, conversations, store, startWorker, awaitsApproval, inputs } = await setUp(
    [[call('pay')], 'Paid.'],
    [pay],
  );
  async function orderAsReleased(order, content) {
    const key = randomUUID();
    await store.append(`.turnchart/staged/${key}`, 0, [{ v: 1, type: 'staged', status: 'idle', content }]);
    await temporal.client.workflow.signalWithStart('turnchartConversation', {
      workflowId: `turnchart:${id}`,
      taskQueue: id,
      args: [{ conversationId: id, heartbeatTimeoutMs: 5000 }],
      signal: 'order',
      signalArgs: [{ ...order, key }],
    });
  }
  await orderAsReleased({ type: 'send', id: 'a' }, { prompt: 'Pay' });
  await startWorker();
  await awaitsApproval();
  await orderAsReleased({ type: 'steer', id: 'b' }, { prompt: 'By card' });
  await orderAsReleased({ type: 'decide' }, { toolCallId: 'pay', approved: true });
  await conversations.whenIdle(id);
  expect([await inputs(), pay.runs.length]).toEqual([['Pay', 'By card'], 1]);
  expect(await store.list({ prefix: '.turnchart/' })).toEqual([]);
});

test('the history of a Temporal workflow that release 0.1 ran still replays', async () => {
  // It holds an approval, input that came while it waited, and an abort in mid-run.
  const history = JSON.parse(readFileSync('test/fixtures/temporal-history-0.1.json', 'utf8'));
  await expect(Worker.runReplayHistory({ workflowBundle }, history, 'turnchart:c')).resolves.toBeUndefined();
});

test('a long conversation continues as new, with its queue', async () => {
  const { id, conversations, startWorker, inputs, workflow } = await setUp(() => 'Fine.');
  const prompts = Array.from({ length: 20 }, (_, n) => `Input ${n}`);
  for (const prompt of prompts) await conversations.send(id, prompt);
  await startWorker();
  await conversations.whenIdle(id);
  expect(await inputs()).toEqual(prompts);
  const { events } = await workflow.fetchHistory();
  expect(events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).toMatch(/^[\w-]{36}$/);
});

test('what no worker could run is refused at once, and nothing is posted', async () => {
  const { id, agent, conversations, inbox } = await setUp([]);
  await expect(conversations.send(id, ' ')).rejects.toThrow('The prompt is blank');
  await expect(conversations.send(id, 'Hi', { kind: 'system' })).rejects.toThrow('at kind');
  await expect(conversations.steer(id, 'Hi', { id: ' ' })).rejects.toThrow('at id');
  await expect(conversations.approve(id, undefined)).rejects.toThrow('at toolCallId');
  for (const bad of ['', 'a\0', '\ud800', 'a'.repeat(241), 7])
    await expect(conversations.send(bad, 'Hi')).rejects.toThrow('at conversationId');
  expect(await inbox()).toEqual([]);
  expect(() => createConversationClient({ client: temporal.client, taskQueue: 'a' })).toThrow('at store');
  expect(() => createActivities({ agent })).toThrow('`store` must be');
});

const askTool = (policy) =>
  defineTool({ name: 'ask', description: 'Asks', input: z.looseObject({}), output: z.string(), ...policy });

/** An agent with this script and `ask`, or one whose sub-agent has them. */
function setUpAsking(isNested, script, policy) {
  if (!isNested) return setUp(script, [askTool(policy)]);
  const helper = scripted(script, { tools: [askTool(policy)] }).agent.asTool({
    name: 'helper',
    description: 'Helps',
    input: z.object({ path: z.string() }),
    prompt: ({ path }) => path,
  });
  return setUp([[call('helper')], 'Thanks.'], [helper]);
}

test.each([false, true])('a call waits with no worker until a valid result comes (nested: %s)', async (isNested) => {
  const input = { question: 'private '.repeat(300_000) };
  const script = [[{ ...call('ask'), input }], ({ history }) => resultsIn(history)[0].content];
  const { id, conversations, startWorker, awaitsResult, workflow, events, inbox } = await setUpAsking(isNested, script);
  await startWorker();
  await conversations.send(id, 'Go');
  expect((await awaitsResult()).pendingResults).toEqual([{ toolCallId: 'ask', name: 'ask', input }]);
  expect((await workflow.describe()).raw.pendingActivities).toEqual([]);
  await expect(conversations.provideResult(id, 'ask', { output: 7 })).rejects.toMatchObject({
    code: 'invalid_result',
    message: expect.stringContaining('expected string'),
  });
  expect(await conversations.provideResult(id, 'another', { output: 'Red' })).toBe(false);
  await awaitsResult();
  expect(await conversations.provideResult(id, 'ask', { output: 'private blue' })).toBe(true);
  expect(await conversations.provideResult(id, 'ask', { output: 'Red' })).toBe(false);
  expect(await conversations.whenIdle(id)).toMatchObject({ last: { stopReason: 'end_turn' }, pendingResults: [] });
  expect(events).toContainEqual(expect.objectContaining({ type: 'text_delta', text: 'private blue' }));
  expect([await inbox(), textOf(await workflow.fetchHistory()).includes('private')]).toEqual([[], false]);
});

test('a result reaches an Exchange while a sibling runs, and one that is given with no worker up is kept', async () => {
  const release = deferred();
  const { id, conversations, startWorker, awaitsResult, events, agent } = await setUp(
    [[call('slow'), call('ask', 'a'), call('ask', 'b')], 'Done.'],
    [spyTool('slow', { run: () => release.promise }), askTool()],
  );
  const first = await startWorker();
  await conversations.send(id, 'Go');
  await until(() => events.some(({ type }) => type === 'result_request'));
  expect(await conversations.provideResult(id, 'a', { error: 'No answer' })).toBe(true);
  release.resolve('Slow');
  await awaitsResult();
  await first.stop();
  const signal = AbortSignal.abort(new Error('Enough'));
  await expect(conversations.provideResult(id, 'b', { output: 'Blue' }, { signal })).rejects.toThrow('Enough');
  await startWorker();
  await conversations.whenIdle(id);
  expect(resultsIn((await agent.load(id)).messages).map(({ content }) => content)).toEqual([
    'Slow',
    'No answer',
    'Blue',
  ]);
});

test.each([false, true])("a timer ends a suspended call at its result's deadline (nested: %s)", async (isNested) => {
  const script = [[call('ask')], 'Too late.'];
  const { id, conversations, startWorker, events } = await setUpAsking(isNested, script, { timeoutMs: 1500 });
  await startWorker();
  await conversations.send(id, 'Go');
  expect((await conversations.whenIdle(id)).last.stopReason).toBe('end_turn');
  const ends = events.filter(({ type, name }) => type === 'tool_end' && name === 'ask');
  expect([ends[0], ends.at(-1)]).toMatchObject([
    { outcome: 'suspended' },
    { outcome: 'failed', content: expect.stringContaining('in time') },
  ]);
});

test('new input runs after the Exchange that waited was finished outside Temporal', async () => {
  const { id, agent, conversations, startWorker, awaitsResult, inputs } = await setUp(
    [[call('ask')], 'Thanks.', 'Fine.'],
    [askTool()],
  );
  await startWorker();
  await conversations.send(id, 'First');
  await awaitsResult();
  await agent.resume(id, { results: [{ toolCallId: 'ask', output: 'Blue' }] }).result;
  await conversations.send(id, 'Second');
  await conversations.whenIdle(id);
  expect(await inputs()).toEqual(['First', 'Second']);
});

function setUpReturns(script, refundPolicy) {
  const parts = returnsTools(refundPolicy);
  return setUp(script, parts.tools, undefined, parts).then((made) => ({
    ...made,
    refund: parts.tools[2],
  }));
}

test("a host's event reaches the workflow while the conversation runs, is idle or waits", async () => {
  const held = gate();
  const { id, conversations, startWorker, awaitsApproval, workflow, inbox, refund } = await setUpReturns(
    [[IDENTIFY, CHOOSE], [held, 'Sure?'], [call('refund')], 'Not refunded.'],
    { needsApproval: true },
  );
  const send = (type, options) => conversations.sendEvent(id, { type, note: 'private' }, options);
  await startWorker();
  await conversations.send(id, 'Return it', { workflowInput: { shop: 'private' } });
  await until(async () => (await conversations.status(id)).workflow?.value === 'confirming');
  expect([await send('confirmed', { id: 'once' }), await send('confirmed')]).toEqual([true, false]);
  held.open();
  expect((await conversations.whenIdle(id)).workflow).toMatchObject({ value: 'ready', context: { shop: 'private' } });
  expect(textOf(await workflow.fetchHistory())).not.toContain('private');

  expect([await send('withdrawn'), await send('confirmed', { id: 'once' })]).toEqual([true, true]);
  expect((await conversations.whenIdle(id)).workflow.value).toBe('confirming');
  await expect(send('refund.done')).rejects.toThrow(/belongs to a tool/);
  await send('confirmed');

  await conversations.send(id, 'Refund it');
  await awaitsApproval();
  expect(await send('withdrawn')).toBe(true);
  await conversations.approve(id, 'refund');
  expect((await conversations.whenIdle(id)).workflow.value).toBe('confirming');
  expect([refund.runs, await inbox()]).toEqual([[], []]);
});

test('an input with which the workflow cannot begin is refused, and an event waits for one with which it can', async () => {
  const machine = createMachine({
    context: ({ input }) => ({ shop: input.shop }),
    initial: 'closed',
    states: { closed: { on: { opened: 'open' } }, open: { on: { pay: 'closed' } } },
  });
  const tools = [spyTool('pay')];
  const { id, agent, conversations, startWorker, inputs } = await setUp(['Fine.'], tools);
  const first = await startWorker();
  await conversations.send(id, 'No workflow', { workflowInput: {} });
  expect((await conversations.whenIdle(id)).last.refusal.message).toContain('needs a workflow');
  await first.stop();
  await startWorker({ agent: agent.with({ workflow: { machine, governs: tools } }) });
  await conversations.send(id, 'No input', { id: 'a' });
  expect((await conversations.whenIdle(id)).last).toMatchObject({
    exchangeId: 'a',
    stopReason: 'error',
    refusal: { code: 'workflow_error', message: expect.stringContaining('workflowInput') },
  });
  await expect(conversations.sendEvent(id, { type: 'opened' })).rejects.toMatchObject({ code: 'unknown_conversation' });
  await conversations.send(id, 'Go', { workflowInput: { shop: 'Hats' } });
  expect(await conversations.sendEvent(id, { type: 'opened' })).toBe(true);
  expect([(await conversations.whenIdle(id)).workflow.value, await inputs()]).toEqual(['open', ['Go']]);
});

test('a governed tool may await an event that it sends through Temporal', async () => {
  const run = async () => Promise.reject(new Error(`Sent: ${await conversations.sendEvent(id, { type: 'settled' })}`));
  const script = [[IDENTIFY, CHOOSE], 'Sure?', [call('refund')], 'Done.'];
  const { id, conversations, startWorker, store } = await setUpReturns(script, { run });
  await startWorker();
  await conversations.send(id, 'Return it');
  await conversations.whenIdle(id);
  await conversations.sendEvent(id, { type: 'confirmed' });
  await conversations.send(id, 'Go on');
  expect((await conversations.whenIdle(id)).workflow.value).toBe('refunded');
  expect(JSON.stringify(await store.load(id))).toContain('Sent: true');
});

test('many events keep their order while the Temporal workflow continues as new', async () => {
  const { id, conversations, startWorker, store, inbox } = await setUpReturns([[IDENTIFY, CHOOSE], 'Sure?']);
  const first = await startWorker();
  await conversations.send(id, 'Return it');
  await conversations.whenIdle(id);
  await first.stop();
  const signal = AbortSignal.abort();
  for (let n = 0; n < 12; n++)
    await expect(conversations.sendEvent(id, { type: n % 2 ? 'withdrawn' : 'confirmed', n }, { signal })).rejects.toBe(
      signal.reason,
    );
  await startWorker();
  await conversations.whenIdle(id);
  const taken = (await store.load(id)).filter(({ isHosts }) => isHosts).map(({ event }) => event.n);
  expect([taken, await inbox()]).toEqual([[...Array(12).keys()], []]);
});

test("an approver's input is what runs", async () => {
  const pay = spyTool('pay', { needsApproval: true });
  const { id, conversations, startWorker, awaitsApproval } = await setUp([[call('pay')], 'Paid.'], [pay]);
  await startWorker();
  await conversations.send(id, 'Pay');
  await awaitsApproval();
  await conversations.approve(id, 'pay', { input: { amount: 5 } });
  await conversations.whenIdle(id);
  expect(pay.runs.map(({ input }) => input)).toEqual([{ amount: 5 }]);
});

test("a brief, a result's data, a server tool and stopWhen hold across a suspension", async () => {
  const chart = spyTool('chart', { run: () => toolResult({ content: 'Shown', data: { points: 3 } }) });
  const search = { serverTool: 'web_search', input: { query: 'hats' }, result: [] };
  const { id, agent, api, conversations, startWorker, awaitsResult } = await setUp(
    [[search, call('chart'), call('ask')]],
    [chart, askTool(), spyTool('pay'), { type: 'web_search_20250305', name: 'web_search' }],
    undefined,
    {
      hooks: { beforeLlmCall: () => ({ tools: ['ask', 'chart', 'web_search'], guidance: 'Ask first.' }) },
      stopWhen: ({ lastCalls, llmCalls }) =>
        lastCalls[0].data.points === 3 && llmCalls[0].rawUsage.server_tool_use.web_search_requests === 1,
    },
  );
  await startWorker();
  await conversations.send(id, 'Go');
  await awaitsResult();
  await conversations.provideResult(id, 'ask', { output: 'Blue' });
  expect((await conversations.whenIdle(id)).last.stopReason).toBe('stop_condition');
  expect(api.requests.map(({ offered, guidance }) => [offered.includes('pay'), guidance])).toEqual([
    [false, ['Ask first.']],
  ]);
  expect((await agent.load(id)).transcript.map(({ type }) => type)).toContain('server_tool_result');
});
