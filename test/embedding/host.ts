import { watch } from 'turnchart';
import { assign, forwardTo, setup } from 'xstate';

/** A host's machine that invokes `logic`, keeps the approval requests it gets, and passes answers down. */
export function hostOf(logic, input = undefined) {
  const forward = { actions: forwardTo('agent') };
  return setup({ actors: { agent: logic } }).createMachine({
    context: { asked: [], result: null },
    initial: 'working',
    states: {
      working: {
        invoke: {
          id: 'agent',
          src: 'agent',
          input,
          onDone: { target: 'done', actions: assign({ result: ({ event }) => event.output }) },
        },
        on: {
          approval_request: { actions: assign({ asked: ({ context, event }) => [...context.asked, event] }) },
          approve: forward,
          deny: forward,
          input: forward,
          leave: 'done',
        },
      },
      done: { type: 'final' },
    },
    output: ({ context }) => context.result,
  });
}

export const throughJson = (actor) => JSON.parse(JSON.stringify(actor.getPersistedSnapshot()));

export function heard(actor) {
  const events = [];
  watch(actor, (event) => events.push(event));
  return events;
}
