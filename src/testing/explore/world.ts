import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import type { Approver, CheckedCall, ExchangeContext } from '../../../machines/exchange/context.ts';
import type { Block, Message } from '../../history/message.ts';
import type { EventBody } from '../../ledger/events.ts';
import type { Fact } from '../../ledger/fact.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type {
  ApprovalRequest,
  ExchangeResult,
  ProvidedResult,
  ResultRequest,
  StopReason,
} from '../../ledger/result.ts';
import type { Settlement } from '../../ledger/tool-outcome.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { ExchangeLogic } from '../../runtime/exchange-logic.ts';
import type { Move } from '../report/move.ts';
import type { Microstep, WorkflowStep } from '../report/report.ts';
import { actorOf, type Branch, type Node } from './actor-tree.ts';
import type { Bounds } from './bounds.ts';
import type { Monitor } from './monitor.ts';
import type { Answer, PlayedValues } from './played-values.ts';
import type { Choice, WorldStep } from './world-step.ts';

/** What is explored. */
export interface Model {
  machine: AnyStateMachine;
  input: unknown;
  bounds: Bounds;
  values: PlayedValues;
  /** Starts an Exchange that is played by its outcomes, if they are. */
  openByOutcomes:
    | ((ref: AnyActorRef, opening: Notes['opening']) => { segment: Segment; finish: Notes['finish'] })
    | undefined;
  /** The names of a root that is an Exchange. */
  names: readonly string[];
  /** A move need not say which agent makes it. */
  hasOneAgent: boolean;
  events(
    snapshot: AnyMachineSnapshot,
    pendingApprovals: ApprovalRequest[],
    pendingResults: ResultRequest[],
  ): readonly AnyEventObject[];
  invariants: Readonly<Record<string, (snapshot: AnyMachineSnapshot) => boolean>>;
  /** Whether the whole tree may be persisted and restored at any moment. */
  restores: boolean;
  /** The check of our own charts adds these. They stand for what `agent.start` puts around a root Exchange. */
  approver?: Approver;
  disk?: Disk;
  extend?(choices: Choice[], world: World): Choice[];
}

/**
 * What the runtime is doing for an LlmCall or a ToolExecution. A `request` or a `start` waits until its record is
 * durable, and a call that has been `checked` waits for the Exchange to hear of it.
 */
type Job = 'request' | 'stream' | 'check' | 'recheck' | 'checked' | 'reported' | 'start' | 'run' | 'wait';

/** What the environment remembers about an actor. */
export interface Notes {
  /** Only an Exchange whose steps are played has these two. */
  monitor: Monitor;
  agent: Pick<ExchangeView, 'names' | 'values'>;
  /** The answer that awaits its review. */
  answer: Answer;
  /** An Exchange that is played by its outcomes opens, as a real one does, once the step that starts it is over. */
  opening: { serial: number; held: AnyEventObject[] };
  /** From then on it has these two. */
  paused: PausedExchange;
  finish(result: ExchangeResult): ExchangeResult;
  job: Job;
  /** What a check has found, until its Exchange has been told. */
  found: Omit<CheckedCall, 'id'>;
  /** The results from outside that a call has yet to judge. */
  offers: ProvidedResult[];
  /** The one that it has taken, while `afterToolCall` is asked. */
  provided: Omit<Settlement, 'result'>;
  /** What followed the history in an LlmCall's request. */
  briefing: Message[];
  /** What a stream has delivered so far. */
  blocks: Block[];
  /** The input that a call will run with, if its decision changed it. */
  edit: unknown;
  /** The sub-agent has said that it waits for a decision or a result. */
  isWaiting: true;
}

/** A store under the root Exchange. It never changes, and it is what opens the Exchange. */
export interface Disk {
  /** The fold of the facts that are durable, or null before the first. */
  readonly log: Ledger | null;
  /** A write has failed, so no effect may begin. */
  readonly isLost: boolean;
  /** What is known of the Exchange in the log to a process that resumes it. */
  readonly resumed: Monitor | undefined;
  key(mayRepeat: boolean): string;
  write(facts: readonly Fact[]): Disk;
  nextInternalStep(step: WorldStep): Choice['make'] | undefined;
  /** Throws if the log and the chart disagree. */
  afterMove(step: WorldStep): Disk;
}

/** One state of the model. */
export interface World extends Branch<Partial<Notes>> {
  disk: Disk | undefined;
  /** How often each limited kind of move has been made. */
  spent: Readonly<Record<string, number>>;
  exchanges: number;
}

