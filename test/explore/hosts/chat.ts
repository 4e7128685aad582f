import { assign, sendTo, setup } from 'xstate';
import { agentOn } from './agents.ts';

/** A chat window. What is typed during a reply steers it, and goes back into the box if it comes too late. */
export function chat(bug, client) {
  const keepReply = assign(({ context, event: { output } }) => {
    const isLost = bug === 'history dropped' && output.stopReason !== 'end_turn';
    const unsent = bug === 'steering lost' ? 0 : output.undelivered.length;
    const isUnseen = context.steered && output.stopReason === 'error' && unsent === 0;
    return { messages: isLost ? [] : output.messages, hasBegun: true, unsent, steered: false, isUnseen };
  });
  const machine = setup({ actors: { agent: agentOn(client).machine } }).createMachine({
    id: 'chat',
    context: { messages: [], hasBegun: false, steered: false, unsent: 0, isUnseen: false },
    initial: 'ready',
    states: {
      ready: { tags: 'idle', on: { say: 'replying' } },
      replying: {
        invoke: {
          id: 'agent',
          src: 'agent',
          input: ({ context, event }) => ({ prompt: event.text, messages: context.messages }),
          onDone: { target: 'ready', actions: keepReply },
        },
        on: {
          say: {
            guard: ({ context }) => !context.steered,
            actions: [
              sendTo('agent', ({ event }) => ({ type: 'steer', prompt: event.text })),
              assign({ steered: true }),
            ],
          },
          stop: bug === 'stop leaves the state' ? 'stopping' : { actions: sendTo('agent', { type: 'abort' }) },
        },
      },
      ...(bug === 'stop leaves the state' && { stopping: { on: { 'xstate.done.actor.agent': 'ready' } } }),
    },
  });
  const invariants = {
    'the history is never lost': ({ context }) => !context.hasBegun || context.messages.length > 0,
    'nothing that was typed vanishes': ({ context }) => !context.isUnseen,
  };
  return { machine, options: { events: () => [{ type: 'say', text: 'Hello' }, { type: 'stop' }], invariants } };
}
