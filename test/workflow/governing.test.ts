import { createView, defineTool, memoryStore, toolResult } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { assign, createActor, createMachine, raise, sendTo, toPromise } from 'xstate';
import * as z from 'zod';
import { collect, deferred, never, next, resultsIn, scripted, settled, spyTool, tick } from '../support/agent.ts';
import { CHOOSE, changesIn, IDENTIFY, READY, REFUND, returnsAgent } from './returns.ts';

function governedBy(config, script, options = {}, tool = spyTool('go')) {
  return scripted(script, { tools: [tool], workflow: { machine: createMachine(config), governs: [tool] }, ...options });
}

describe('a workflow', () => {
  it('offers what its state allows, tells a model that skips ahead where it stands, and goes in order', async () => {
    const tv = { tool: 'choose', input: { sku: 'tv' } };
    const { agent, api, refund } = returnsAgent([
      [REFUND],
      [IDENTIFY, tv, CHOOSE, REFUND, { tool: 'faq' }],
      'Confirm?',
    ]);
    const exchange = agent.start('Go', { workflowInput: { shop: 'Hats' } });
    const [view, events] = [createView(exchange.actor), collect(exchange)];
    const { messages, workflow } = await exchange.result;
    expect(workflow).toEqual({
      value: 'confirming',
      context: { shop: 'Hats', customer: { id: 7 } },
      status: 'active',
      tags: [],
    });
    expect(view.getSnapshot().workflow).toEqual(workflow);
    expect(changesIn(events)).toEqual(['identify', 'identify.done', 'choose']);
    expect(api.requests.map(({ offered, guidance }) => `${offered} ${guidance}`)).toEqual([
      'identify,faq Find the customer first.',
      'identify,faq Find the customer first.',
      'faq Wait for the customer.',
    ]);
    expect(resultsIn(messages).map(({ content }) => content.replace(/^The call was denied.*Reason: /, ''))).toEqual([
      'The workflow is in the state "anonymous", which forbids refund. Find the customer first. Of its tools, you may now call: identify.',
      '{"id":7}',
      'The workflow is in the state "choosing", which does not accept choose with this input. Of its tools, you may now call: choose.',
      'choose done',
      'The workflow is in the state "confirming", which forbids refund. Wait for the customer. None of its tools can be called now, so tell the user where things stand.',
      'faq done',
    ]);
    expect(refund.runs).toEqual([]);
  });

  it('is narrowed by beforeLlmCall, and never widened', async () => {
    const hooks = { beforeLlmCall: () => ({ tools: ['refund', 'faq'], guidance: 'Be brief.' }) };
    const { agent, api } = returnsAgent([[IDENTIFY, REFUND], 'Done.'], { hooks });
    const { workflow, messages } = await agent.run('Go');
    expect([api.requests[0].offered, api.requests[0].guidance]).toEqual([
      ['faq'],
      ['Find the customer first.\nBe brief.'],
    ]);
    expect([workflow.value, resultsIn(messages).map(({ is_error }) => is_error)]).toEqual(['anonymous', [true, true]]);
  });

  it.each([
    ['returns', {}, 'refund.done'],
    ['throws', { run: () => Promise.reject(new Error('No funds.')) }, 'refund.error'],
    ['returns an error', { run: () => toolResult({ content: 'No.', isError: true }) }, 'refund.error'],
    ['is in doubt', { run: () => toolResult({ content: 'The line dropped.', isUncertain: true }) }, 'refund.unknown'],
    ['times out', { run: never, timeoutMs: 1 }, 'refund.unknown'],
    ['returns what cannot be sent', { run: () => ({ later: Promise.resolve() }) }, 'refund.unknown'],
    ['is aborted', { run: (_, { context }) => context.abort() ?? never() }, 'refund.unknown'],
  ])('hears once of a call that %s', async (_, policy, outcome) => {
    const context = { abort: () => exchange.abort() };
    const exchange = returnsAgent([[REFUND, REFUND], 'Done.'], {}, policy).agent.start('Go', {
      workflow: READY,
      context,
    });
    const events = collect(exchange);
    await exchange.result;
    expect(changesIn(events)).toEqual(['refund', outcome]);
  });

  it('hears "unknown" of a sub-agent that fails after it has called a tool, and "error" of one that had not', async () => {
    const endAfter = async (script) => {
      const refund = scripted(script, { tools: [spyTool('pay')] }).agent.asTool({ name: 'refund', description: '' });
      const exchange = returnsAgent([[{ ...REFUND, input: { prompt: 'Pay' } }], 'Done.'], {}, refund).agent.start(
        'Go',
        { workflow: READY },
      );
      const events = collect(exchange);
      await exchange.result;
      return changesIn(events).at(-1);
    };
    expect([await endAfter([[{ tool: 'pay' }], { status: 403 }]), await endAfter([{ status: 403 }])]).toEqual([
      'refund.unknown',
      'refund.error',
    ]);
  });

  it.each([
    [{ type: 'object', properties: { n: { type: 'number' } } }, '{"n":1e999}'],
    [z.object({ n: z.string().transform(Number) }), '{"n":"many"}'],
  ])('lets no number past a guard that JSON would turn into null', async (input, rawInput) => {
    const go = spyTool('go', { input });
    const config = { on: { go: { guard: ({ event }) => event.input.n <= 100 } } };
    const { messages } = await governedBy(config, [[{ tool: 'go', rawInput }], 'Done.'], {}, go).agent.run('Go');
    expect([go.runs, resultsIn(messages)[0].content]).toEqual([[], expect.stringMatching(/not finite/)]);
  });

  it('offers nothing that one region forbids, and forgets a remembered state that is gone', async () => {
    const config = { type: 'parallel', on: { go: {} }, states: { a: { on: { go: undefined } }, b: {} } };
    const { agent, api } = governedBy(config, ['Done.']);
    await agent.run('Go', { workflow: { value: { a: {}, b: {} }, historyValue: { old: [{ id: 'gone' }] } } });
    expect(api.requests[0].offered).toEqual([]);
  });

  it('gets what afterToolCall left of a result, and "unknown" if that hook throws', async () => {
    const run = (afterToolCall) =>
      settled(returnsAgent([[IDENTIFY], 'Done.'], { hooks: { afterToolCall } }).agent.run('Go'));
    expect((await run(() => undefined)).workflow.context.customer).toEqual({ id: 7 });
    expect((await run(() => ({ content: { id: 0 } }))).workflow.context.customer).toEqual({ id: 0 });
    expect(await run(() => Promise.reject(new Error('No.')))).toMatchObject({
      stopReason: 'error',
      workflow: { value: 'anonymous' },
    });
  });

  it('asks no approval for what it would refuse, judges again after one, and hears nothing of a denial', async () => {
    const { agent, refund } = returnsAgent([[REFUND], [REFUND], [REFUND], 'Done.'], {}, { needsApproval: true });
    const exchange = agent.start('Go', { workflow: READY });
    const events = collect(exchange);
    await exchange.deny((await next(exchange, 'approval_request')).toolCallId);
    const { toolCallId } = await next(exchange, 'approval_request');
    expect(await exchange.sendEvent({ type: 'withdrawn' })).toBe(true);
    await exchange.approve(toolCallId);
    await exchange.result;
    expect([refund.runs, changesIn(events)]).toEqual([[], ['withdrawn']]);
    expect(events.filter(({ type }) => type === 'approval_request')).toHaveLength(2);
  });

  it('judges the input that an approver changed', async () => {
    const go = spyTool('go', { needsApproval: true });
    const config = { on: { go: { guard: ({ event }) => event.input.n < 5 } } };
    const { agent } = governedBy(
      config,
      [
        [
          { tool: 'go', input: { n: 1 } },
          { tool: 'go', input: { n: 9 } },
        ],
        'Done.',
      ],
      {},
      go,
    );
    const asked = [];
    await agent.run('Go', { onApproval: ({ input }) => asked.push(input) && { approved: true, input: { n: 7 } } });
    expect([asked, go.runs]).toEqual([[{ n: 1 }], []]);
  });

  it("makes a host's event wait for the call in flight", async () => {
    const work = deferred();
    const exchange = returnsAgent([[REFUND], 'Done.'], {}, { run: () => work.promise }).agent.start('Go', {
      workflow: READY,
    });
    const events = collect(exchange);
    await next(exchange, 'tool_start');
    const sent = ['confirmed', 'settled'].map((type) => exchange.sendEvent({ type }));
    work.reject(new Error('No funds.'));
    expect(await Promise.all(sent)).toEqual([false, true]);
    expect(changesIn(events)).toEqual(['refund', 'refund.error', 'settled']);
    expect((await exchange.result).workflow.status).toBe('done');
    expect(await exchange.sendEvent({ type: 'settled' })).toBe(false);
  });

  describe('stores an event that the call in flight sends and awaits, and judges it after the outcome', () => {
    const fail = () => Promise.reject(new Error('No funds.'));
    const ways = {
      'on the handle': ({ exchange }) => exchange.sendEvent({ type: 'settled' }),
      'through the agent': ({ agent, id }) => agent.sendEvent(id, { type: 'settled' }),
      'on a follower': ({ agent, id }) => agent.follow(id).sendEvent({ type: 'settled' }),
    };
    const withClerk = (options) => {
      const clerk = scripted([[{ tool: 'pay' }], { status: 401 }], options).agent;
      const call = { tool: 'refund', input: { prompt: 'Pay' } };
      return returnsAgent([[call], 'Done.'], {}, clerk.asTool({ name: 'refund', description: 'Pay' }));
    };
    const senders = {
      'its tool': (send) => returnsAgent([[REFUND], 'Done.'], {}, { run: () => tick().then(send).then(fail) }),
      afterToolCall: (send) =>
        returnsAgent([[REFUND], 'Done.'], { hooks: { afterToolCall: async () => void (await send()) } }, { run: fail }),
      "its sub-agent's tool": (send) => withClerk({ tools: [spyTool('pay', { needsApproval: true, run: send })] }),
      "its sub-agent's hook": (send) =>
        withClerk({ tools: [spyTool('pay')], stopWhen: () => send().then(() => false) }),
    };
    for (const [way, send] of Object.entries(ways))
      it.each(Object.keys(senders))(`from %s, ${way}`, async (sender) => {
        const [known, answers] = [{}, []];
        const { agent } = senders[sender](async () => answers.push(await send(known)));
        known.agent = agent.with({ store: memoryStore() });
        known.exchange = known.agent.start('Go', { workflow: READY });
        known.exchange.on('approval_request', ({ toolCallId }) => known.exchange.approve(toolCallId));
        known.id = (await next(known.exchange, 'exchange_start')).conversationId;
        expect([(await known.exchange.result).workflow.value, answers]).toEqual(['refunded', [true]]);
      });
  });

  it("stores an event that onApproval sends and awaits for a governed sub-agent's call", async () => {
    const tools = [spyTool('pay', { needsApproval: true })];
    const calls = [{ tool: 'pay' }, { tool: 'pay' }];
    const clerk = scripted([calls, { status: 401 }], { tools }).agent.asTool({ name: 'refund', description: 'Pay' });
    const { agent } = returnsAgent([[{ tool: 'refund', input: { prompt: 'Pay' } }], 'Done.'], {}, clerk);
    const onApproval = () => exchange.sendEvent({ type: 'settled' });
    const exchange = agent.start('Go', { workflow: READY, onApproval });
    expect([(await exchange.result).workflow.value, tools[0].runs.length]).toEqual(['refunded', 2]);
  });

  it("gives the machine's own answer to a listener that hears of a governed call's progress", async () => {
    const run = (_, { progress }) => tick().then(() => progress('Half way'));
    const exchange = returnsAgent([[REFUND], 'Done.'], {}, { run }).agent.start('Go', { workflow: READY });
    const answers = [];
    exchange.on('tool_progress', () => answers.push(exchange.sendEvent({ type: 'settled' })));
    await exchange.result;
    expect(await Promise.all(answers)).toEqual([false]);
  });

  it("asks a call's guard once", async () => {
    const asked = [];
    const on = { go: { guard: ({ event }) => asked.push(event.input.n) > 1, actions: raise({ type: 'went' }) } };
    const calls = [1, 2].map((n) => ({ tool: 'go', input: { n } }));
    const config = { initial: 'a', states: { a: { on: { ...on, went: 'b' } }, b: {} } };
    const { workflow } = await governedBy(config, [calls, 'Done.']).agent.run('Go');
    expect([asked, workflow.value]).toEqual([[1, 2], 'b']);
  });

  it('keeps nested, parallel and history states from one Exchange to the next, through JSON', async () => {
    const config = {
      type: 'parallel',
      states: {
        task: {
          initial: 'open',
          states: {
            open: {
              initial: 'one',
              on: { pause: 'paused', go: {} },
              states: {
                one: { on: { go: 'two' } },
                two: { description: 'Two.', on: { go: undefined } },
                last: { type: 'history' },
              },
            },
            paused: { on: { resume: 'open.last' } },
          },
        },
        mood: { description: 'Be kind.', initial: 'calm', states: { calm: { tags: 'calm' } } },
      },
    };
    const go = spyTool('go');
    const { agent, api } = governedBy(config, [[{ tool: 'go' }], 'One.', [{ tool: 'go' }], 'Two.'], {}, go);
    const first = agent.start('Go');
    first.on('tool_end', () => first.sendEvent({ type: 'pause' }));
    const { messages, workflow } = JSON.parse(JSON.stringify(await first.result));
    const second = agent.start('On', { messages, workflow });
    expect(await second.sendEvent({ type: 'resume' })).toBe(true);
    const result = await second.result;
    expect(result.workflow).toMatchObject({ value: { task: { open: 'two' }, mood: 'calm' }, tags: ['calm'] });
    expect([go.runs.length, api.requests[2].offered, api.requests[2].guidance]).toEqual([1, [], ['Two.\nBe kind.']]);
    expect(resultsIn(result.messages)[1].content).toMatch(/"task.open.two" and "mood.calm", which forbids go/);
  });

  it('works through the conversation machine, which tells its parent and takes events while idle', async () => {
    const { agent, refund } = returnsAgent([[IDENTIFY, CHOOSE], 'Confirm?', [REFUND], 'Paid.']);
    const host = createMachine({
      context: { seen: [] },
      invoke: { id: 'chat', src: agent.conversationMachine },
      on: {
        tell: { actions: sendTo('chat', ({ event }) => event.event) },
        workflow_changed: {
          actions: assign({ seen: ({ context, event }) => [...context.seen, event.workflow.value] }),
        },
      },
    });
    const actor = createActor(host).start();
    const view = createView(actor);
    expect(view.getSnapshot().workflow.value).toBe('anonymous');
    actor.send({ type: 'tell', event: { type: 'input', prompt: 'Go' } });
    await expect.poll(() => view.getSnapshot().result?.text).toBe('Confirm?');
    actor.send({ type: 'tell', event: { type: 'workflow', event: { type: 'refund' } } });
    expect(view.getSnapshot().result.error.code).toBe('workflow_error');
    actor.send({ type: 'tell', event: { type: 'workflow', event: { type: 'confirmed' } } });
    expect(view.getSnapshot().workflow.value).toBe('ready');
    actor.send({ type: 'tell', event: { type: 'input', prompt: 'Yes' } });
    await expect.poll(() => view.getSnapshot().result?.text).toBe('Paid.');
    expect(actor.getSnapshot().context.seen).toEqual([
      'identifying',
      'choosing',
      'confirming',
      'ready',
      'refunding',
      'refunded',
    ]);
    expect(refund.runs).toHaveLength(1);
  });

  it('stores a context that grows with each call in linear space', async () => {
    const add = assign(({ context, event }) => ({
      items: [...context.items, event.input],
      notes: `${context.notes} more`,
      latest: [event.input, ...context.latest].slice(0, 50),
      oldest: [...context.oldest, event.input].slice(-50),
      by: { ...context.by, [event.input.n]: true },
    }));
    const sizeAfter = async (calls) => {
      const store = memoryStore();
      const script = [
        ...Array.from({ length: calls }, (_, n) => [{ tool: 'go', input: { n, text: 'x'.repeat(200) } }]),
        'Done.',
      ];
      const { agent } = governedBy(
        { context: { items: [], latest: [], oldest: [], notes: '', by: {} }, on: { go: { actions: add } } },
        script,
        { store },
      );
      const { workflow } = await agent.run('Go', { conversationId: 'c' });
      expect([workflow.context.items.length, (await agent.load('c')).workflow]).toEqual([calls, workflow]);
      return JSON.stringify(await store.load('c')).length;
    };
    expect((await sizeAfter(100)) / (await sizeAfter(10))).toBeLessThan(10.5);
  });
});

