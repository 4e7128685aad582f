import type { AnyActorRef, AnyEventObject, ExecutableActionObject } from 'xstate';
import type { ExchangeInput } from '../../../machines/exchange/context.ts';
import { chartOf } from '../../../machines/identity.ts';
import { emptyOutbox, GOVERNOR, OUTBOX, type Outbox, outboxOf } from '../../../machines/outbox.ts';
import type { ExchangeResult, ProvidedResult, StopReason } from '../../ledger/result.ts';
import type { Governor } from '../../workflow/governor.ts';
import type { WorkflowStep } from '../report/report.ts';
import { doneEvent, type Node, TreeStep } from './actor-tree.ts';
import { violate } from './invariants.ts';
import {
  afterAnnouncement,
  afterHostEvent,
  checkEnd,
  checkWaits,
  type Monitor,
  NEW_MONITOR,
  withCall,
} from './monitor.ts';
import { namesOf } from './played-values.ts';
import { replaceStored } from './stored-machine.ts';
import { afterWrite } from './workflow-monitor.ts';
import {
  type Actor,
  configOf,
  type Disk,
  type ExchangeView,
  type Model,
  type Notes,
  type Option,
  rootOf,
  type Segment,
  type StepRecord,
  viewOf,
  type World,
} from './world.ts';

/** What the runtime does at once for an action of an LlmCall or a ToolExecution. `event` is the one in hand. */
export type Effect = (step: WorldStep, actor: Actor, view: ExchangeView, event: AnyEventObject) => void;

type Mailer = { [OUTBOX]?: Outbox };

/** One move being made. It tells each Exchange's monitor what happens, and throws a `Violation` if an invariant breaks. */
export class WorldStep extends TreeStep<Notes> implements StepRecord {
  disk: Disk | undefined;
  exchanges: number;
  readonly asides: StepRecord['asides'] = [];
  readonly workflowSteps: WorkflowStep[] = [];
  readonly began: string[] = [];
  readonly requests: ExchangeView[] = [];
  readonly letters: AnyEventObject[] = [];
  readonly ended: StopReason[] = [];
  isInterrupted = false;
  readonly #model: Model;
  readonly #effects: Readonly<Record<string, Effect>>;

  constructor(world: World, model: Model, effects: Readonly<Record<string, Effect>>) {
    super(world);
    this.disk = world.disk;
    this.exchanges = world.exchanges;
    this.#model = model;
    this.#effects = effects;
  }

