import type {
  AnyActorRef,
  AnyActorScope,
  AnyEventObject,
  AnyMachineSnapshot,
  AnyStateMachine,
  AnyStateNode,
  AnyTransitionDefinition,
  InspectionEvent,
  StateValue,
} from 'xstate';
import { and } from 'xstate';

// All that the package needs of XState and that XState keeps private. An upgrade of XState is checked against this file.

interface Queued {
  value: AnyEventObject;
  next: Queued | null;
}

interface Internals {
  _doneEvent?: AnyEventObject;
  _syncSnapshot?: boolean;
  system: { _relay(from: AnyActorRef, to: AnyActorRef, event: AnyEventObject): void };
  mailbox: { _current: Queued | null };
  logic: Partial<AnyStateMachine>;
  options: { snapshot?: { value?: StateValue } };
}

const internalsOf = (actor: AnyActorRef): Internals => actor as unknown as Internals;

export function parentOf(actor: AnyActorRef): AnyActorRef | undefined {
  return actor._parent;
}

/** Whether an actor's parent has an `onSnapshot` for it. */
export function sendsSnapshots(actor: AnyActorRef): boolean {
  return internalsOf(actor)._syncSnapshot === true;
}

/** The active states, at every level. */
export function activeNodesOf(snapshot: AnyMachineSnapshot): AnyStateNode[] {
  return snapshot._nodes;
}

export function nodeById(machine: AnyStateMachine, id: string): AnyStateNode | undefined {
  return (machine as unknown as { idMap: Map<string, AnyStateNode> }).idMap.get(id);
}

/** The transitions that an inspected microstep took. Any other inspection event has none. */
export function transitionsIn(event: InspectionEvent): AnyTransitionDefinition[] {
  return event.type === '@xstate.microstep' ? event._transitions : [];
}

/** What a transition's guard answers, whether it is a function, a name or one of XState's own. */
export function askGuard({ guard }: AnyTransitionDefinition, snapshot: AnyMachineSnapshot, args: object): boolean {
  const wrapped = and([guard as never]) as unknown as { check(...args: unknown[]): boolean };
  return wrapped.check(snapshot, args, wrapped);
}

/** Like `to.send`, but an inspector is told who sent the event. */
export function sendFrom(from: AnyActorRef, to: AnyActorRef, event: AnyEventObject): void {
  internalsOf(from).system._relay(from, to, event);
}

/** Whether such an event waits in an actor's mailbox, behind the event in hand. */
export function isQueued(actor: AnyActorRef, matches: (event: AnyEventObject) => boolean): boolean {
  for (let item = internalsOf(actor).mailbox._current?.next; item; item = item.next)
    if (matches(item.value)) return true;
  return false;
}

export function isDoneEventQueued(actor: AnyActorRef, parent: AnyActorRef): boolean {
  return isQueued(parent, (event) => event === internalsOf(actor)._doneEvent);
}

/** While a parent is being restored: whether the state that it was saved in is one that this child's end would leave. */
export function isAwaitedInSnapshot(actor: AnyActorRef, parent: AnyActorRef): boolean {
  const { logic, options } = internalsOf(parent);
  const value = options.snapshot?.value;
  const state: AnyMachineSnapshot | undefined = value ? logic.resolveState?.({ value, context: {} }) : undefined;
  const ways = state?._nodes.flatMap(({ transitions }) => transitions.get(`xstate.done.actor.${actor.id}`) ?? []);
  return ways?.some(({ target }) => target) ?? false;
}

type Execute = AnyActorScope['actionExecutor'];

/**
 * An actor's scope, with an executor that cannot be replaced.
 *
 * In each microstep XState puts a closure in the executor's place, which lists the actions for `getMicrosteps`. A running
 * actor never reads that list. But V8 makes the closure in its old generation, where it would keep the actor and every
 * context alive until a full collection.
 */
export class LeanScope implements AnyActorScope {
  readonly self: AnyActorScope['self'];
  readonly id: string;
  readonly sessionId: string;
  readonly system: AnyActorScope['system'];
  readonly logger: AnyActorScope['logger'];
  readonly defer: AnyActorScope['defer'];
  readonly emit: AnyActorScope['emit'];
  readonly stopChild: AnyActorScope['stopChild'];
  readonly #execute: Execute;

  constructor(scope: AnyActorScope) {
    this.self = scope.self;
    this.id = scope.id;
    this.sessionId = scope.sessionId;
    this.system = scope.system;
    this.logger = scope.logger;
    this.defer = scope.defer;
    this.emit = scope.emit;
    this.stopChild = scope.stopChild;
    this.#execute = scope.actionExecutor;
  }

  /** One method serves all scopes, so the closure that XState wraps around it holds no actor. */
  get actionExecutor(): Execute {
    return this.#forward;
  }

  set actionExecutor(_: Execute) {}

  #forward(action: Parameters<Execute>[0]): void {
    this.#execute(action);
  }
}

/** A scope for a machine that may only assign and raise. `refuse` is told of anything else that it tries. */
export function pureScope(refuse: (what: string) => never): AnyActorScope {
  const spawns = (): never => refuse('spawns or stops an actor');
  return {
    self: Object.defineProperty({}, 'system', { get: spawns }),
    id: '',
    sessionId: '',
    system: { _sendInspectionEvent() {} },
    defer: spawns,
    stopChild: spawns,
    actionExecutor: ({ type, params }: Parameters<Execute>[0]) =>
      (type === 'xstate.raise' && Object(params).delay === undefined) || refuse(`runs the action "${type}"`),
  } as unknown as AnyActorScope;
}
