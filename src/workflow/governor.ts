import type { AnyMachineSnapshot, AnyStateMachine, AnyStateNode, StateValue } from 'xstate';
import { isObject } from '../json/is-object.ts';
import { type Patch, patchBetween, strictJson } from '../ledger/patch.ts';
import type { WorkflowEvent, WorkflowState } from '../ledger/workflow.ts';
import { pathsOf } from '../state-paths.ts';
import { ConversationError } from '../store/errors.ts';
import { messageOf } from '../thrown.ts';
import { frozen } from '../to-host.ts';
import { activeNodesOf, nodeById } from '../xstate-internals.ts';
import { PureMachine } from './machine.ts';
import { toolBehind, vetOthers } from './vet.ts';

/** A parallel machine has more configurations than are worth keeping. */
const MAX_KEPT = 1000;

interface Offer {
  /** Whether each governed tool has a transition. */
  governed: Record<string, boolean>;
  descriptions: string[];
}

/** What follows from a state value alone. */
interface Configuration {
  snapshot: AnyMachineSnapshot;
  /** The events that have a transition. */
  events: Set<string>;
  descriptions: string[];
}

/** An agent may be made for each request, while its machine is made once. */
const prepared = new WeakMap<AnyStateMachine, { machine: PureMachine; known: Map<string, Configuration> }>();

export function workflowError(message: string, cause?: unknown): ConversationError {
  return new ConversationError('workflow_error', message, { cause });
}

/** A host's machine, as pure functions of JSON states. Those that can fail throw a `workflow_error`. */
export class Governor {
  /** The names of the governed tools. */
  readonly tools: readonly string[];
  readonly machine: PureMachine;
  readonly #known: Map<string, Configuration>;
  readonly #allTools: readonly string[];

  constructor(machine: AnyStateMachine, tools: readonly string[], allTools: readonly string[]) {
    const own = prepared.get(machine) ?? { machine: new PureMachine(machine), known: new Map() };
    prepared.set(machine, own);
    this.machine = own.machine;
    this.#known = own.known;
    this.tools = tools;
    this.#allTools = allTools;
  }

  /** Throws if one of these tools, which it does not govern, is named like one of its events. */
  vet(others: readonly string[]): void {
    vetOthers(this.machine, others);
  }

  isReserved(type: string): boolean {
    return type.startsWith('xstate.') || this.#allTools.includes(toolBehind(type));
  }

  begin(input: unknown): WorkflowState {
    try {
      return strictJson(stateOf(this.machine.begin(input)), 'workflow');
    } catch (cause) {
      const hint = input === undefined ? ' If it needs input, pass `workflowInput`.' : '';
      throw workflowError(`The workflow could not begin: ${messageOf(cause)}.${hint}`, cause);
    }
  }

  #configurationOf(value: StateValue): Configuration {
    const key = typeof value === 'string' ? `"${value}` : JSON.stringify(value);
    let found = this.#known.get(key);
    if (found) return found;
    found = configurationOf(this.machine.resolveState({ value, context: {} }));
    if (this.#known.size < MAX_KEPT) this.#known.set(key, found);
    return found;
  }

  /** The state as a snapshot of the machine that is deployed now. */
  resolve(state: WorkflowState): AnyMachineSnapshot {
    const { value, context, status, output, historyValue: remembered } = state;
    try {
      const { snapshot } = this.#configurationOf(value);
      const historyValue: Record<string, AnyStateNode[]> = {};
      for (const key in remembered) {
        const nodes = remembered[key]?.map(({ id }) => nodeById(this.machine, id)) ?? [];
        // As in XState, a history that remembers a state which is gone falls back on its default.
        if (nodes.every((node) => node !== undefined)) historyValue[key] = nodes;
      }
      // Frozen, so that a guard or an `assign` that edits it in place fails, and cannot make it differ from the log.
      const resolved = { ...snapshot, context: frozen(context), historyValue, output };
      return (status === 'done' ? { ...resolved, status } : resolved) as AnyMachineSnapshot;
    } catch (cause) {
      throw workflowError(
        `The conversation's workflow is in ${JSON.stringify(value)}, which this agent's machine does not have (${messageOf(cause)}). Keep a state for as long as conversations are in it.`,
        cause,
      );
    }
  }

