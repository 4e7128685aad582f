import { pendingApprovals } from '../../src/ledger/ledger.ts';
import { HOOK_THREW } from '../../src/testing/explore/moves/hooks.ts';
import { rootOf } from '../../src/testing/explore/world.ts';
import { labelOf } from '../../src/testing/report/move.ts';
import { Disk } from './disk.ts';

/** Adds to a model what only `agent.start` and `agent.resume` have, and a host's machine never meets. */
export function extended(model, { followers = [], approver = 'host', isStored = false }) {
  const isFunction = approver === 'function';
  const told = isFunction ? 'host' : approver;
  const extend = (choices, world) => [
    ...(world.disk?.answers(world, told) ?? []),
    ...(isFunction ? approverMoves(rootOf(world.tree)) : []),
    ...choices.flatMap((choice) => [choice, ...followedBy(followers, choice, world)]),
    ...(world.disk?.failures(world) ?? []),
  ];
  return { ...model, disk: isStored ? new Disk() : undefined, approver: told, extend };
}

/** An `onApproval` function is asked about one request at a time, the oldest first. */
function approverMoves({ ref, snapshot }) {
  if (!snapshot.hasTag('awaitingApproval')) return [];
  const [{ toolCallId, name }] = pendingApprovals(snapshot.context.ledger);
  const call = labelOf({ id: toolCallId, name });
  const answer = (type, words, event) => ({ move: { type, words }, make: (step) => step.send(ref, event) });
  return [
    answer('approver.approve', `onApproval approves ${call}`, { type: 'approve', toolCallId }),
    answer('approver.deny', `onApproval denies ${call}`, { type: 'deny', toolCallId }),
    answer('approver.throw', 'onApproval throws', { type: 'fault', error: HOOK_THREW }),
  ];
}

/** A host's event with another right behind it in the mailbox, as when a listener sends two. */
function followedBy(followers, { move }, { tree }) {
  if (move.type !== 'host') return [];
  return followers.map((follower) => ({
    move: { ...move, words: `${move.words} with ${follower.type} right behind`, follower },
    make: (step) => step.send(rootOf(tree).ref, move.event, follower),
    isPlayable: false,
  }));
}
