import { assign, enqueueActions, setup } from 'xstate';
import * as z from 'zod';
import { agentOn, isAnswer } from './agents.ts';

/** A planner splits a question into tasks, a worker takes each, and an editor joins their findings. */
export function orchestrator(bug, client) {
  const planner = agentOn(client, { output: z.object({ tasks: z.array(z.string()).max(3) }) });
  const worker = agentOn(client);
  const keepFinding = assign(({ context, event }) => {
    const isFound = isAnswer({ event });
    if (bug === 'failed worker not counted' && !isFound) return {};
    const task = context.tasks[bug === 'findings in order of arrival' ? context.ended : event.actorId.slice(-1)];
    const isKept = isFound || (bug === 'cut finding used' && event.output.text !== '');
    const finding = { asked: event.output.messages[0]?.content, stopReason: event.output.stopReason };
    return { ended: context.ended + 1, findings: { ...context.findings, ...(isKept && { [task]: finding }) } };
  });
  const allEnded = { guard: ({ context }) => context.ended === context.tasks.length, target: 'editing' };
  const machine = setup({
    actors: { planner: planner.machine, worker: worker.machine, editor: worker.machine },
    guards: { isAnswer },
  }).createMachine({
    id: 'orchestrator',
    context: { tasks: [], ended: 0, findings: {} },
    initial: 'planning',
    states: {
      planning: {
        invoke: {
          id: 'planner',
          src: 'planner',
          input: { prompt: 'Why is the sky blue?' },
          onDone: [
            { guard: 'isAnswer', target: 'working', actions: assign(({ event }) => event.output.output) },
            { target: 'failed' },
          ],
        },
      },
      working: {
        entry: enqueueActions(({ context, enqueue }) => {
          for (const [at, prompt] of context.tasks.entries())
            enqueue.spawnChild('worker', { id: `worker${at}`, input: { prompt } });
        }),
        on: { 'xstate.done.actor.*': { actions: keepFinding } },
        always:
          bug === 'empty plan'
            ? { ...allEnded, guard: (args) => args.context.ended > 0 && allEnded.guard(args) }
            : allEnded,
      },
      editing: {
        invoke: {
          id: 'editor',
          src: 'editor',
          input: ({ context }) => ({ prompt: `Join these: ${Object.keys(context.findings)}` }),
          onDone: [{ guard: 'isAnswer', target: 'reported' }, { target: 'failed' }],
        },
      },
      reported: { type: 'final' },
      failed: { type: 'final' },
    },
  });
  const everyFinding = (holds) => (s) => Object.entries(s.context.findings).every(holds);
  const invariants = {
    'a finding is filed under its task': everyFinding(([task, { asked }]) => asked === task),
    'a finding is whole': everyFinding(([, { stopReason }]) => stopReason === 'end_turn'),
  };
  return { machine, options: { invariants, reaches: ['reported'] } };
}