  /** The change that an event makes, or nothing if the machine does not take it. */
  advance(state: WorkflowState, event: WorkflowEvent): Patch | undefined {
    const { machine } = this;
    const snapshot = this.resolve(state);
    if (!this.hasTransition(state, event.type)) return undefined;
    try {
      const chosen = machine.getTransitionData(snapshot, frozen(event));
      if (!chosen.some(({ source }) => allows(source, event.type))) return undefined;
      return patchBetween(state, stateOf(machine.take(chosen, snapshot, event)), 'workflow') ?? { keys: [] };
    } catch (cause) {
      throw workflowError(
        `The workflow failed on "${event.type}", and stays in ${nameOf(state.value)}: ${messageOf(cause)}.`,
        cause,
      );
    }
  }

  /** Whether the state has a transition for an event, whatever its guards would say. */
  hasTransition({ value, status }: WorkflowState, type: string): boolean {
    return status === 'active' && this.#configurationOf(value).events.has(type);
  }

  offer(state: WorkflowState): Offer {
    const governed = Object.fromEntries(this.tools.map((name) => [name, this.hasTransition(state, name)]));
    return { governed, descriptions: this.#configurationOf(state.value).descriptions };
  }

  /** Tells the model where it stands and what it may do, after a call that the machine did not take. */
  refusal(state: WorkflowState, name: string): string {
    const { governed, descriptions } = this.offer(state);
    const allowed = this.tools.filter((each) => governed[each]);
    const where = `The workflow is in the state ${nameOf(state.value)}`;
    return [
      governed[name] ? `${where}, which does not accept ${name} with this input.` : `${where}, which forbids ${name}.`,
      ...descriptions,
      allowed.length > 0
        ? `Of its tools, you may now call: ${allowed.join(', ')}.`
        : 'None of its tools can be called now, so tell the user where things stand.',
    ].join(' ');
  }
}

/** Checks and copies a host's event. Only a call may send a tool's event, or the workflow would prove nothing. */
export function readHostEvent(governor: Governor | undefined, event: unknown): WorkflowEvent {
  if (!governor) throw new TypeError('sendEvent needs a workflow. Pass one to createAgent.');
  if (!isObject(event) || typeof event.type !== 'string' || !event.type)
    throw new TypeError("sendEvent: an event is an object with a `type`, such as { type: 'confirmed' }.");
  if (governor.isReserved(event.type))
    throw new TypeError(
      `sendEvent: "${event.type}" belongs to a tool or to XState, so the host cannot send it. Give the event a name of its own.`,
    );
  return strictJson(event as WorkflowEvent, 'sendEvent: event');
}

function configurationOf(snapshot: AnyMachineSnapshot): Configuration {
  const nodes = [...new Set(activeNodesOf(snapshot))].sort((a, b) => a.order - b.order);
  // A state handles an event only if none of its active children does.
  const handlersOf = (node: AnyStateNode, type: string): AnyStateNode[] => {
    const inner = nodes.filter(({ parent }) => parent === node).flatMap((child) => handlersOf(child, type));
    return inner.length === 0 && node.transitions.has(type) ? [node] : inner;
  };
  const isAllowed = (type: string): boolean =>
    snapshot.status === 'active' && handlersOf(snapshot.machine.root, type).some((node) => allows(node, type));
  return {
    snapshot,
    events: new Set(nodes.flatMap(({ transitions }) => [...transitions.keys()]).filter(isAllowed)),
    descriptions: nodes.flatMap(({ description }) => (description?.trim() ? description : [])),
  };
}

/** XState reads `on: { refund: undefined }` as a ban, and makes the same transition of it as of `refund: {}`. */
function allows({ config: { on = {} } }: AnyStateNode, type: string): boolean {
  return !Object.hasOwn(on, type) || on[type] !== undefined;
}

function stateOf({ value, context, status, tags, historyValue, output }: AnyMachineSnapshot): WorkflowState {
  const state: WorkflowState = { value, context, status: status as WorkflowState['status'], tags: [...tags], output };
  const remembered = Object.entries<AnyStateNode[]>(historyValue ?? {});
  if (remembered.length > 0)
    state.historyValue = Object.fromEntries(remembered.map(([key, nodes]) => [key, nodes.map(({ id }) => ({ id }))]));
  return state;
}

function nameOf(value: StateValue): string {
  const names = pathsOf(value).map((path) => `"${path}"`);
  return names.join(' and ') || '(root)';
}
