import { assign, setup } from 'xstate';
import * as z from 'zod';
import { agentOn, isAnswer } from './agents.ts';

const PASS_MARK = 8;

/** A writer drafts and a judge marks, for three rounds at most. A draft that passes is published. */
export function evaluator(bug, client) {
  const writer = agentOn(client, { system: 'Write.', output: z.object({ draft: z.string() }) });
  const verdict = z.object({ score: z.int().min(0).max(10), advice: z.string() });
  const judge = agentOn(client, { system: 'Judge.', output: verdict });
  const keepMark = assign(({ event }) => ({ score: event.output.output.score, advice: event.output.output.advice }));
  const machine = setup({
    actors: { writer: writer.machine, judge: judge.machine },
    guards: {
      isAnswer,
      passes: ({ context }) => (bug === 'impossible mark' ? context.score > 10 : context.score >= PASS_MARK),
      hasRoundsLeft: ({ context }) => bug === 'no limit' || context.round < 3,
    },
  }).createMachine({
    id: 'evaluator',
    context: { round: 0, draft: '', score: 0, advice: '' },
    initial: 'writing',
    states: {
      writing: {
        entry: assign({ round: ({ context }) => context.round + (bug === 'rounds not counted' ? 0 : 1) }),
        invoke: {
          id: 'writer',
          src: 'writer',
          input: ({ context }) => ({ prompt: `Write a slogan. ${context.advice}` }),
          onDone: [
            { guard: 'isAnswer', target: 'judging', actions: assign(({ event }) => event.output.output) },
            ...(bug === 'failure not handled' ? [] : [{ target: 'failed' }]),
          ],
        },
      },
      judging: {
        invoke: {
          id: 'judge',
          src: 'judge',
          input: ({ context }) => ({ prompt: context.draft }),
          onDone: [
            { guard: bug === 'failed verdict read' ? undefined : 'isAnswer', target: 'deciding', actions: keepMark },
            { target: 'failed' },
          ],
        },
      },
      deciding: {
        always: [
          { guard: 'passes', target: 'published' },
          { guard: 'hasRoundsLeft', target: 'writing' },
          { target: bug === 'last draft published' ? 'published' : 'failed' },
        ],
      },
      published: { type: 'final' },
      failed: { type: 'final' },
    },
  });
  const invariants = {
    'only a draft that passed is published': (s) => !s.matches('published') || s.context.score >= PASS_MARK,
  };
  return { machine, options: { invariants, reaches: ['published'] } };
}
