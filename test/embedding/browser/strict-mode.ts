import { useActorRef } from '@xstate/react';
import { createElement, StrictMode, useEffect, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';
import { createAgent, createView, defineTool } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { createActor, setup } from 'xstate';
import * as z from 'zod';

/** Mounts one kind of actor under StrictMode, approves what it asks, and says what happened once it is done. */
export async function run(kind) {
  const counts = { mounts: 0, runs: 0 };
  const api = fakeApi(({ history }) => (history.length === 1 ? ['Paying', { tool: 'pay', id: 'p' }] : 'Paid'));
  const pay = defineTool({
    name: 'pay',
    description: 'Pays',
    input: z.object({}),
    needsApproval: true,
    run: () => ++counts.runs,
  });
  const agent = createAgent({ client: api.client, model: 'claude-sonnet-5-6', tools: [pay] });
  const input = { prompt: 'Pay' };
  const host = setup({ actors: { agent: agent.machine } }).createMachine({
    invoke: { id: 'agent', src: 'agent', input },
  });
  const [machine, options] = {
    exchange: [agent.machine, { input }],
    host: [host, {}],
    restored: [agent.conversationMachine, { snapshot: kind === 'restored' && (await awaitingApproval(agent)) }],
  }[kind];

  return new Promise((resolve) => {
    function Probe() {
      const actor = useActorRef(machine, options);
      const view = createView(actor);
      const { transcript, status, result } = useSyncExternalStore(view.subscribe, view.getSnapshot);
      useEffect(() => void counts.mounts++, []);
      useEffect(() => {
        if (status !== 'awaiting_approval') return;
        setTimeout(() => (actor.getSnapshot().children.agent ?? actor).send({ type: 'approve', toolCallId: 'p' }));
      }, [status, actor]);
      const shown = transcript.map((entry) => entry.text ?? entry.status);
      if (result) resolve({ ...counts, shown, requests: api.requests.length });
      return null;
    }
    createRoot(document.body).render(createElement(StrictMode, null, createElement(Probe)));
  });
}

async function awaitingApproval(agent) {
  const actor = createActor(agent.conversationMachine).start();
  const view = createView(actor);
  actor.send({ type: 'input', prompt: 'Pay' });
  await new Promise((resolve) => view.subscribe(() => view.getSnapshot().status === 'awaiting_approval' && resolve()));
  const snapshot = JSON.parse(JSON.stringify(actor.getPersistedSnapshot()));
  actor.stop();
  return snapshot;
}
