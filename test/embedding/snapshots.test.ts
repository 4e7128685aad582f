import { createAgent, memoryStore, watch } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createActor, toPromise, waitFor } from 'xstate';
import * as z from 'zod';
import { expectContinuable, MODEL, never, resultsIn, scripted, spyTool, tick } from '../support/agent.ts';
import { hostOf, throughJson } from './host.ts';

const call = (tool) => ({ tool, id: tool, input: { prompt: 'Do it' } });
const has = (request, text) => JSON.stringify(request.history).includes(text);

/**
 * One process's agent. The Exchange goes through a backoff, an early read, parallel and exclusive writes, an approval,
 * a sub-agent, an empty reply's nudge, a progress check and a review. `ran` names the tools with an effect.
 */
function boot(store = undefined) {
  const ran = [];
  const probe = { onRun() {} };
  const effect = (name, policy) =>
    spyTool(name, {
      ...policy,
      async run() {
        ran.push(name);
        probe.onRun();
        await tick();
        return `${name} done`;
      },
    });
  let hasFailed = false;
  const api = fakeApi((request) => {
    if (request.system) return has(request, 'tool_result') ? 'Shipped' : [call('ship')];
    if (!hasFailed && request.history.length === 1) {
      hasFailed = true;
      return [call('read'), 'Hel', { fault: 'error' }];
    }
    if (!has(request, '"write"')) return [{ thinking: 'Plan' }, call('read'), call('write'), call('pay'), call('lock')];
    if (!has(request, '"clerk"')) return [call('clerk'), call('mail')];
    return has(request, 'Notice from') ? '{"ok":true}' : [];
  });
  const common = { client: api.client, model: MODEL, retry: { baseDelayMs: 1 } };
  const clerk = createAgent({ ...common, system: 'Clerk', tools: [effect('ship')] });
  const tools = [
    spyTool('read', { readOnly: true }),
    effect('write'),
    effect('pay', { needsApproval: true }),
    effect('lock', { exclusive: true }),
    effect('mail'),
    clerk.asTool({ name: 'clerk', description: 'Ships' }),
  ];
  const output = z.object({ ok: z.boolean() });
  return { api, ran, probe, agent: createAgent({ ...common, tools, output, store, stopWhen: async () => false }) };
}

/** Approves the payment once nothing else runs, and resolves with the Exchange's result. */
function finish(host) {
  host.start();
  const exchange = host.getSnapshot().children.agent;
  const approve = (snapshot) => {
    if (snapshot.matches({ running: { toolTurn: 'awaitingApproval' } }))
      tick().then(() => host.send({ type: 'approve', toolCallId: 'pay' }));
  };
  if (exchange) {
    expect(exchange.getSnapshot().status).toBe('active');
    exchange.subscribe(approve);
    approve(exchange.getSnapshot());
  }
  return toPromise(host);
}

/** Runs a host to its end. Gives each different snapshot that any actor's change showed, with what had run by then. */
async function everySnapshot(machine, { ran, probe }, alongside = () => undefined) {
  const taken = new Map();
  let actor = null;
  const take = () => {
    const json = JSON.stringify(actor.getPersistedSnapshot());
    const extra = alongside();
    // The last moment at which a snapshot is current is the one at which most has happened behind it.
    taken.set(json + JSON.stringify(extra), { json, extra, ranBefore: [...ran] });
  };
  // XState shows an inspector a finished child before it tells the parent, and no machine can be restored from there.
  const isMidway = () => actor.getSnapshot().children.agent?.getSnapshot().status === 'done';
  const inspect = ({ type }) => actor && type === '@xstate.snapshot' && !isMidway() && take();
  actor = createActor(machine, { inspect });
  watch(actor, take);
  probe.onRun = take;
  await finish(actor);
  return [...taken.values()];
}

function twiceOver(machine, json) {
  const between = createActor(machine, { snapshot: JSON.parse(json) });
  return createActor(machine, { snapshot: throughJson(between) });
}

async function expectSound(result, { api, ran }, ranBefore, where) {
  expect(result, where).toMatchObject({ stopReason: 'end_turn', output: { ok: true } });
  expect(
    ran.filter((name, index) => ranBefore.includes(name) || ran.indexOf(name) < index),
    where,
  ).toEqual([]);
  expect(api.refusals, where).toEqual([]);
  expect(resultsIn(result.messages).map(({ tool_use_id }) => tool_use_id)).toEqual([
    'read',
    'write',
    'pay',
    'lock',
    'clerk',
    'mail',
  ]);
}