describe('agent.sendEvent', () => {
  it('moves an idle conversation, once for each id, and starts nothing', async () => {
    const store = memoryStore();
    const { agent, api } = returnsAgent([[IDENTIFY, CHOOSE], 'Confirm?', [REFUND], 'Paid.'], { store });
    await expect(agent.sendEvent('c', { type: 'confirmed' })).rejects.toMatchObject({ code: 'unknown_conversation' });
    await agent.run('Go', { conversationId: 'c' });
    const twice = await Promise.all([1, 2].map(() => agent.sendEvent('c', { type: 'confirmed' })));
    expect(twice.sort()).toEqual([false, true]);
    for (const type of ['withdrawn', 'confirmed', 'withdrawn'])
      expect(await agent.sendEvent('c', { type }, { id: type })).toBe(true);
    expect(await agent.load('c')).toMatchObject({ status: 'idle', workflow: { value: 'ready' } });
    expect(api.requests).toHaveLength(2);
    expect((await agent.load(await agent.fork('c'))).workflow.value).toBe('ready');
    expect((await agent.run('Yes', { conversationId: 'c' })).workflow.status).toBe('done');
  });

  it('takes an id that it has refused before, and shows a follower and a storedMachine the latest state', async () => {
    const { agent } = returnsAgent([[REFUND], 'Done.'], { store: memoryStore() }, { needsApproval: true });
    const { conversationId } = await agent.run('Go', { workflow: READY });
    const send = (type) => agent.sendEvent(conversationId, { type }, { id: type });
    expect([await send('confirmed'), await send('withdrawn'), await send('confirmed')]).toEqual([false, true, true]);
    await agent.stop(conversationId);
    const actor = createActor(agent.storedMachine, { input: { conversationId } }).start();
    actor.send({ type: 'workflow', event: { type: 'withdrawn' } });
    expect((await toPromise(actor)).workflow.value).toBe('confirming');
    expect((await agent.follow(conversationId).result).workflow.value).toBe('confirming');
  });

  it('is not needed to hear the workflow: a follower gets the events that the owner did', async () => {
    const { agent } = returnsAgent([[IDENTIFY], 'Hello.'], { store: memoryStore() });
    const heard = async (exchange) => {
      const events = collect(exchange);
      await exchange.result;
      return events.filter(({ type }) => type === 'workflow_changed');
    };
    const live = await heard(agent.start('Go', { conversationId: 'c' }));
    expect(live[1].event).toMatchObject({ type: 'identify.done', output: { id: 7 } });
    expect(await heard(agent.follow('c'))).toEqual(live);
  });

  it('is no rival to a prompt that comes at the same time', async () => {
    const store = memoryStore();
    const { agent } = governedBy({ on: { go: {}, ping: {} } }, ['One.', 'Two.'], { store });
    await agent.run('Go', { conversationId: 'c' });
    const [isTaken, { text }] = await Promise.all([
      agent.sendEvent('c', { type: 'ping' }),
      agent.run('On', { conversationId: 'c' }),
    ]);
    expect([isTaken, text, changesIn(await store.load('c'))]).toEqual([true, 'Two.', ['xstate.init', 'ping']]);
  });

  it('reaches a live owner, as a follower does, and leaves a suspended Exchange suspended', async () => {
    const { agent, refund } = returnsAgent([[REFUND], 'Done.'], { store: memoryStore() }, { needsApproval: true });
    const owner = agent.start('Go', { workflow: READY });
    const { conversationId: id } = await next(owner, 'exchange_start');
    await next(owner, 'approval_request');
    const follower = agent.follow(id);
    const view = createView(follower.actor);
    expect([await agent.sendEvent(id, { type: 'withdrawn' }), await follower.sendEvent({ type: 'withdrawn' })]).toEqual(
      [true, false],
    );
    await expect.poll(() => view.getSnapshot().workflow?.value).toBe('confirming');
    owner.suspend();
    await owner.result;
    expect([await agent.sendEvent(id, { type: 'confirmed' }), await agent.sendEvent(id, { type: 'nope' })]).toEqual([
      true,
      false,
    ]);
    expect(await agent.load(id)).toMatchObject({
      status: 'suspended',
      workflow: { value: 'ready' },
      pendingApprovals: [{}],
    });
    await agent.resume(id, { onApproval: () => true }).result;
    expect(refund.runs).toHaveLength(1);
  });

  it('settles the call of an owner that died, and leaves the Exchange for the sweep', async () => {
    const store = memoryStore();
    const { agent, api } = returnsAgent([[REFUND], 'Done.'], { store }, { run: never });
    const owner = agent.start('Go', { workflow: READY });
    const { conversationId: id } = await next(owner, 'exchange_start');
    await next(owner, 'tool_start');
    owner.actor.stop();
    expect(await agent.sendEvent(id, { type: 'settled' })).toBe(true);
    expect(changesIn(await store.load(id)).slice(1)).toEqual(['refund', 'refund.unknown', 'settled']);
    await expect.poll(() => store.list({ status: 'running', orphaned: true })).toMatchObject([{ id }]);
    expect(api.requests).toHaveLength(1);
  });

  it('keeps an event for as long as a suspended call is in flight', async () => {
    const store = memoryStore();
    const outside = defineTool({ name: 'refund', description: 'Pay', input: z.object({}), output: z.string() });
    const { agent } = returnsAgent([[REFUND], 'Done.'], { store }, outside);
    const { conversationId: id, pendingResults, workflow } = await agent.run('Go', { workflow: READY });
    expect([workflow.value, await agent.sendEvent(id, { type: 'settled' })]).toEqual(['refunding', true]);
    await agent.resume(id, { results: [{ toolCallId: pendingResults[0].toolCallId, error: 'Bounced' }] }).result;
    expect(changesIn(await store.load(id)).slice(1)).toEqual(['refund', 'refund.error', 'settled']);
  });
});
