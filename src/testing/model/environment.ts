import type { AnyEventObject } from 'xstate';
import type { ToolExecutionInput } from '../../../machines/tool-execution.ts';
import { messageOf } from '../../history/json.ts';
import { pendingApprovals } from '../../ledger/ledger.ts';
import type { ApprovalRequest } from '../../ledger/result.ts';
import { apiMoves, cancelStream } from './api-moves.ts';
import { approverMoves, reviewMoves, stopWhenMoves, timerMoves } from './hook-moves.ts';
import { Breach, breach, INVARIANTS } from './invariants.ts';
import { kindOf, labelOf } from './move.ts';
import { open, processMoves, STORE_FAULT } from './process-moves.ts';
import { ledgerKey } from './state-key.ts';
import { checkMoves, obey, subAgentDuty, toolMoves } from './tool-moves.ts';
import { NEW_WITNESS } from './witness.ts';
import {
  type Actor,
  activeExchanges,
  isOutOfBounds,
  type Model,
  rootOf,
  type Scene,
  sceneOf,
  type World,
} from './world.ts';
import { type Choice, type Reflex, WorldStep } from './world-step.ts';

/** A state, and the step that led to it. */
export interface Outcome {
  world: World;
  step: WorldStep;
}

/** An Exchange queues what it is sent while its log loads, so without a limit there would be no end of states. */
const MAX_HELD = 2;

const reflex: Reflex = (step, effect, scene, event) => {
  if (effect.src === 'streamReply') cancelStream(step, effect, scene);
  else if (effect.src === 'runTool') obey(step, effect, scene, event);
};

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
  const answers = effectsIn(world.tree).flatMap(([effect, scene]) => answersTo(effect, scene, model));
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
  const step = new WorldStep(before, reflex);
  try {
    make(step);
    if (step.disk?.health === 'failed' && before.disk?.health === 'full') {
      step.began.length = 0;
      step.send(rootOf(step.nodes).ref, STORE_FAULT);
    }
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

function effectsIn(tree: World['tree']): [Actor, Scene][] {
  const effects: [Actor, Scene][] = [];
  for (const node of tree.values()) {
    const scene = node.snapshot || node.notes.isStale ? undefined : sceneOf(tree, node.ref);
    if (scene) effects.push([node, scene]);
  }
  return effects;
}

function answersTo(effect: Actor, scene: Scene, model: Model): Choice[] {
  switch (effect.src) {
    case 'session': {
      const make = (step: WorldStep): void => open(step, effect, scene, model);
      return effect.notes.isOpen ? [] : [{ move: { type: 'store.load', words: 'the log is loaded' }, make }];
    }
    case 'flushStore': {
      const make = (step: WorldStep): void =>
        step.answer(effect, step.disk?.health === 'failed' ? STORE_FAULT : { type: 'flushed' });
      return [{ move: { type: 'store.flush', words: 'the last write is acknowledged' }, make }];
    }
    case 'streamReply':
      return apiMoves(effect, scene, model.bounds);
    case 'checkCall':
      return checkMoves(effect, scene);
    case 'runTool':
      return toolMoves(effect, scene);
    case 'askApprover':
      return approverMoves(effect);
    case 'reviewAnswer':
      return reviewMoves(effect, scene, model.bounds);
    case 'checkProgress':
      return stopWhenMoves(effect);
    case 'waitUntil':
      return timerMoves(effect);
    default:
      throw new Error(`The model cannot play the Exchange's actor ${JSON.stringify(effect.src)}. Give it moves.`);
  }
}

/** An answer that waits for nothing outside the process comes before any other event can, so it is no move. */
function nextDuty(step: WorldStep, model: Model): Choice['make'] | undefined {
  if (isOutOfBounds(step, model)) return undefined;
  const { disk } = step;
  for (const [effect, scene] of effectsIn(step.nodes)) {
    const { src } = effect;
    const duty = src === 'runTool' && subAgentDuty(effect, scene);
    if (duty) return duty;
    const hasNoWrite = src === 'flushStore' && !disk?.isClosing;
    if (src !== 'checkCall' && !(src === 'session' && !disk) && !hasNoWrite) continue;
    const [only, other] = answersTo(effect, scene, model);
    if (only && !other) return only.make;
  }
  return undefined;
}

function hostMoves(model: Model, { tree, disk }: World): Choice[] {
  const root = rootOf(tree);
  if (root.snapshot.status !== 'active' || root.notes.held === MAX_HELD) return [];
  // A host may know of a request from the log before this process has loaded it.
  const ledgers = disk?.log ? [disk.log] : activeExchanges(tree).map(({ snapshot }) => snapshot?.context.ledger);
  const pending = ledgers.flatMap(pendingApprovals);
  const events = model.events(root.snapshot, pending);
  if (!Array.isArray(events) || events.some((event) => typeof event?.type !== 'string'))
    throw new TypeError("`events` must return an array of events, such as [{ type: 'ask' }].");
  return events.map((event) => ({
    move: { type: 'host', words: hostWords(event, pending), event },
    make: (step) => step.send(root.ref, event),
  }));
}

function hostWords({ type, toolCallId }: AnyEventObject, pending: ApprovalRequest[]): string {
  const name = pending.find((request) => request.toolCallId === toolCallId)?.name;
  return `the host sends ${type}${name ? ` for ${labelOf({ id: toolCallId, name })}` : ''}`;
}

function checkAtRest(step: WorldStep, { invariants }: Model): void {
  for (const { ref } of activeExchanges(step.nodes)) {
    const { plan, witness, context } = sceneOf(step.nodes, ref) as Scene;
    const work = step.workOf(ref);
    if (witness.stop === 'abort' && work[0]) breach('abort', `${work[0].path} is still active.`);
    const running = work.flatMap(({ src, input }) => (src === 'runTool' ? (input as ToolExecutionInput).call : []));
    const isExclusive = running.some(({ name }) => plan.tools.get(name)?.exclusive);
    if (running.length > (isExclusive ? 1 : plan.settings.maxConcurrentTools))
      breach('overlap', `${running.map(labelOf).join(' and ')} run together.`);
    const { log, health } = step.disk ?? {};
    const isLogged = log && health !== 'failed' && step.nodes.get(ref)?.snapshot?.matches('running');
    if (isLogged && ledgerKey(log, true) !== ledgerKey(context.ledger, true))
      breach('log', 'The chart knows something that its facts do not say.');
  }
  const { snapshot } = rootOf(step.nodes);
  for (const [name, holds] of Object.entries(invariants)) {
    if (!holds(snapshot)) throw new Breach(name, `The machine is in ${JSON.stringify(snapshot.value)}.`);
  }
}
