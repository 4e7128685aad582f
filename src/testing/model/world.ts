import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import type { Approver, ExchangeContext } from '../../../machines/exchange/context.ts';
import type { Proposal } from '../../../machines/tool-execution.ts';
import type { Block } from '../../history/message.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { ApprovalRequest, Decision } from '../../ledger/result.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { ExchangeLogic } from '../../runtime/exchange-logic.ts';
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
  /** Events that may come right behind one of the host's, as when a listener sends two. */
  followers: readonly AnyEventObject[];
  /** These two are what `start` and `resume` add, so they apply only when the root is an Exchange. */
  approver: Approver | 'function';
  isStored: boolean;
}

/**
 * What the runtime is doing for an LlmCall or a ToolExecution. A `request` or a `start` waits until its record is
 * durable, and a call that has been `checked` waits for the Exchange to hear of it.
 */
export type Job = 'request' | 'stream' | 'check' | 'recheck' | 'checked' | 'reported' | 'start' | 'run';

/** What the environment remembers about an actor. */
export interface Notes {
  /** Only an Exchange has one. */
  witness: Witness;
  job: Job;
  /** What a checked call asks approval for, until its Exchange has been told. */
  proposal: Proposal;
  /** What a stream has delivered so far. */
  blocks: Block[];
  /** The input that a call will run with, if its decision changed it. */
  edit: unknown;
  /** The sub-agent has said that it waits for a decision. */
  isWaiting: true;
}

export interface Disk {
  /** The fold of the facts that are durable, or null before the first. */
  log: Ledger | null;
  /** `full` fails the next write, and every one after it. The Exchange has yet to be told of `failing`. */
  health: 'fine' | 'full' | 'failing' | 'failed';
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
  config: AgentConfig;
  context: ExchangeContext;
  witness: Witness;
}

export function rootOf(tree: World['tree']): Actor & { snapshot: AnyMachineSnapshot } {
  return tree.values().next().value as Actor & { snapshot: AnyMachineSnapshot };
}

/** The agent behind an actor, if it is an Exchange. */
export function configOf(ref: AnyActorRef): AgentConfig | undefined {
  return (actorOf(ref).logic as Partial<ExchangeLogic>).agentConfig;
}

/** The Exchange that an actor is, or is below. */
export function sceneOf(tree: World['tree'], from: AnyActorRef): Scene | undefined {
  for (let ref: AnyActorRef | undefined = from; ref; ref = ref._parent) {
    const node = tree.get(ref);
    const witness = node?.notes.witness;
    if (witness) return { ref, config: configOf(ref) as AgentConfig, context: node.snapshot?.context, witness };
  }
  return undefined;
}

/** Each Exchange that is under way and each actor below one, with that Exchange. */
export function scenesIn(tree: World['tree']): [Actor, Scene][] {
  const found: [Actor, Scene][] = [];
  for (const actor of tree.values()) {
    const scene = actor.snapshot?.status === 'done' ? undefined : sceneOf(tree, actor.ref);
    if (scene) found.push([actor, scene]);
  }
  return found;
}

export function activeExchanges(tree: World['tree']): Actor[] {
  return [...tree.values()].filter(({ notes, snapshot }) => notes.witness && snapshot?.status === 'active');
}

/** The path would go on into one Exchange more than the bounds allow. */
export function isOutOfBounds({ exchanges }: Pick<World, 'exchanges'>, { bounds }: Model): boolean {
  return exchanges > bounds.exchanges;
}