  /** Takes an Exchange that is played by its outcomes to its next pause. */
  pass(ref: AnyActorRef, segment: Segment): void {
    this.work(ref, () => this.#arrive(ref, segment));
  }

  /** Sends what the world says to the chart that asked: the actor itself, or the one that invoked it. */
  answer({ ref, snapshot }: Actor, event: AnyEventObject): void {
    this.send(snapshot ? ref : ref._parent, event);
  }

  see(from: AnyActorRef, change: (monitor: Monitor) => Monitor): void {
    const view = viewOf(this.tree, from);
    const monitor = view && change(view.monitor);
    if (view && monitor !== view.monitor) this.note(view.ref, { monitor });
  }

  /** Throws if an Exchange that was told to stop begins anything. */
  checkStart(ref: AnyActorRef, what: string): void {
    const stop = viewOf(this.tree, ref)?.monitor.stop;
    if (stop) violate('abort', `${what} started after ${stop}.`);
  }

  protected beforeStart(ref: AnyActorRef): void {
    replaceStored(ref);
  }

  protected onStart({ ref, src, input }: Actor): boolean {
    const config = configOf(ref);
    if (!config) {
      if (src !== 'flushStore') this.checkStart(ref, src);
      return false;
    }
    const { openByOutcomes, values, names: given } = this.#model;
    if (openByOutcomes && ref._parent) {
      this.note(ref, { opening: { serial: ++this.exchanges, held: [] } });
      return true;
    }
    const names = ref._parent ? namesOf(ref) : given;
    values.meet(names, config);
    if (config.governor) Object.assign(ref, { [GOVERNOR]: config.governor });
    const maxTurns = (input as ExchangeInput | undefined)?.maxTurns ?? config.maxTurns;
    const monitor = this.disk?.resumed ?? { ...NEW_MONITOR, maxTurns, serial: ++this.exchanges };
    this.note(ref, { monitor, agent: { names, values } });
    return false;
  }

  protected onReceive(node: Actor, event: AnyEventObject): void {
    const { opening, paused, monitor } = node.notes;
    if (opening) this.note(node.ref, { opening: { ...opening, held: [...opening.held, event] } });
    if (!paused && !monitor) return;
    this.isInterrupted ||= event.type === 'abort' || event.type === 'suspend';
    if (paused) {
      this.#arrive(node.ref, paused.receive(event));
      return;
    }
    (node.ref as Mailer)[OUTBOX] = emptyOutbox();
    if (isRefused(node, event)) return;
    this.see(node.ref, (seen) => afterHostEvent(seen, event));
    if (event.type === 'provideResult')
      this.#noteResult(viewOf(this.tree, node.ref) as ExchangeView, event as ProvidedResult & AnyEventObject);
  }

  /** An Exchange's own actions only fill its outbox, so they are run. */
  protected onAction(ref: AnyActorRef, { type, exec, info, params }: ExecutableActionObject): void {
    const view = viewOf(this.tree, ref);
    if (view?.ref === ref) exec?.(info, params);
    else if (view) this.#effects[type]?.(this, this.tree.get(ref) as Actor, view, info.event);
  }

  protected onTransition({ ref, notes, snapshot }: Actor, before: Node<unknown>, firstMicrostep: number): void {
    const { guards } = this.#model.values;
    if (!snapshot) return;
    if (!chartOf(snapshot.machine)) guards.see(before.snapshot, this.microsteps.slice(firstMicrostep));
    if (!notes.monitor) return;
    const { facts, events, letters } = outboxOf(ref);
    (ref as Mailer)[OUTBOX] = undefined;
    this.asides.push({ at: this.microsteps.length, ref, events });
    this.disk = this.disk?.write(facts);
    const { governor } = configOf(ref) ?? {};
    let { workflow } = notes.monitor;
    for (const event of governor ? events : []) {
      if (workflow) guards.seeWorkflow(governor as Governor, workflow, event);
      if (event.type === 'workflow_changed') ({ workflow } = event);
    }
    if (governor) this.see(ref, (monitor) => afterWrite(monitor, events, governor, this.workflowSteps));
    if (!snapshot.context.ledger.fault) checkWaits(notes.monitor, events);
    this.see(ref, (monitor) => events.reduce(afterAnnouncement, monitor));
    for (const { to, event } of letters) {
      if (to !== 'parent' && !snapshot.children[to]) throw new Error(`It sent ${event.type} to a child that is gone.`);
      if (to === 'parent' && !ref._parent) this.letters.push(event);
      else this.send(to === 'parent' ? ref._parent : snapshot.children[to], event);
    }
    if (snapshot.status === 'done') this.#checkEnd(ref, snapshot.output);
  }

  protected onStop({ notes }: Actor): void {
    this.isInterrupted ||= (notes.monitor ?? notes.paused) !== undefined;
  }

  /** The actors below an Exchange that do its work. */
  workOf(exchange: AnyActorRef): Actor[] {
    return [...this.tree.values()].filter(({ ref, src }) => ref._parent === exchange && src !== 'flushStore');
  }

  #noteResult({ ref, config, context, values, monitor }: ExchangeView, result: ProvidedResult): void {
    const { toolCallId } = result;
    const tool = config.tools.get(context.ledger.round.calls.find(({ id }) => id === toolCallId)?.name ?? '');
    if (monitor.calls[toolCallId]?.wait === 'asked' && values.judge(tool, result).problem === undefined)
      this.see(ref, (seen) => withCall(seen, toolCallId, { wait: 'given' }));
  }

  #arrive(ref: AnyActorRef, segment: Segment): void {
    const { to: paused, steps } = segment;
    const { snapshot: shown } = paused;
    const node = this.tree.get(ref) as Actor;
    this.tree.set(ref, { ...node, shown, notes: { ...node.notes, paused } });
    this.asides.push({ at: this.microsteps.length, ref, segment });
    for (const { step, world } of steps) {
      for (const letter of step.letters) this.send(ref._parent, letter);
      this.show(ref, rootOf(world.tree).snapshot);
    }
    // Its parent may have stopped it on one of those letters.
    if (shown.status !== 'done' || !this.tree.has(ref)) return;
    this.ended.push(shown.output.stopReason);
    this.end(ref, doneEvent(ref, node.notes.finish?.(shown.output)));
  }

  #checkEnd(ref: AnyActorRef, result: ExchangeResult): void {
    const view = viewOf(this.tree, ref);
    // Its parent may have stopped it on one of its last letters.
    if (!view) return;
    const [orphan] = this.workOf(ref);
    if (orphan) violate('noOrphan', `The Exchange ended while ${orphan.path} was still active.`);
    const kept = result.stopReason === 'suspended' ? (this.disk?.resumed?.owed ?? 0) : 0;
    checkEnd(view.monitor, result, kept);
    this.ended.push(result.stopReason);
  }
}

/** After the last write, an Exchange takes only steering, to hand it back. Before that, it refuses only repeated steering. */
function isRefused({ snapshot }: Actor, { type, id }: AnyEventObject): boolean {
  if (snapshot?.value === 'closing') return type !== 'steer';
  return type === 'steer' && snapshot?.context.ledger.steeringIds.includes(id);
}

/** A move that is possible, and how it is made. */
export interface Choice extends Option {
  make(step: WorldStep): void;
}
