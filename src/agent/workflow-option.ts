import type { AnyStateMachine } from 'xstate';
import { checkFields, list } from '../fields.ts';
import type { LoopTool } from '../tools/tool.ts';
import { Governor } from '../workflow/governor.ts';
import { vetWorkflow } from '../workflow/vet.ts';
import { toolsBehind } from './lookup.ts';

/** The host's own statechart, and the tools that it governs. */
export interface WorkflowOptions<Machine extends AnyStateMachine = AnyStateMachine> {
  /** States, guards and `assign`s. A governed tool is on offer in the states that have a transition for its name. */
  machine: Machine;
  /** Some of the agent's `tools`. */
  governs: readonly { readonly name: string }[];
}

const FIELDS = {
  machine: (value: unknown) => (Object(value).__xstatenode ? undefined : 'an XState 5 machine, from createMachine()'),
  governs: list,
};

export function governorFor(
  workflow: WorkflowOptions,
  tools: ReadonlyMap<string, LoopTool>,
  declared: string[],
): Governor {
  if (!FIELDS.machine(workflow))
    throw new TypeError(
      'createAgent: `workflow` must be { machine, governs }, with the tools that the machine governs.',
    );
  checkFields('createAgent: workflow', workflow, FIELDS, ['machine', 'governs']);
  const governed = workflow.governs.map((tool, index) => {
    if (tools.has(tool?.name)) return tool.name;
    throw new TypeError(
      `createAgent: workflow: governs[${index}]${tool?.name ? ` (${tool.name})` : ''} is not one of the agent's own tools. Pass the tool itself, and add it to \`tools\` too. A tool that the API runs cannot be governed.`,
    );
  });
  const others = [...declared.filter((name) => !governed.includes(name)), ...namesBelow(tools)];
  vetWorkflow(workflow.machine, governed, others);
  return new Governor(workflow.machine, governed, [...governed, ...others]);
}

/** The names of the tools of all sub-agents, at any depth. */
function namesBelow(tools: ReadonlyMap<string, LoopTool>): string[] {
  return [...tools.values()].flatMap((tool) => {
    const below = toolsBehind(tool);
    return below ? [...below.keys(), ...namesBelow(below)] : [];
  });
}
