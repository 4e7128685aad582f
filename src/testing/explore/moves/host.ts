import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot } from 'xstate';
import { canonical } from '../../../json/text.ts';
import { pendingApprovals, pendingResults } from '../../../ledger/ledger.ts';
import type { ResultRequest } from '../../../ledger/result.ts';
import { activeNodesOf } from '../../../xstate-internals.ts';
import { labelOf, type Move } from '../../report/move.ts';
import { doneEvent, lookAt } from '../actor-tree.ts';
import { namesOf } from '../played-values.ts';
import { type Actor, activeExchanges, type Model, rootOf, viewOf, type World } from '../world.ts';
import type { Choice } from '../world-step.ts';

/** An Exchange queues what it is sent while its log loads, so without a limit there would be no end of states. */
const MAX_HELD = 2;

/** What can happen to the host's machines: the moves of its agents and other actors, its events, and its timers. */
export function hostMoves(model: Model, world: World): Choice[] {
  const root = rootOf(world.tree);
  const { status, context } = root.snapshot;
  if (status !== 'active' || (root.notes.monitor && context.held.length === MAX_HELD)) return [];
  const sent = eventMoves(model, world);
  if (root.notes.monitor) return sent;
  const listed = new Set(sent.map(({ move }) => move.event?.type));
  const actors = [...world.tree.values()].filter(({ ref }) => !viewOf(world.tree, ref));
  return [
    ...actors.flatMap((actor) => agentMoves(actor, model, actors)),
    ...sent,
    ...actors.flatMap((actor) =>
      actor.snapshot ? timerMoves(actor, listed) : actorMoves(actor, model, world, listed),
    ),
  ];
}

function agentMoves({ ref, notes }: Actor, model: Model, siblings: Actor[]): Choice[] {
  if (!notes.paused) return [];
  const twins = siblings.filter((each) => nameOf(each.ref) === nameOf(ref));
  const place = twins.length > 1 ? ` ${twins.findIndex((each) => each.ref === ref) + 1}` : '';
  const name = model.hasOneAgent && twins.length === 1 ? '' : `${nameOf(ref)}${place}: `;
  return notes.paused.outcomes.map(({ move, segment, ...traits }) => ({
    ...traits,
    move: { ...move, words: name + move.words },
    make: (step) => step.pass(ref, segment),
  }));
}

function eventMoves(model: Model, world: World): Choice[] {
  const { tree, disk } = world;
  const root = rootOf(tree);
  // A host may know of a request from the log before this process has loaded it.
  const ledgers = disk?.log
    ? [disk.log]
    : activeExchanges(tree).map(({ snapshot, shown }) => (shown ?? snapshot)?.context.ledger);
  const [approvals, results] = [ledgers.flatMap(pendingApprovals), ledgers.flatMap(pendingResults)];
  lookAt(world);
  const events = model.events(root.snapshot, approvals, results);
  if (!Array.isArray(events) || events.some((event) => typeof event?.type !== 'string'))
    throw new TypeError("`events` must return an array of events, such as [{ type: 'ask' }].");
  const plain = events.map((event) => hostWords(event, [...approvals, ...results]));
  return events.map((event, at): Choice => {
    const words = plain[at] as string;
    const hasTwin = plain.indexOf(words) !== plain.lastIndexOf(words);
    const { type: _, toolCallId: __, ...fields } = event;
    const move: Move = { type: 'host', words: hasTwin ? `${words} with ${JSON.stringify(fields)}` : words, event };
    const ending =
      event.type.startsWith('xstate.') && [...tree.keys()].find(({ id }) => endingsOf(id).includes(event.type));
    return { move, make: (step) => (ending ? step.end(ending, event) : step.send(root.ref, event)) };
  });
}

function hostWords({ type, toolCallId, input, event }: AnyEventObject, pending: ResultRequest[]): string {
  if (type === 'workflow') return `the host sends ${event?.type} to the workflow`;
  const request = pending.find((each) => each.toolCallId === toolCallId);
  if (!request) return `the host sends ${type}`;
  const isEdit = input !== undefined && canonical(input) !== canonical(request.input);
  return `the host sends ${type} for ${labelOf({ id: toolCallId, name: request.name })}${isEdit ? ' with another input' : ''}`;
}

/** A timer cannot fire before one that was set no later, and for no longer. */
function timerMoves({ ref, timers }: Actor, listed: ReadonlySet<unknown>): Choice[] {
  return timers
    .filter(
      (timer, at) => !listed.has(timer.event.type) && timers.slice(0, at).every(({ delay }) => delay > timer.delay),
    )
    .map((timer) => ({
      move: { type: 'host', words: `the timer of ${timer.delay} ms fires`, event: timer.event },
      isPlayable: false,
      make: (step) => step.fire(ref, timer),
    }));
}

/** An actor that is no machine, such as a promise, ends in each way that its parent listens for, unless `events` plays it. */
function actorMoves({ ref, notes }: Actor, { values }: Model, { tree }: World, listed: ReadonlySet<unknown>): Choice[] {
  const [done, failed] = endingsOf(ref.id);
  const parent = ref._parent && tree.get(ref._parent)?.snapshot;
  if (notes.paused || !parent || listed.has(done) || listed.has(failed)) return [];
  const names = namesOf(ref);
  const name = nameOf(ref);
  values.meet(names);
  const outputs = values.outputsOf(names);
  const finishing = (outputs ?? [undefined]).map(
    (output, at): Choice => ({
      move: { type: 'actor.done', words: `${name} finishes${outputs ? ` with ${JSON.stringify(output)}` : ''}` },
      isAutomatic: at === 0,
      hint: outputs
        ? undefined
        : `${name} was played with no output. If that is read, list some in \`bounds.outputs.${name}\`.`,
      make: (step) => step.end(ref, doneEvent(ref, output)),
    }),
  );
  const failing: Choice = {
    move: { type: 'actor.error', words: `${name} fails` },
    isPlayable: false,
    make: (step) => step.end(ref, { type: failed, error: new Error(`${name} failed.`), actorId: ref.id }),
  };
  return [...(listensFor(parent, done) ? finishing : []), ...(listensFor(parent, failed) ? [failing] : [])];
}

/** An actor's id if it was given one, and otherwise its name in `actors`. */
function nameOf(ref: AnyActorRef): string {
  return namesOf(ref)[0] ?? ref.id;
}

function endingsOf(id: string): [done: string, failed: string] {
  return [`xstate.done.actor.${id}`, `xstate.error.actor.${id}`];
}

function listensFor(snapshot: AnyMachineSnapshot, type: string): boolean {
  const wildcard = type.replace(/(?<=\.actor\.).*/s, '*');
  return activeNodesOf(snapshot).some(({ transitions }) => transitions.has(type) || transitions.has(wildcard));
}