const stateOf = (json) => JSON.stringify(JSON.parse(json).children.agent?.snapshot.value);

describe('a snapshot that goes through JSON twice', () => {
  const input = { prompt: 'Go' };

  it('finishes from every moment of a rich Exchange, and runs no tool twice', async () => {
    const first = boot();
    const snapshots = await everySnapshot(hostOf(first.agent.machine, input), first);
    expect([...first.ran].sort()).toEqual(['lock', 'mail', 'pay', 'ship', 'write']);
    const states = snapshots.map(({ json }) => stateOf(json)).join();
    for (const state of 'opening calling backoff executing awaitingApproval checkingProgress reviewing'.split(' '))
      expect(states).toContain(state);
    for (const [index, { json, ranBefore }] of snapshots.entries()) {
      const next = boot();
      const actor = twiceOver(hostOf(next.agent.machine, input), json);
      const where = `snapshot ${index} in ${stateOf(json)}`;
      const result = await finish(actor);
      await expectSound(result, next, ranBefore, where);
      await expectContinuable(result.messages, first.api);
    }
  });

  it('finishes when each restored actor is started, and persisted again at once', async () => {
    const first = boot();
    for (const { json, ranBefore } of await everySnapshot(hostOf(first.agent.machine, input), first)) {
      const next = boot();
      const machine = hostOf(next.agent.machine, input);
      const between = createActor(machine, { snapshot: JSON.parse(json) }).start();
      const snapshot = throughJson(between);
      between.stop();
      await expectSound(await finish(createActor(machine, { snapshot })), next, ranBefore, stateOf(json));
    }
  });

  it("of a stored Exchange runs no tool twice, even the host's first snapshot against any later log", async () => {
    const store = memoryStore();
    const log = [];
    const append = (id, length, records) => store.append(id, length, records).then(() => void log.push(...records));
    const first = boot({ ...store, append });
    const stored = { ...input, conversationId: 'c' };
    const snapshots = await everySnapshot(hostOf(first.agent.storedMachine, stored), first, () => log.length);
    expect(snapshots.length).toBeGreaterThan(10);
    for (const { json, extra: length, ranBefore } of snapshots) {
      for (const version of [json, snapshots[0].json]) {
        const copy = memoryStore();
        await copy.append('c', 0, log.slice(0, length));
        const next = boot(copy);
        const result = await finish(twiceOver(hostOf(next.agent.storedMachine, stored), version));
        await expectSound(result, next, ranBefore, `${length} records`);
        expect(JSON.stringify(result.messages).match(/"Go"/g)).toHaveLength(1);
      }
    }
  });

  it('keeps the deadline of a backoff, and the retry fires', async () => {
    const { api, agent } = scripted([{ status: 429, headers: { 'retry-after': '30' } }, 'Hello']);
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const first = createActor(agent.machine, { input }).start();
    await waitFor(first, (snapshot) => snapshot.matches({ running: { assistantTurn: 'backoff' } }));
    const json = JSON.stringify(first.getPersistedSnapshot());
    first.stop();
    await vi.advanceTimersByTimeAsync(20_000);
    const second = twiceOver(agent.machine, json).start();
    await vi.advanceTimersByTimeAsync(9_000);
    expect(api.requests).toHaveLength(1);
    await vi.advanceTimersByTimeAsync(2_000);
    expect((await toPromise(second)).text).toBe('Hello');
  });

  it('answers two running tools of a conversation with "outcome unknown", and keeps the queued input', async () => {
    const tools = ['a', 'b'].map((name) => spyTool(name, { run: never }));
    const { agent } = scripted([[{ tool: 'a' }, { tool: 'b' }], 'Unsure', 'Next'], { tools });
    const first = createActor(agent.conversationMachine).start();
    for (const prompt of ['First', 'Second']) first.send({ type: 'input', prompt });
    await vi.waitFor(() => expect(tools.map(({ runs }) => runs.length)).toEqual([1, 1]));
    const json = JSON.stringify(first.getPersistedSnapshot());
    first.stop();
    const second = twiceOver(agent.conversationMachine, json).start();
    const { context } = await waitFor(second, (snapshot) => snapshot.matches('idle'));
    const unknown = { content: expect.stringContaining('outcome unknown') };
    expect(resultsIn(context.messages)).toMatchObject([unknown, unknown]);
    expect(context.result.text).toBe('Next');
    expect(tools.map(({ runs }) => runs.length)).toEqual([1, 1]);
  });
});
