import { createView, intercept, memoryStore, watch } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { createActor, toPromise, waitFor } from 'xstate';
import { scripted, spyTool } from '../support/agent.ts';

const STAIN = 'STAIN';

/** Changes all that can be changed in a value, at any depth. */
function stain(value, seen = new Set()) {
  if (typeof value !== 'object' || value === null || seen.has(value) || value instanceof AbortSignal) return;
  seen.add(value);
  for (const key of Object.keys(value)) {
    if (typeof value[key] === 'string') Reflect.set(value, key, STAIN);
    else stain(value[key], seen);
  }
  Reflect.set(value, Array.isArray(value) ? value.length : 'stain', { role: 'user', content: STAIN });
}

const expectClean = (...values) => expect(JSON.stringify(values)).not.toContain(STAIN);

function setUp(options = {}) {
  const look = spyTool('look', { run: () => [{ type: 'text', text: 'Seen.' }] });
  const pay = spyTool('pay', { needsApproval: true });
  const calls = ['look', 'pay'].map((tool) => ({ tool, input: { nested: { text: 'As written.' } } }));
  const script = ({ history }) => (JSON.stringify(history.at(-1)).includes('tool_result') ? 'Done.' : calls);
  return {
    pay,
    ...scripted(script, { system: [{ type: 'text', text: 'Be brief.' }], tools: [look, pay], ...options }),
  };
}

const approved = { onApproval: () => true };

describe('what a host changes reaches neither the loop nor another caller', () => {
  it.each([
    ['a conversation that the store lacks', (agent) => agent.load('none')],
    ['a stored conversation', async (agent) => agent.load((await agent.run('Hi', approved)).conversationId)],
    ['a result', (agent) => agent.run('Hi', approved)],
    ['a suspended result', (agent) => agent.run('Hi')],
    ['the result of a refusal to resume', (agent) => agent.resume('none').result.catch(({ result }) => result)],
    [
      "an unopened machine's context",
      (agent) => createActor(agent.machine, { input: { prompt: 'Hi' } }).getSnapshot().context,
    ],
    [
      "a finished Exchange's context",
      async (agent) => {
        const exchange = agent.start('Hi', approved);
        await exchange.result;
        return exchange.actor.getSnapshot().context;
      },
    ],
  ])('in %s', async (_, get) => {
    const { agent, api } = setUp({ store: memoryStore() });
    stain(await get(agent));
    const result = await agent.run('Again', approved);
    expectClean(result, api.requests, await agent.load('other'), await agent.load(result.conversationId));
    expect(result.stopReason).toBe('end_turn');
  });

  it('in events, views, snapshots and pending effects, while the Exchange runs', async () => {
    const { agent, api, pay } = setUp({
      store: memoryStore(),
      instrument: () => ({ onEvent: stain, around: (effect, run) => stain(effect) ?? run() }),
    });
    const exchange = agent.start('Hi', approved);
    const { actor } = exchange;
    const view = createView(actor);
    const heard = [];
    exchange.on('*', stain);
    exchange.on('tool_call', stain);
    watch(actor, () => stain(actor.getPersistedSnapshot()));
    intercept(actor, stain);
    exchange.on('*', (event) => heard.push(event));
    const result = await exchange.result;
    expectClean(
      result,
      heard,
      view.getSnapshot(),
      api.requests,
      pay.runs[0].input,
      await agent.load(result.conversationId),
    );
    stain(view.getSnapshot());
    expectClean(result, actor.getSnapshot().context);
    expect(result.text).toBe('Done.');
  });

  it('in what hooks and approvers are shown', async () => {
    const hooks = {
      beforeToolCall: (call) => void (call.approval && stain(call)),
      beforeFinish: (answer) => stain(answer),
    };
    const { agent, api, pay } = setUp({ hooks, stopWhen: (progress) => stain(progress) });
    const result = await agent.run('Hi', { onApproval: (request) => stain(request) ?? true });
    expectClean(result, api.requests, pay.runs[0].input);
  });

  it("in the request and the output that a host's machine gets", async () => {
    const { agent, api, pay } = setUp();
    const actor = createActor(agent.conversationMachine).start();
    actor.send({ type: 'input', prompt: 'Hi' });
    watch(actor, ({ type, toolCallId }) => type === 'approval_request' && actor.send({ type: 'approve', toolCallId }));
    await waitFor(actor, ({ context }) => context.result !== null);
    const saved = actor.getPersistedSnapshot();
    const restored = createActor(agent.conversationMachine, { snapshot: saved });
    stain(saved);
    expectClean(actor.getSnapshot().context, restored.getSnapshot().context, api.requests, pay.runs[0].input);

    const exchange = createActor(scripted(['Hello.']).agent.machine, { input: { prompt: 'Hi' } }).start();
    stain(await toPromise(exchange));
    expectClean(exchange.getSnapshot().context);
  });

  it('in a prompt, a history or an edited input that it has handed over', async () => {
    const { agent, api, pay } = setUp();
    const [prompt, steering] = ['Hi', 'And this'].map((text) => [{ type: 'text', text }]);
    const messages = [{ role: 'user', content: [{ type: 'text', text: 'Earlier' }] }];
    const exchange = agent.start(prompt, { messages });
    exchange.steer(steering);
    stain([prompt, steering, messages]);
    exchange.on('approval_request', ({ toolCallId }) => {
      const input = { edited: 'Yes.' };
      exchange.approve(toolCallId, { input });
      stain(input);
    });
    expectClean(await exchange.result, api.requests, pay.runs[0].input);
  });
});
