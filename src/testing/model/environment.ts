import type { AnyEventObject } from 'xstate';
import { canonical, messageOf } from '../../history/json.ts';
import { pendingApprovals } from '../../ledger/ledger.ts';
import type { ApprovalRequest } from '../../ledger/result.ts';
import { kindOf, labelOf, type Move } from '../move.ts';
import { apiMoves } from './api-moves.ts';
import { checkAtRest } from './at-rest.ts';
import { EFFECTS, nextDuty } from './effects.ts';
import { approverMoves, reviewMoves, stopWhenMoves, timerMoves } from './hook-moves.ts';
import { Breach, INVARIANTS } from './invariants.ts';
import { open, processMoves } from './process-moves.ts';
import { checkMoves, toolMoves } from './tool-moves.ts';
import { NEW_WITNESS } from './witness.ts';
import {
  type Actor,
  activeExchanges,
  isOutOfBounds,
  type Model,
  rootOf,
  type Scene,
  scenesIn,
  type World,
} from './world.ts';
import { type Choice, WorldStep } from './world-step.ts';

/** A state, and the step that led to it. */
export interface Outcome {
  world: World;
  step: WorldStep;
}

/** An Exchange queues what it is sent while its log loads, so without a limit there would be no end of states. */
const MAX_HELD = 2;

export function begin(model: Model): Outcome {
  const disk = model.isStored
    ? { log: null, health: 'fine' as const, witness: NEW_WITNESS, decisions: [], isClosing: false }
    : undefined;
  const nothing = { tree: new Map(), disk, spent: {}, exchanges: 0 };
  return perform(model, nothing, (step) => step.startRoot(model.machine, model.input));
}

/** Every move that the bounds allow in a state. */
export function choicesIn(model: Model, world: World): Choice[] {
  if (isOutOfBounds(world, model)) return [];
  const answers = scenesIn(world.tree).flatMap(([actor, scene]) => answersTo(actor, scene, model));
  return [...answers, ...hostMoves(model, world), ...processMoves(world, model)].filter(({ move }) => {
    const kind = kindOf(move);
    return !isLimited(model, kind) || (world.spent[kind] ?? 0) < (model.bounds.times[kind] as number);
  });
}

/** Makes a move. Throws a `Breach` if an invariant does not survive it. */
export function advance(model: Model, world: World, { move, make }: Choice): Outcome {
  const kind = kindOf(move);
  const spent = isLimited(model, kind) ? { ...world.spent, [kind]: (world.spent[kind] ?? 0) + 1 } : world.spent;
  return perform(model, { ...world, spent }, make);
}

function isLimited({ bounds }: Model, kind: string): boolean {
  return Number.isFinite(bounds.times[kind]);
}

function perform(model: Model, before: World, make: Choice['make']): Outcome {
  const step = new WorldStep(before, EFFECTS);
  try {
    make(step);
    for (let duty = nextDuty(step, model); duty; duty = nextDuty(step, model)) duty(step);
  } catch (error) {
    throw error instanceof Breach ? error : new Breach(INVARIANTS.noThrow, messageOf(error), { cause: error });
  }
  checkAtRest(step, model);
  const { nodes: tree, disk, exchanges } = step;
  const { witness = NEW_WITNESS } = rootOf(tree).notes;
  const saved = disk && disk.health !== 'failed' ? { ...disk, witness } : disk;
  return { world: { tree, disk: saved, exchanges, spent: before.spent }, step };
}

function answersTo(actor: Actor, scene: Scene, model: Model): Choice[] {
  const { ref, src, snapshot, notes } = actor;
  if (ref === scene.ref) {
    if (snapshot?.value !== 'opening') return model.approver === 'function' ? approverMoves(actor, scene) : [];
    return [{ move: { type: 'store.load', words: 'the log is loaded' }, make: (step) => open(step, scene, model) }];
  }
  switch (snapshot ? notes.job : src) {
    case 'stream':
      return apiMoves(actor, scene, model.bounds);
    case 'check':
    case 'recheck':
      return checkMoves(actor, scene);
    case 'run':
      return toolMoves(actor, scene);
    case 'reviewAnswer':
      return reviewMoves(actor, scene, model.bounds);
    case 'checkProgress':
      return stopWhenMoves(actor);
    case 'wait':
      return timerMoves(actor);
    case 'flushStore': {
      const make = (step: WorldStep): void => step.answer(actor, { type: 'flushed' });
      return [{ move: { type: 'store.flush', words: 'the last write is acknowledged' }, make }];
    }
    default:
      if (snapshot) return [];
      throw new Error(`The model cannot play the Exchange's actor ${JSON.stringify(src)}. Give it moves.`);
  }
}

function hostMoves(model: Model, { tree, disk }: World): Choice[] {
  const root = rootOf(tree);
  const { status, context } = root.snapshot;
  if (status !== 'active' || (root.notes.witness && context.held.length === MAX_HELD)) return [];
  // A host may know of a request from the log before this process has loaded it.
  const ledgers = disk?.log ? [disk.log] : activeExchanges(tree).map(({ snapshot }) => snapshot?.context.ledger);
  const pending = ledgers.flatMap(pendingApprovals);
  const events = model.events(root.snapshot, pending);
  if (!Array.isArray(events) || events.some((event) => typeof event?.type !== 'string'))
    throw new TypeError("`events` must return an array of events, such as [{ type: 'ask' }].");
  return events.flatMap((event): Choice[] => {
    const move: Move = { type: 'host', words: hostWords(event, pending), event };
    return [
      { move, make: (step) => step.send(root.ref, event) },
      ...model.followers.map((follower) => ({
        move: { ...move, words: `${move.words} with ${follower.type} right behind`, follower },
        make: (step: WorldStep) => step.send(root.ref, event, follower),
      })),
    ];
  });
}

function hostWords({ type, toolCallId, input }: AnyEventObject, pending: ApprovalRequest[]): string {
  const request = pending.find((each) => each.toolCallId === toolCallId);
  if (!request) return `the host sends ${type}`;
  const isEdit = input !== undefined && canonical(input) !== canonical(request.input);
  return `the host sends ${type} for ${labelOf({ id: toolCallId, name: request.name })}${isEdit ? ' with another input' : ''}`;
}
