import type { AnyStateMachine, AnyStateNode } from 'xstate';

/** How a governed call can end. */
const OUTCOMES = ['done', 'error', 'unknown'];

/** The tool that an event's type would belong to: itself, or what precedes `.done`, `.error` or `.unknown`. */
export function toolBehind(type: string): string {
  return type.replace(/\.(done|error|unknown)$/, '');
}

function nodesBelow(node: AnyStateNode): AnyStateNode[] {
  return [node, ...Object.values<AnyStateNode>(node.states).flatMap(nodesBelow)];
}

function handles(node: AnyStateNode | undefined, type: string): boolean {
  return node !== undefined && (node.transitions.has(type) || handles(node.parent, type));
}

function nameOf({ parent, path }: AnyStateNode): string {
  return parent ? `the state "${path.join('.')}"` : 'the machine';
}

function refuse(why: string): never {
  throw new TypeError(`The workflow cannot be used: ${why}`);
}

/** Throws if a tool that is not governed is named like an event, since the machine would seem to govern it. */
export function vetOthers(machine: AnyStateMachine, others: readonly string[]): void {
  for (const node of nodesBelow(machine.root))
    for (const type of node.transitions.keys())
      if (others.includes(toolBehind(type)))
        refuse(
          `${nameOf(node)} has the event "${type}", but the tool "${toolBehind(type)}" is not governed, so it would run unchecked. Add it to \`governs\`, or rename one of the two. A sub-agent's tool must be renamed.`,
        );
}

/**
 * Throws on a machine that could not be stored and advanced by pure transitions, or that would leave a call's outcome
 * unheard. `others` are the names of all the tools that it does not govern, those of sub-agents too.
 */
export function vetWorkflow(machine: AnyStateMachine, governed: readonly string[], others: readonly string[]): void {
  vetOthers(machine, others);
  const nodes = nodesBelow(machine.root);
  for (const node of nodes) {
    const state = nameOf(node);
    if (node.config.invoke)
      refuse(`${state} has an \`invoke\`, and a workflow runs nothing. Do that work in a governed tool.`);
    if (node.config.after)
      refuse(
        `${state} has an \`after\`, and a workflow has no clock. Keep the timer in your app, and call sendEvent().`,
      );
    for (const type of node.transitions.keys()) {
      const tool = toolBehind(type);
      if (type.includes('*'))
        refuse(`${state} has the wildcard event "${type}", which would let any tool through. Name each event.`);
      if (!governed.includes(tool) || type !== `${tool}.done`) continue;
      const missing = OUTCOMES.map((outcome) => `${tool}.${outcome}`).filter((each) => !handles(node, each));
      if (missing.length > 0)
        refuse(
          `${state} handles "${type}", but would be stuck after a failure or a crash. Add a transition for "${missing.join('" and "')}".`,
        );
    }
  }
  for (const name of governed)
    if (!nodes.some(({ config }) => config.on?.[name] !== undefined))
      refuse(
        `no state has a transition for the governed tool "${name}", so it could never be called. Add \`on: { ${name}: … }\` to a state, or take it out of \`governs\`.`,
      );
}
