import type { AnyEventObject } from 'xstate';
import { messageOf } from '../../thrown.ts';
import { kindOf } from '../move.ts';
import { apiMoves } from './api-moves.ts';
import { checkAtRest } from './at-rest.ts';
import { checkMoves } from './check-moves.ts';
import { EFFECTS, nextDuty } from './effects.ts';
import { approverMoves, briefMoves, reviewMoves, stopWhenMoves, timerMoves } from './hook-moves.ts';
import { hostMoves } from './host-moves.ts';
import { Breach, INVARIANTS } from './invariants.ts';
import { open, processMoves } from './process-moves.ts';
import { toolMoves } from './tool-moves.ts';
import { OptionError } from './values.ts';
import { NEW_WITNESS } from './witness.ts';
import {
  type Actor,
  isOutOfBounds,
  type Model,
  rootOf,
  type Scene,
  scenesIn,
  type Taken,
  type World,
} from './world.ts';
import { type Choice, WorldStep } from './world-step.ts';

/** Is shown each step before it is made, and so has it even if it then breaks an invariant. */
type Watch = (step: WorldStep) => void;

/** `exchanges` is how many have gone before, and `held` is what the root is sent as it starts. */
export function begin(model: Model, { exchanges = 0, held = [] as AnyEventObject[] } = {}, watch?: Watch): Taken {
  const disk = model.isStored
    ? { log: null, health: 'fine' as const, witness: NEW_WITNESS, decisions: [], isClosing: false }
    : undefined;
  const nothing = { tree: new Map(), past: undefined, disk, spent: {}, exchanges };
  const start = (step: WorldStep): void => {
    step.startRoot(model.machine, model.input);
    step.send(rootOf(step.tree).ref, ...held);
  };
  return perform(model, nothing, start, watch);
}

/** Every move that the bounds allow in a state. Those that `bounds.times` keeps back are added to `withheld`. */
export function choicesIn(model: Model, world: World, withheld: Choice[] = []): Choice[] {
  if (isOutOfBounds(world, model)) return [];
  const answers = scenesIn(world.tree).flatMap(([actor, scene]) => answersTo(actor, scene, model, world));
  return [...answers, ...hostMoves(model, world), ...processMoves(world, model)].filter((choice) => {
    const kind = kindOf(choice.move);
    const isAllowed = !isLimited(model, kind) || (world.spent[kind] ?? 0) < (model.bounds.times[kind] as number);
    if (!isAllowed) withheld.push(choice);
    return isAllowed;
  });
}

/** Makes a move. Throws a `Breach` if an invariant does not survive it. */
export function advance(model: Model, before: World, choice: Choice, watch?: Watch): Taken {
  const { move, make, isAutomatic, hint, serial } = choice;
  const kind = kindOf(move);
  const spent = isLimited(model, kind) && { ...before.spent, [kind]: (before.spent[kind] ?? 0) + 1 };
  const { world, step } = perform(model, spent ? { ...before, spent } : before, make, watch);
  const isPlayable = choice.isPlayable ?? (isAutomatic || move.type === 'host' || serial !== undefined);
  return { world, step, move, isAutomatic, isPlayable, hint, serial };
}

function isLimited({ bounds }: Model, kind: string): boolean {
  return Number.isFinite(bounds.times[kind]);
}

function perform(model: Model, before: World, make: Choice['make'], watch?: Watch): Taken {
  const step = new WorldStep(before, model, EFFECTS);
  watch?.(step);
  try {
    make(step);
    for (let duty = nextDuty(step, model); duty; duty = nextDuty(step, model)) duty(step);
  } catch (error) {
    if (error instanceof Breach || error instanceof OptionError) throw error;
    throw new Breach(INVARIANTS.noThrow, messageOf(error), { cause: error });
  }
  checkAtRest(step, model);
  const { tree, past, disk, exchanges } = step;
  const { witness = NEW_WITNESS } = rootOf(tree).notes;
  const saved = disk && disk.health !== 'failed' ? { ...disk, witness } : disk;
  return { world: { tree, past, disk: saved, exchanges, spent: before.spent }, step };
}

function answersTo(actor: Actor, scene: Scene, model: Model, world: World): Choice[] {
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
    case 'wait':
      return snapshot ? toolMoves(actor, scene) : timerMoves(actor);
    case 'askForBrief':
      return briefMoves(actor, scene);
    case 'reviewAnswer':
      return reviewMoves(actor, scene, world.tree.get(scene.ref)?.notes.answer);
    case 'checkProgress':
      return stopWhenMoves(actor);
    case 'flushStore': {
      const make = (step: WorldStep): void => step.answer(actor, { type: 'flushed' });
      return [{ move: { type: 'store.flush', words: 'the last write is acknowledged' }, make }];
    }
    default:
      if (snapshot) return [];
      throw new Error(`The model cannot play the Exchange's actor ${JSON.stringify(src)}. Give it moves.`);
  }
}
