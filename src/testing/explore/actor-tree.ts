import {
  Actor,
  type AnyActorLogic,
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  createActor,
  type ExecutableActionObject,
  type Snapshot,
  StateMachine,
} from 'xstate';
import { sendsSnapshots } from '../../xstate-internals.ts';
import type { Microstep } from '../report/report.ts';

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
  /** Its delayed events, in the order in which they were set, and those of one transition by their delay. */
  timers: readonly Timer[];
  /** What `getSnapshot` gives for a machine that the environment plays. */
  shown?: AnyMachineSnapshot;
}

interface Timer {
  id: string | undefined;
  delay: number;
  to: AnyActorRef;
  event: AnyEventObject;
}

/** The last snapshots of the actors that have ended, the latest first. A host may still hold their refs. */
export interface Past {
  ref: AnyActorRef;
  snapshot: Snapshot<unknown>;
  earlier: Past | undefined;
}

/** The actors of one branch of the search. */
export interface Branch<Notes> {
  tree: Tree<Notes>;
  past: Past | undefined;
}

/** All branches share their refs, so `getSnapshot` has to be told which one is meant. */
let inView: Branch<unknown> | undefined;

export function lookAt(branch: Branch<unknown>): void {
  inView = branch;
}

function snapshotInView(this: AnyActorRef): unknown {
  const node = inView?.tree.get(this);
  let past = node ? undefined : inView?.past;
  while (past && past.ref !== this) past = past.earlier;
  return node?.shown ?? node?.snapshot ?? past?.snapshot ?? Actor.prototype.getSnapshot.call(this);
}

/** The live actors, the root first. The root stays when it is done. */
type Tree<Notes> = ReadonlyMap<AnyActorRef, Node<Notes>>;

const NO_TIMERS: readonly Timer[] = [];
const SPAWN = { type: 'xstate.spawn' } as ExecutableActionObject;
const STOPPED = { status: 'stopped' };
const INIT = { type: 'xstate.init' };

type Deferred = { type: string; params: unknown };

/**
 * Advances a tree of machines with their pure `transition`, and carries out the spawns, stops and sends that it returns
 * in the order that XState's actors would. Other actions go to `onAction`. The tree that it was given does not change.
 */
