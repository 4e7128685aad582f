import {
  type Actor,
  type AnyActorLogic,
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  createActor,
  type ExecutableActionObject,
  type InspectionEvent,
  StateMachine,
} from 'xstate';

/** Far more than any step of the charts takes, so only a loop gets there. */
const MAX_MICROSTEPS = 1000;

/** An actor as a value. One that is no machine has no snapshot, and the environment plays it. */
export interface Node<Notes> {
  /** Never started. It is the name by which the charts know this actor. */
  ref: AnyActorRef;
  path: string;
  src: string;
  input: unknown;
  snapshot: AnyMachineSnapshot | undefined;
  notes: Notes;
}

/** The live actors, the root first. The root stays when it is done. */
export type Tree<Notes> = ReadonlyMap<AnyActorRef, Node<Notes>>;

export type Microstep = Extract<InspectionEvent, { type: '@xstate.microstep' }>;

type Deferred = { type: string; params: unknown };

/**
 * Advances a tree of machines with their pure `transition`, and carries out the spawns, stops and sends that it returns
 * in the order that XState's actors would. Other actions go to `onAction`. The tree that it was given does not change.
 */
export abstract class TreeStep<Notes extends object> {
  readonly nodes: Map<AnyActorRef, Node<Partial<Notes>>>;
  readonly microsteps: Microstep[] = [];
  /** An actor has a mailbox here while it is busy with an event, or has yet to start. */
  readonly #mailboxes = new Map<AnyActorRef, AnyEventObject[]>();
  readonly #system = {
    get: (id: string) => [...this.nodes.keys()].find((ref) => actorOf(ref).systemId === id),
    _sendInspectionEvent: (microstep: Microstep) => {
      if (this.microsteps.push(microstep) > MAX_MICROSTEPS) throw new Error('Its transitions go round for ever.');
    },
  };

  constructor(tree: Tree<Partial<Notes>>) {
    this.nodes = new Map(tree);
  }

  protected abstract onStart(node: Node<Partial<Notes>>): void;
  protected abstract onReceive(node: Node<Partial<Notes>>, event: AnyEventObject): void;
  /** Called in the middle of a transition, as XState would call the action itself. */
  protected abstract onAction(ref: AnyActorRef, action: ExecutableActionObject): void;
  /** Called once the new snapshot is in place, and before any child starts or stops. */
  protected abstract onTransition(node: Node<Partial<Notes>>): void;
  protected abstract onStop(node: Node<Partial<Notes>>): void;

  /** Replaces the tree with a fresh one. */
  startRoot(machine: AnyStateMachine, input: unknown): void {
    const root = createActor(machine, { id: machine.id, input });
    // Every branch of the search shares this system, and each registers the same `systemId`s.
    Object.assign(root.system, { _set() {} });
    this.nodes.clear();
    this.#start(root, '');
  }

  /** Persists one machine and restores it, by its own logic. Its children are gone. */
  restore(ref: AnyActorRef): void {
    const snapshot = this.nodes.get(ref)?.snapshot as AnyMachineSnapshot;
    const saved = snapshot.machine.getPersistedSnapshot(snapshot);
    this.#stopChildren(ref);
    this.#advance(ref, (scope) => snapshot.machine.restoreSnapshot(saved, scope));
  }

  /** Several events are all in the mailbox before any child can answer the first. */
  send(ref: AnyActorRef | undefined, ...events: AnyEventObject[]): void {
    if (!ref) return;
    const mailbox = this.#mailboxes.get(ref);
    if (mailbox) mailbox.push(...events);
    else this.#work(ref, () => this.send(ref, ...events));
  }

  note(ref: AnyActorRef, notes: Partial<Notes>): void {
    const node = this.nodes.get(ref);
    if (node) this.nodes.set(ref, { ...node, notes: { ...node.notes, ...notes } });
  }

  #work(ref: AnyActorRef, first: () => void): void {
    const mailbox = this.#mailboxes.get(ref) ?? [];
    this.#mailboxes.set(ref, mailbox);
    first();
    for (const event of mailbox) this.#receive(ref, event);
    this.#mailboxes.delete(ref);
  }

  #start(ref: AnyActorRef, parentPath: string): void {
    const { id, src, logic, options } = actorOf(ref);
    const path = `${parentPath}/${id}`;
    const { input } = options;
    const node = { ref, path, src: typeof src === 'string' ? src : id, input, snapshot: undefined, notes: {} };
    this.nodes.set(ref, node);
    this.#work(ref, () => {
      this.onStart(node);
      if (logic instanceof StateMachine) this.#advance(ref, (scope) => logic.getInitialSnapshot(scope, input));
    });
  }

  #receive(ref: AnyActorRef, event: AnyEventObject): void {
    const node = this.nodes.get(ref);
    if (!node || node.snapshot?.status === 'done') return;
    this.onReceive(node, event);
    const { snapshot } = node;
    if (snapshot) this.#advance(ref, (scope) => snapshot.machine.transition(snapshot, event, scope));
  }

  #advance(ref: AnyActorRef, transition: (scope: AnyActorScope) => AnyMachineSnapshot): void {
    const actions: Deferred[] = [];
    const actionExecutor = (action: ExecutableActionObject): void => {
      if (action.type.startsWith('xstate.')) actions.push(action);
      else this.onAction(ref, action);
    };
    // The `spawn` of an `assign` comes with no action. It is the one thing that defers, and so marks its place.
    const defer = (): number => actions.push({ type: 'xstate.spawn', params: undefined });
    const scope = { self: ref, id: ref.id, system: this.#system, actionExecutor, defer };
    const snapshot = transition(scope as unknown as AnyActorScope);
    if (snapshot.status === 'error') throw snapshot.error;
    const before = this.nodes.get(ref) as Node<Partial<Notes>>;
    const node = snapshot === before.snapshot ? before : { ...before, snapshot };
    this.nodes.set(ref, node);

    const isActive = snapshot.status === 'active';
    const children: AnyActorRef[] = isActive ? Object.values(snapshot.children) : [];
    const unborn = children.filter((child) => child && before.snapshot?.children[child.id] !== child);
    const assigned = unborn.filter((child) => !actions.some(({ params }) => Object(params).actorRef === child));
    for (const child of unborn) this.#mailboxes.set(child, []);
    this.onTransition(node);
    for (const { type, params } of actions) {
      const { actorRef, to, event, delay } = Object(params);
      if (type === 'xstate.spawnChild' && unborn.includes(actorRef)) this.#start(actorRef, before.path);
      else if (type === 'xstate.spawn' && assigned.length > 0)
        this.#start(assigned.shift() as AnyActorRef, before.path);
      else if (type === 'xstate.stopChild') this.#stop(params as AnyActorRef);
      else if (type === 'xstate.sendTo' && delay === undefined) this.send(to, event);
    }
    if (isActive || !ref._parent) return;
    this.nodes.delete(ref);
    this.send(ref._parent, { type: `xstate.done.actor.${ref.id}`, output: snapshot.output, actorId: ref.id });
  }

  #stop(ref: AnyActorRef): void {
    const node = this.nodes.get(ref);
    if (!node) return;
    this.onStop(node);
    this.nodes.delete(ref);
    this.#stopChildren(ref);
  }

  #stopChildren(ref: AnyActorRef): void {
    for (const child of this.nodes.keys()) if (child._parent === ref) this.#stop(child);
  }
}

export function actorOf(ref: AnyActorRef): Actor<AnyActorLogic> {
  return ref as Actor<AnyActorLogic>;
}
