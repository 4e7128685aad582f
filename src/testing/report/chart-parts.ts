import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';

/** What a check can take: a state or a transition. */
export type Part = AnyStateNode | AnyTransitionDefinition;

/** Every state that can be active, and then every transition. */
export function partsOf(machine: AnyStateMachine): { states: AnyStateNode[]; transitions: AnyTransitionDefinition[] } {
  const states = nodesBelow(machine.root).filter(({ type }) => type !== 'history');
  return { states, transitions: states.flatMap(transitionsOf) };
}

export function nodesBelow(node: AnyStateNode): AnyStateNode[] {
  return [node, ...Object.values<AnyStateNode>(node.states).flatMap(nodesBelow)];
}

/** A state's id, or a transition as in `desk.open: assign [isFree] → working`. */
export function nameOf(part: Part): string {
  if (!('source' in part)) return part.id;
  const twins = transitionsOf(part.source).filter((each) => describe(each) === describe(part));
  return describe(part) + (twins.length > 1 ? ` (${twins.indexOf(part) + 1})` : '');
}

/** The state that a user means by `a.b` or `#id`, or by a key that only one state has. The first machine comes first. */
export function stateNamed(owner: string, machines: readonly AnyStateMachine[], name: string): AnyStateNode {
  const states = machines.flatMap((machine) => partsOf(machine).states);
  const exact = states.find(({ id, path }) => name === path.join('.') || name === `#${id}`);
  const [found, other] = exact ? [exact] : states.filter(({ key, id }) => name === key || name === id);
  if (found && !other) return found;
  const names = states.filter(({ parent }) => parent).map(({ path }) => path.join('.'));
  throw new TypeError(
    `${owner}: the machine has ${other ? 'more than one' : 'no'} state ${JSON.stringify(name)}. Use one of ${names.join(', ')}.`,
  );
}

function transitionsOf({ transitions, always = [] }: AnyStateNode): AnyTransitionDefinition[] {
  return [...[...transitions.values()].flat(), ...always];
}

function describe({ source, eventType, guard, target }: AnyTransitionDefinition): string {
  const guardName = typeof guard === 'string' ? guard : guard && (Object(guard).type ?? 'guard');
  const targets = target?.length ? ` → ${target.map(({ key }) => key).join(', ')}` : '';
  return `${source.id}: ${eventType || 'always'}${guardName ? ` [${guardName}]` : ''}${targets}`;
}
