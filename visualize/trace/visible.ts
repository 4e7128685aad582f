import type { AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { type ChartId, chartOf } from '../../src/inspection/index.ts';
import { isObject } from '../../src/json/is-object.ts';
import { type ChartGraph, toGraph } from '../chart/graph.ts';
import { outlined } from './redact.ts';

export function loopChartOf({ machine }: AnyMachineSnapshot): ChartId | undefined {
  return chartOf(machine) as ChartId | undefined;
}

/** A snapshot's context, with whatever belongs to the host cut down to an outline. */
export function visibleContext(snapshot: AnyMachineSnapshot): unknown {
  const { context } = snapshot;
  if (!loopChartOf(snapshot)) return outlined(context);
  const visible = withoutScope(context);
  return isObject(context.input) ? { ...visible, input: withoutScope(context.input) } : visible;
}

/** A machine's chart. The parameters of a host's actions are the host's data too. */
export function visibleGraph(machine: AnyStateMachine): ChartGraph {
  const graph = toGraph(machine);
  if (chartOf(machine)) return graph;
  const bare = (actions: string[]): string[] => actions.map((action) => action.replace(/\(.*/s, ''));
  return {
    ...graph,
    states: graph.states.map((state) => ({ ...state, entry: bare(state.entry), exit: bare(state.exit) })),
    transitions: graph.transitions.map((transition) => ({ ...transition, actions: bare(transition.actions) })),
  };
}

function withoutScope(holder: Record<string, unknown>): Record<string, unknown> {
  return holder.scope === undefined ? holder : { ...holder, scope: outlined(holder.scope) };
}
