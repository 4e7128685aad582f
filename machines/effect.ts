import { type CallbackActorLogic, type EventObject, fromCallback } from 'xstate';

// The charts touch nothing outside them. An agent puts the real effects in the place of these, through `provide`.

export function noEffect(): void {}

export function idleActor<Input = undefined>(): CallbackActorLogic<EventObject, Input> {
  return fromCallback<EventObject, Input>(noEffect);
}
