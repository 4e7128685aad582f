import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import type { Approver, ExchangeContext } from '../../../machines/exchange/context.ts';
import type { Block } from '../../history/message.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { ApprovalRequest, Decision } from '../../ledger/result.ts';
import { plans } from '../../runtime/effects.ts';
import type { Plan } from '../../runtime/plan.ts';
import { actorOf, type Node, type Tree } from './actor-tree.ts';
import type { Bounds } from './bounds.ts';
import type { Witness } from './witness.ts';

/** What is explored. */
export interface Model {
  machine: AnyStateMachine;
  input: unknown;
  bounds: Bounds;
  events(snapshot: AnyMachineSnapshot, pendingApprovals: ApprovalRequest[]): readonly AnyEventObject[];
  invariants: Readonly<Record<string, (snapshot: AnyMachineSnapshot) => boolean>>;
  /** Whether the whole tree may be persisted and restored at any moment. */
  restores: boolean;
  /** These two are what `start` and `resume` add, so they apply only when the root is an Exchange. */
  approver: Approver;
  isStored: boolean;
}

/** What the environment remembers about an actor. */
export interface Notes {
  witness: Witness;
  /** How many events an Exchange got while it was opening. */
  held: number;
  /** The session has opened its Exchange. */
  isOpen: true;
  /** What a stream has delivered so far. */
  blocks: Block[];
  /** The effect came out of a snapshot, so it will never answer. */
  isStale: true;
  /** The sub-agent has said that it waits for a decision. */
  isWaiting: true;
  /** The sub-agent was told to suspend. */
  isParking: true;
}

export interface Disk {
  /** The fold of the facts that are durable, or null before the first. */
  log: Ledger | null;
  /** `full` fails the next write, and every one after it. */
  health: 'fine' | 'full' | 'failed';
  /** The witness as of the last write. No effect begins after a failed one, so it misses none. */
  witness: Witness;
  /** The Exchange's last write has landed, and is not acknowledged yet. */
  isClosing: boolean;
  /** What the resumption in hand brought. */
  decisions: Decision[];
}

/** One state of the model. */
export interface World {
  tree: Tree<Partial<Notes>>;
  disk: Disk | undefined;
  /** How often each limited kind of move has been made. */
  spent: Readonly<Record<string, number>>;
  exchanges: number;
}

export type Actor = Node<Partial<Notes>>;

/** An Exchange, as the effects below it see it. */
export interface Scene {
  ref: AnyActorRef;
  plan: Plan;
  context: ExchangeContext;
  witness: Witness;
}

export function rootOf(tree: World['tree']): Actor & { snapshot: AnyMachineSnapshot } {
  return tree.values().next().value as Actor & { snapshot: AnyMachineSnapshot };
}

export function planOf(ref: AnyActorRef): Plan | undefined {
  const { implementations } = actorOf(ref).logic as Partial<AnyStateMachine>;
  return plans.get(implementations?.actors.session as object);
}

/** The Exchange that an actor is, or is below. */
export function sceneOf(tree: World['tree'], from: AnyActorRef): Scene | undefined {
  for (let ref: AnyActorRef | undefined = from; ref; ref = ref._parent) {
    const node = tree.get(ref);
    const witness = node?.notes.witness;
    if (witness) return { ref, plan: planOf(ref) as Plan, context: node.snapshot?.context, witness };
  }
  return undefined;
}

export function activeExchanges(tree: World['tree']): Actor[] {
  return [...tree.values()].filter(({ notes, snapshot }) => notes.witness && snapshot?.status === 'active');
}

/** The path would go on into one Exchange more than the bounds allow. */
export function isOutOfBounds({ exchanges }: Pick<World, 'exchanges'>, { bounds }: Model): boolean {
  return exchanges > bounds.exchanges;
}
