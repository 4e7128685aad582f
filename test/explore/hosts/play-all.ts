import { expect } from 'vitest';
import { createActor } from 'xstate';

/** Plays each path against a live actor of the same host. */
export async function playAll({ paths }, hostOn, seen = ({ value }) => value) {
  expect(paths).not.toEqual([]);
  for (const path of paths) {
    await path.play({
      start: (client) => createActor(hostOn(client)).start(),
      send: (actor, event) => actor.send(event),
      check: (actor, snapshot) => expect(seen(actor.getSnapshot())).toEqual(seen(snapshot)),
      stop: (actor) => actor.stop(),
      timeoutMs: 20_000,
    });
  }
}
