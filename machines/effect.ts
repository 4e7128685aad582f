import { type CallbackActorLogic, type EventObject, fromCallback } from 'xstate';

/** Stands in for an actor that touches the world. An agent supplies the real one through `provide`. */
export function effect<Input = undefined, Receives extends EventObject = EventObject>(): CallbackActorLogic<
  Receives,
  Input
> {
  return fromCallback<Receives, Input>(() => {});
}
