import { watch } from 'turnchart';
import { expect, it } from 'vitest';
import { assign, createActor, setup, toPromise, waitFor } from 'xstate';
import { scripted, spyTool, tick } from '../support/agent.ts';
import { hostOf, throughJson } from './host.ts';

const input = { prompt: 'Pay' };

function boot() {
  const script = ({ history }) =>
    JSON.stringify(history.at(-1)).includes('tool_result') ? 'Done.' : [{ tool: 'pay' }];
  return scripted(script, { tools: [spyTool('pay', { run: tick })] }).agent;
}

/** A host that spawns the Exchange, keeps it among its children, and counts how often it hears of its end. */
const spawnerOf = (logic) =>
  setup({ actors: { agent: logic } }).createMachine({
    context: ({ spawn }) => ({ agent: spawn('agent', { id: 'agent', input }), ends: 0 }),
    on: { 'xstate.done.actor.agent': { actions: assign({ ends: ({ context }) => context.ends + 1 }) } },
  });

const HOSTS = {
  'invokes it': [(agent) => hostOf(agent.machine, input), ({ status }) => status === 'done'],
  'spawns it': [(agent) => spawnerOf(agent.machine), ({ context }) => context.ends > 0],
  'is a conversation': [(agent) => agent.conversationMachine, ({ context }) => context.result !== null],
};

it.each(Object.entries(HOSTS))(
  'every snapshot that an inspector can save of a host that %s finishes, once',
  async (_, [machineOf, isOver]) => {
    const saved = new Set();
    let isSaving = false;
    const actor = createActor(machineOf(boot()), {
      inspect: () => isSaving && saved.add(JSON.stringify(actor.getPersistedSnapshot())),
    });
    actor.start().send({ type: 'input', ...input });
    isSaving = true;
    await waitFor(actor, isOver);
    await tick();
    isSaving = false;
    saved.add(JSON.stringify(actor.getPersistedSnapshot()));
    expect([...saved].filter((json) => json.includes('"value":"answered"'))).not.toEqual([]);

    for (const json of saved) {
      const restored = createActor(machineOf(boot()), { snapshot: JSON.parse(json) }).start();
      await waitFor(restored, isOver, { timeout: 5000 });
      await tick();
      expect(restored.getSnapshot().context.ends ?? 1).toBe(1);
    }
  },
);

it('a snapshot restores whatever its states were called, and is not changed by it', async () => {
  const agent = boot();
  const first = createActor(agent.conversationMachine).start();
  first.send({ type: 'input', ...input });
  await new Promise((resolve) => watch(first, ({ type }) => type === 'tool_start' && resolve()));
  const snapshot = throughJson(first);
  first.stop();
  snapshot.value = 'renamed';
  snapshot.children.exchange.snapshot.value = { gone: { long: 'ago' } };
  const before = JSON.stringify(snapshot);
  const { context } = await waitFor(createActor(agent.conversationMachine, { snapshot }).start(), (s) =>
    s.matches('idle'),
  );
  expect([context.result.text, JSON.stringify(snapshot)]).toEqual(['Done.', before]);
});

it('a snapshot from a later release is refused, and says so', async () => {
  const { machine } = boot();
  const snapshot = { ...throughJson(createActor(machine, { input })), version: 3 };
  const actor = createActor(machine, { snapshot });
  const ended = toPromise(actor);
  actor.start();
  await expect(ended).rejects.toThrow(/version 3.*Upgrade turnchart/);
});
