import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import type { Microstep } from './actor-tree.ts';

const names = new WeakMap<AnyTransitionDefinition, string>();

/** Every state and every transition of a chart, by the names that `takenIn` gives them. */
export function partsOf(machine: AnyStateMachine): { states: string[]; transitions: string[] } {
  const nodes = nodesBelow(machine.root);
  return { states: nodes.map(({ id }) => id), transitions: nodes.flatMap(transitionsOf).map(nameOf) };
}

/** The transitions of a microstep, and the states that it leaves and reaches. */
export function takenIn({ _transitions, snapshot }: Microstep): string[] {
  const reached = (snapshot as unknown as { _nodes: AnyStateNode[] })._nodes;
  const taken = reached.map(({ id }) => id);
  for (const transition of _transitions) taken.push(transition.source.id, nameOf(transition));
  return taken;
}

export function nodesBelow(node: AnyStateNode): AnyStateNode[] {
  return [node, ...Object.values<AnyStateNode>(node.states).flatMap(nodesBelow)];
}

function transitionsOf({ transitions, always = [] }: AnyStateNode): AnyTransitionDefinition[] {
  return [...[...transitions.values()].flat(), ...always];
}

/** `provide` makes new transitions from the same config, so a transition is known by its name and not its identity. */
function nameOf(transition: AnyTransitionDefinition): string {
  let name = names.get(transition);
  if (name === undefined) {
    const twins = transitionsOf(transition.source).filter((each) => describe(each) === describe(transition));
    name = describe(transition) + (twins.length > 1 ? ` (${twins.indexOf(transition) + 1})` : '');
    names.set(transition, name);
  }
  return name;
}

function describe({ source, eventType, guard, target }: AnyTransitionDefinition): string {
  const guardName = typeof guard === 'string' ? guard : guard && (Object(guard).type ?? 'guard');
  const targets = target?.length ? ` → ${target.map(({ key }) => key).join(', ')}` : '';
  return `${source.id}: ${eventType || 'always'}${guardName ? ` [${guardName}]` : ''}${targets}`;
}
