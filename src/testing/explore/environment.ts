import type { AnyEventObject } from 'xstate';
import { messageOf } from '../../thrown.ts';
import { kindOf } from '../report/move.ts';
import { checkAtRest } from './at-rest.ts';
import { EFFECTS, nextInternalStep } from './effects.ts';
import { INVARIANTS, Violation } from './invariants.ts';
import { apiMoves } from './moves/api.ts';
import { checkMoves } from './moves/checks.ts';
import { briefMoves, reviewMoves, stopWhenMoves, timerMoves } from './moves/hooks.ts';
import { hostMoves } from './moves/host.ts';
import { restoreMoves } from './moves/process.ts';
import { toolMoves } from './moves/tools.ts';
import { OptionError } from './played-values.ts';
import {
  type Actor,
  type ExchangeView,
  isOutOfBounds,
  type Model,
  rootOf,
  type Taken,
  viewsIn,
  type World,
} from './world.ts';
import { type Choice, WorldStep } from './world-step.ts';

/** Is shown each step before it is made, and so has it even if it then breaks an invariant. */
type Watch = (step: WorldStep) => void;

/** `exchanges` is how many have gone before, and `held` is what the root is sent as it starts. */
export function begin(model: Model, { exchanges = 0, held = [] as AnyEventObject[] } = {}, watch?: Watch): Taken {
  const nothing = { tree: new Map(), past: undefined, disk: model.disk, spent: {}, exchanges };
  const start = (step: WorldStep): void => {
    step.startRoot(model.machine, model.input);
    step.send(rootOf(step.tree).ref, ...held);
  };
  return perform(model, nothing, start, watch);
}

/** Every move that the bounds allow in a state. Those that `bounds.times` keeps back are added to `withheld`. */
export function choicesIn(model: Model, world: World, withheld: Choice[] = []): Choice[] {
  if (isOutOfBounds(world, model)) return [];
  const answers = viewsIn(world.tree).flatMap(([actor, view]) => answersTo(actor, view, model, world));
  const choices = [...answers, ...hostMoves(model, world), ...restoreMoves(world, model)];
  return (model.extend?.(choices, world) ?? choices).filter((choice) => {
    const kind = kindOf(choice.move);
    const isAllowed = !isLimited(model, kind) || (world.spent[kind] ?? 0) < (model.bounds.times[kind] as number);
    if (!isAllowed) withheld.push(choice);
    return isAllowed;
  });
}

/** Makes a move. Throws a `Violation` if an invariant does not survive it. */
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
    for (let internal = nextInternalStep(step, model); internal; internal = nextInternalStep(step, model))
      internal(step);
  } catch (error) {
    if (error instanceof Violation || error instanceof OptionError) throw error;
    throw new Violation(INVARIANTS.noThrow, messageOf(error), { cause: error });
  }
  checkAtRest(step, model);
  const { tree, past, disk, exchanges } = step;
  return { world: { tree, past, disk: disk?.afterMove(step), exchanges, spent: before.spent }, step };
}

function answersTo(actor: Actor, view: ExchangeView, model: Model, world: World): Choice[] {
  const { src, snapshot, notes } = actor;
  switch (snapshot ? notes.job : src) {
    case 'stream':
      return apiMoves(actor, view, model.bounds);
    case 'check':
    case 'recheck':
      return checkMoves(actor, view);
    case 'run':
    case 'wait':
      return snapshot ? toolMoves(actor, view) : timerMoves(actor);
    case 'askForBrief':
      return briefMoves(actor, view);
    case 'reviewAnswer':
      return reviewMoves(actor, view, world.tree.get(view.ref)?.notes.answer);
    case 'checkProgress':
      return stopWhenMoves(actor);
    default:
      if (snapshot || src === 'flushStore') return [];
      throw new Error(`The model cannot play the Exchange's actor ${JSON.stringify(src)}. Give it moves.`);
  }
}