export abstract class TreeStep<Notes extends object> {
  readonly tree: Map<AnyActorRef, Node<Partial<Notes>>>;
  past: Past | undefined;
  readonly microsteps: Microstep[] = [];
  /** An actor has a mailbox here while it is busy with an event, or has yet to start. */
  readonly #mailboxes = new Map<AnyActorRef, AnyEventObject[]>();
  readonly #system = {
    get: (id: string) => [...this.tree.keys()].find((ref) => actorOf(ref).systemId === id),
    _sendInspectionEvent: (microstep: Microstep) => {
      if (this.microsteps.push(microstep) > MAX_MICROSTEPS) throw new Error('Its transitions go round for ever.');
    },
  };

  constructor({ tree, past }: Branch<Partial<Notes>>) {
    this.tree = new Map(tree);
    this.past = past;
  }

  /** Called before an actor's logic and input are read. */
  protected abstract beforeStart(ref: AnyActorRef): void;
  /** Gives true if the environment plays the actor, though it is a machine. */
  protected abstract onStart(node: Node<Partial<Notes>>): boolean;
  protected abstract onReceive(node: Node<Partial<Notes>>, event: AnyEventObject): void;
  /** Called in the middle of a transition, as XState would call the action itself. */
  protected abstract onAction(ref: AnyActorRef, action: ExecutableActionObject): void;
  /** Called once the new snapshot is in place, and before any child starts or stops. */
  protected abstract onTransition(node: Node<Partial<Notes>>, before: Node<unknown>, firstMicrostep: number): void;
  protected abstract onStop(node: Node<Partial<Notes>>): void;

  /** Replaces the tree with a fresh one. */
  startRoot(machine: AnyStateMachine, input: unknown): void {
    const root = createActor(machine, { id: machine.id, input });
    // Every branch of the search shares this system, and each registers the same `systemId`s.
    Object.assign(root.system, { _set() {} });
    this.tree.clear();
    this.#start(root, '');
  }

  /** Persists one machine and restores it, by its own logic. Its children are gone. `complete` adds what only live children know. */
  restore(ref: AnyActorRef, complete: (saved: Snapshot<unknown>) => void): void {
    const snapshot = this.tree.get(ref)?.snapshot as AnyMachineSnapshot;
    const saved = snapshot.machine.getPersistedSnapshot(snapshot);
    complete(saved);
    this.#stopChildren(ref);
    this.#advance(ref, (scope) => snapshot.machine.restoreSnapshot(saved, scope));
  }

  /** Several events are all in the mailbox before any child can answer the first. */
  send(ref: AnyActorRef | undefined, ...events: AnyEventObject[]): void {
    if (!ref) return;
    const mailbox = this.#mailboxes.get(ref);
    if (mailbox) mailbox.push(...events);
    else this.work(ref, () => this.send(ref, ...events));
  }

  note(ref: AnyActorRef, notes: Partial<Notes>): void {
    const node = this.tree.get(ref);
    if (node) this.tree.set(ref, { ...node, notes: { ...node.notes, ...notes } });
  }

  fire(ref: AnyActorRef, timer: Timer): void {
    const node = this.tree.get(ref) as Node<Partial<Notes>>;
    this.tree.set(ref, { ...node, timers: node.timers.filter((each) => each !== timer) });
    this.send(timer.to, timer.event);
  }

  /** Ends an actor, and tells its parent with this event. */
  end(ref: AnyActorRef, event: AnyEventObject): void {
    const { output, error } = event;
    this.#remove(ref, { status: event.type.startsWith('xstate.done.') ? 'done' : 'error', output, error });
    this.send(ref._parent, event);
  }

  /** Tells a parent that asked for them of its child's new snapshot. */
  protected show(ref: AnyActorRef, snapshot: AnyMachineSnapshot): void {
    if (sendsSnapshots(ref) && snapshot.status === 'active' && this.tree.has(ref))
      this.send(ref._parent, { type: `xstate.snapshot.${ref.id}`, snapshot });
  }

  /** What is sent to the actor meanwhile waits in its mailbox. */
  protected work(ref: AnyActorRef, first: () => void): void {
    const mailbox = this.#mailboxes.get(ref) ?? [];
    this.#mailboxes.set(ref, mailbox);
    first();
    for (const event of mailbox) this.#receive(ref, event);
    this.#mailboxes.delete(ref);
  }

  #start(ref: AnyActorRef, parentPath: string): void {
    this.beforeStart(ref);
    const { id, src, logic, options } = actorOf(ref);
    const path = `${parentPath}/${id}`;
    const { input } = options;
    const node = {
      ref,
      path,
      src: typeof src === 'string' ? src : id,
      input,
      snapshot: undefined,
      notes: {},
      timers: NO_TIMERS,
    };
    ref.getSnapshot = snapshotInView;
    this.tree.set(ref, node);
    this.work(ref, () => {
      if (this.onStart(node) || !(logic instanceof StateMachine)) return;
      this.#advance(ref, (scope) => {
        const snapshot = logic.getInitialSnapshot(scope, input);
        // XState reports no microstep for entering the initial state.
        this.microsteps.push({ actorRef: ref, event: INIT, snapshot, _transitions: [] } as unknown as Microstep);
        return snapshot;
      });
    });
  }

  #receive(ref: AnyActorRef, event: AnyEventObject): void {
    const node = this.tree.get(ref);
    if (!node || node.snapshot?.status === 'done') return;
    this.onReceive(node, event);
    const { snapshot } = node;
    if (snapshot) this.#advance(ref, (scope) => snapshot.machine.transition(snapshot, event, scope));
  }

  #advance(ref: AnyActorRef, transition: (scope: AnyActorScope) => AnyMachineSnapshot): void {
    const actions: Deferred[] = [];
    const actionExecutor = this.#execute.bind(this, ref, actions);
    // The `spawn` of an `assign` comes with no action. It is the one thing that defers, and so marks its place.
    const defer = this.#execute.bind(this, ref, actions, SPAWN);
    const scope = { self: ref, id: ref.id, system: this.#system, actionExecutor, defer };
    const firstMicrostep = this.microsteps.length;
    lookAt(this);
    const snapshot = transition(scope as unknown as AnyActorScope);
    if (snapshot.status === 'error') throw snapshot.error;
    const before = this.tree.get(ref) as Node<Partial<Notes>>;
    const timers = timersAfter(before, actions);
    const node = snapshot === before.snapshot && timers === before.timers ? before : { ...before, snapshot, timers };
    this.tree.set(ref, node);

    const isActive = snapshot.status === 'active';
    const children: AnyActorRef[] = isActive ? Object.values(snapshot.children) : [];
    const unborn = children.filter((child) => child && before.snapshot?.children[child.id] !== child);
    const assigned = unborn.filter((child) => !actions.some(({ params }) => Object(params).actorRef === child));
    for (const child of unborn) this.#mailboxes.set(child, []);
    this.onTransition(node, before, firstMicrostep);
    for (const { type, params } of actions) {
      const { actorRef, to, event, delay } = Object(params);
      if (type === 'xstate.spawnChild' && unborn.includes(actorRef)) this.#start(actorRef, before.path);
      else if (type === 'xstate.spawn' && assigned.length > 0)
        this.#start(assigned.shift() as AnyActorRef, before.path);
      else if (type === 'xstate.stopChild') this.#stop(params as AnyActorRef);
      else if (type === 'xstate.sendTo' && delay === undefined) this.send(to, event);
    }
    this.show(ref, snapshot);
    if (!isActive && ref._parent) this.end(ref, doneEvent(ref, snapshot.output));
  }

  #execute(ref: AnyActorRef, actions: Deferred[], action: ExecutableActionObject): void {
    if (action.type.startsWith('xstate.')) actions.push(action);
    else this.onAction(ref, action);
  }

  #remove(ref: AnyActorRef, ending: object): void {
    const node = this.tree.get(ref);
    if (!node) return;
    const snapshot = { ...(node.shown ?? node.snapshot), ...ending } as Snapshot<unknown>;
    this.past = { ref, snapshot, earlier: this.past };
    this.tree.delete(ref);
  }

  #stop(ref: AnyActorRef): void {
    const node = this.tree.get(ref);
    if (!node) return;
    this.onStop(node);
    this.#remove(ref, STOPPED);
    this.#stopChildren(ref);
  }

  #stopChildren(ref: AnyActorRef): void {
    for (const child of this.tree.keys()) if (child._parent === ref) this.#stop(child);
  }
}

export function doneEvent({ id }: AnyActorRef, output: unknown): AnyEventObject {
  return { type: `xstate.done.actor.${id}`, output, actorId: id };
}

function timersAfter({ ref, timers: before }: Node<unknown>, actions: Deferred[]): readonly Timer[] {
  let kept = before;
  let set = NO_TIMERS;
  for (const { type, params } of actions) {
    const { id, delay, to = ref, event, sendId } = Object(params);
    if (type === 'xstate.cancel')
      [kept, set] = [kept.filter((each) => each.id !== sendId), set.filter((each) => each.id !== sendId)];
    else if (typeof delay === 'number') set = [...set, { id, delay, to, event }];
  }
  return set.length === 0 ? kept : [...kept, ...set.toSorted((a, b) => a.delay - b.delay)];
}

export function actorOf(ref: AnyActorRef): Actor<AnyActorLogic> {
  return ref as Actor<AnyActorLogic>;
}
