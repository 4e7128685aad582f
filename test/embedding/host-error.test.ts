import { watch } from 'turnchart';
import { expect, it } from 'vitest';
import { createActor, setup } from 'xstate';
import { scripted, spyTool } from '../support/agent.ts';

it('an Exchange whose host machine has thrown starts nothing more', async () => {
  const a = spyTool('a', { run: () => host.send({ type: 'bug' }) });
  const { agent, api } = scripted([[{ tool: 'a' }], 'Never asked for.'], { tools: [a] });
  const throws = () => {
    throw new Error('A bug in the host.');
  };
  const host = createActor(
    setup({ actors: { agent: agent.machine } }).createMachine({
      invoke: { src: 'agent', input: { prompt: 'Go' } },
      on: { bug: { actions: throws } },
    }),
  );
  host.subscribe({ error() {} });
  const ended = new Promise((resolve) =>
    watch(host, (event) => event.type === 'exchange_end' && resolve(event.result)),
  );
  host.start();
  expect([(await ended).stopReason, api.requests.length]).toEqual(['aborted', 1]);
});
