import { createView, defineTool, watch } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { createActor, toPromise, waitFor } from 'xstate';
import * as z from 'zod';
import { deferred, never, resultsIn, scripted, spyTool, tick } from '../support/agent.ts';
import { throughJson } from './host.ts';

const input = { prompt: 'Go' };
const call = (tool) => ({ tool, id: tool, input });
const ask = defineTool({ name: 'ask', description: 'Ask', input: z.looseObject({}), output: z.string() });

/** Makes these calls, and then answers with their results. */
function relaying(tools, names = tools.map(({ name }) => name)) {
  const answer = (history) => resultsIn(history).map(({ content }) => content);
  return scripted(({ history }) => (history.length === 1 ? names.map(call) : answer(history).join()), { tools }).agent;
}

const toolOf = (agent, name) => agent.asTool({ name, description: 'Helps' });
const leadOver = (...tools) => relaying([toolOf(relaying(tools), 'clerk')]);
const start = ({ machine }, snapshot) => createActor(machine, { input, snapshot }).start();

/** The snapshot of a host that saves on each event, once nothing more happens. */
async function lastSaved(actor, isReady = (snapshot) => !snapshot.hasTag('runningTools')) {
  let saved = null;
  const stop = watch(actor, () => (saved = throughJson(actor)));
  await waitFor(actor, (each) => (each.hasTag('awaitingApproval') || each.hasTag('awaitingResult')) && isReady(each));
  await tick();
  stop();
  actor.stop();
  return saved;
}

describe('a sub-agent that only waits when the snapshot is saved', () => {
  it('asks again for its approval, at any depth and after a second restore, and repeats nothing', async () => {
    const [note, pay] = [spyTool('note'), spyTool('pay', { needsApproval: true })];
    const lead = leadOver(toolOf(relaying([note, pay]), 'cashier'));
    const actor = start(lead, await lastSaved(start(lead, await lastSaved(start(lead)))));
    await tick();
    expect(createView(actor).getSnapshot().pendingApprovals).toMatchObject([{ toolCallId: 'pay' }]);
    actor.send({ type: 'approve', toolCallId: 'pay' });
    const { text, llmCalls } = await toPromise(actor);
    expect([text, llmCalls.length, note.runs.length, pay.runs.length]).toEqual(['note done,pay done', 6, 1, 1]);
  });

  it('takes a result that is given as soon as it is restored', async () => {
    const lead = leadOver(ask);
    const actor = start(lead, await lastSaved(start(lead)));
    actor.send({ type: 'provideResult', toolCallId: 'ask', output: 'Blue' });
    expect((await toPromise(actor)).text).toBe('Blue');
  });

  it('is still in a snapshot that is saved before it has been woken', async () => {
    const lead = leadOver(spyTool('pay', { needsApproval: true }));
    const between = start(lead, await lastSaved(start(lead)));
    const actor = start(lead, throughJson(between));
    between.stop();
    actor.send({ type: 'approve', toolCallId: 'pay' });
    expect((await toPromise(actor)).text).toBe('pay done');
  });

  it('is not restored again from before its approval, once the tool has started', async () => {
    const began = deferred();
    const pay = spyTool('pay', { needsApproval: true, run: () => began.resolve() ?? never() });
    const lead = leadOver(pay);
    const second = start(lead, await lastSaved(start(lead)));
    second.send({ type: 'approve', toolCallId: 'pay' });
    await began.promise;
    const { text } = await toPromise(start(lead, throughJson(second)));
    second.stop();
    expect([text, pay.runs.length]).toEqual([expect.stringContaining('outcome unknown'), 1]);
  });

  it('is answered "outcome unknown" if a wrapper that is not idempotent would have to run again', async () => {
    const clerk = toolOf(relaying([spyTool('pay', { needsApproval: true })]), 'clerk');
    const lead = relaying([{ ...clerk, run: (value, options) => clerk.run(value, options) }]);
    expect((await toPromise(start(lead, await lastSaved(start(lead))))).text).toContain('outcome unknown');
  });
});

it('a sub-agent with a tool running beside its waiting call is answered "outcome unknown"', async () => {
  const lead = leadOver(spyTool('slow', { run: never }), spyTool('pay', { needsApproval: true }));
  const saved = await lastSaved(start(lead), () => true);
  expect((await toPromise(start(lead, saved))).text).toContain('outcome unknown');
});