export type Actor = Node<Partial<Notes>>;

/** An Exchange, as the effects below it see it. */
export interface ExchangeView {
  ref: AnyActorRef;
  config: AgentConfig;
  context: ExchangeContext;
  monitor: Monitor;
  /** The names by which `bounds.outputs` may know its agent. */
  names: readonly string[];
  values: PlayedValues;
}

/** A move that is possible, and what it takes to make a real app follow it. */
export interface Option {
  move: Move;
  /** A real app makes it by itself, as when a tool returns. */
  isAutomatic?: boolean;
  /** Whether `path.play` can bring it about. By default it can if it is automatic, the API's, or an event of the host's. */
  isPlayable?: boolean;
  /** A tool's move that the Exchange's host hears of. */
  isShown?: boolean;
  /** What the move had to guess, which a failure mentions. */
  hint?: string;
  /** The serial of the Exchange whose request it answers. */
  serial?: number;
}

/** What one move did. The first of a run has no move. */
export interface Taken extends Partial<Option> {
  world: World;
  step: StepRecord;
}

/** All that happened in one move. */
export interface StepRecord {
  readonly microsteps: Microstep[];
  /** The events and segments between the microsteps, each with the number of microsteps before it. */
  readonly asides: ({ at: number; ref: AnyActorRef } & ({ events: EventBody[] } | { segment: Segment }))[];
  readonly workflowSteps: WorkflowStep[];
  /** The tool calls that began, by id. */
  readonly began: string[];
  /** The Exchanges that sent a request. */
  readonly requests: ExchangeView[];
  /** What a root Exchange would have told its parent. */
  readonly letters: AnyEventObject[];
  readonly ended: StopReason[];
  /** An Exchange was aborted, suspended or stopped. */
  readonly isInterrupted: boolean;
}

/** An Exchange that is played by its outcomes, where it waits for the model or for its host. It never changes. */
export interface PausedExchange {
  readonly snapshot: AnyMachineSnapshot;
  /** The same for two that their host cannot tell apart. */
  readonly key: string;
  readonly outcomes: (Option & { segment: Segment })[];
  receive(event: AnyEventObject): Segment;
  restore(): Segment | undefined;
}

/** The steps from one pause of an Exchange to the next, and what the host is told on the way. */
export interface Segment {
  to: PausedExchange;
  letters: AnyEventObject[];
  steps: Taken[];
}

export function rootOf(tree: World['tree']): Actor & { snapshot: AnyMachineSnapshot } {
  return tree.values().next().value as Actor & { snapshot: AnyMachineSnapshot };
}

/** The agent behind an actor, if it is an Exchange. */
export function configOf(ref: AnyActorRef): AgentConfig | undefined {
  return (actorOf(ref).logic as Partial<ExchangeLogic>).agentConfig;
}

export function isExchange(logic: unknown): boolean {
  return Object(logic).agentConfig !== undefined;
}

/** The Exchange that an actor is, or is below. */
export function viewOf(tree: World['tree'], from: AnyActorRef): ExchangeView | undefined {
  for (let ref: AnyActorRef | undefined = from; ref; ref = ref._parent) {
    const node = tree.get(ref);
    const monitor = node?.notes.monitor;
    if (!monitor) continue;
    const { names, values } = node.notes.agent as Notes['agent'];
    return { ref, config: configOf(ref) as AgentConfig, context: node.snapshot?.context, monitor, names, values };
  }
  return undefined;
}

/** Each Exchange that is under way and each actor below one, with that Exchange. */
export function viewsIn(tree: World['tree']): [Actor, ExchangeView][] {
  const found: [Actor, ExchangeView][] = [];
  for (const actor of tree.values()) {
    const view = actor.snapshot?.status === 'done' ? undefined : viewOf(tree, actor.ref);
    if (view) found.push([actor, view]);
  }
  return found;
}

export function activeExchanges(tree: World['tree']): Actor[] {
  return [...tree.values()].filter(
    ({ notes, snapshot }) => notes.paused || (notes.monitor && snapshot?.status === 'active'),
  );
}

/** The path would go on into one Exchange more than the bounds allow. */
export function isOutOfBounds({ exchanges }: Pick<World, 'exchanges'>, { bounds }: Model): boolean {
  return exchanges > bounds.exchanges;
}
