import type { AnyActorRef, AnyEventObject, ExecutableActionObject } from 'xstate';
import type { ExchangeInput } from '../../../machines/exchange/context.ts';
import { emptyOutbox, GOVERNOR, OUTBOX, type Outbox, outboxOf } from '../../../machines/outbox.ts';
import type { Fact } from '../../ledger/fact.ts';
import { withFacts } from '../../ledger/fold.ts';
import type { ExchangeResult, ProvidedResult, StopReason } from '../../ledger/result.ts';
import type { WorkflowStep } from '../report.ts';
import { doneEvent, TreeStep } from './actor-tree.ts';
import { breach } from './invariants.ts';
import { namesOf } from './values.ts';
import {
  afterAnnouncement,
  afterHostEvent,
  afterRestart,
  checkEnd,
  checkWaits,
  NEW_WITNESS,
  type Witness,
  withCall,
} from './witness.ts';
import { afterWrite } from './workflow-witness.ts';
import {
  type Actor,
  configOf,
  type Deeds,
  type Disk,
  type Model,
  type Notes,
  type Option,
  type Passage,
  rootOf,
  type Scene,
  sceneOf,
  type World,
} from './world.ts';

/** What the runtime does at once for an action of an LlmCall or a ToolExecution. `event` is the one in hand. */
export type Effect = (step: WorldStep, actor: Actor, scene: Scene, event: AnyEventObject) => void;

type Mailer = { [OUTBOX]?: Outbox };

/** One move being made. It shows the witnesses all that happens, and throws a `Breach` if they object. */
export class WorldStep extends TreeStep<Notes> implements Deeds {
  disk: Disk | undefined;
  exchanges: number;
  readonly asides: Deeds['asides'] = [];
  readonly workflowSteps: WorkflowStep[] = [];
  readonly began: string[] = [];
  readonly requests: Scene[] = [];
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

  /** Takes an Exchange that is played by its outcomes to its next standing. */
  pass(ref: AnyActorRef, passage: Passage): void {
    this.work(ref, () => this.#arrive(ref, passage));
  }

  /** Sends what the world says to the chart that asked: the actor itself, or the one that invoked it. */
  answer({ ref, snapshot }: Actor, event: AnyEventObject): void {
    this.send(snapshot ? ref : ref._parent, event);
  }

  see(from: AnyActorRef, change: (witness: Witness) => Witness): void {
    const scene = sceneOf(this.tree, from);
    const witness = scene && change(scene.witness);
    if (scene && witness !== scene.witness) this.note(scene.ref, { witness });
  }

  /** Throws if an Exchange that was told to stop begins anything. */
  checkStart(ref: AnyActorRef, what: string): void {
    const stop = sceneOf(this.tree, ref)?.witness.stop;
    if (stop) breach('abort', `${what} started after ${stop}.`);
  }

  protected onStart({ ref, src, input }: Actor): boolean {
    const config = configOf(ref);
    if (!config) {
      if (src !== 'flushStore') this.checkStart(ref, src);
      return false;
    }
    const { standIn, values, names: given } = this.#model;
    if (standIn && ref._parent) {
      this.note(ref, { opening: { serial: ++this.exchanges, held: [] } });
      return true;
    }
    const names = ref._parent ? namesOf(ref) : given;
    values.meet(names, config);
    if (config.governor) Object.assign(ref, { [GOVERNOR]: config.governor });
    const maxTurns = (input as ExchangeInput | undefined)?.maxTurns ?? config.maxTurns;
    const { log, witness: seen = NEW_WITNESS } = this.disk ?? {};
    const witness = log ? afterRestart(seen, log) : { ...seen, maxTurns, serial: ++this.exchanges };
    this.note(ref, { witness, casting: { names, values } });
    return false;
  }

  protected onReceive(node: Actor, event: AnyEventObject): void {
    const { opening, standing, witness } = node.notes;
    if (opening) this.note(node.ref, { opening: { ...opening, held: [...opening.held, event] } });
    if (!standing && !witness) return;
    this.isInterrupted ||= event.type === 'abort' || event.type === 'suspend';
    if (standing) {
      this.#arrive(node.ref, standing.receive(event));
      return;
    }
    (node.ref as Mailer)[OUTBOX] = emptyOutbox();
    if (isRefused(node, event)) return;
    this.see(node.ref, (seen) => afterHostEvent(seen, event));
    if (event.type === 'provideResult')
      this.#noteResult(sceneOf(this.tree, node.ref) as Scene, event as ProvidedResult & AnyEventObject);
  }

  /** An Exchange's own actions only fill its outbox, so they are run. */
  protected onAction(ref: AnyActorRef, { type, exec, info, params }: ExecutableActionObject): void {
    const scene = sceneOf(this.tree, ref);
    if (scene?.ref === ref) exec?.(info, params);
    else if (scene) this.#effects[type]?.(this, this.tree.get(ref) as Actor, scene, info.event);
  }

  protected onTransition({ ref, notes, snapshot }: Actor): void {
    if (!notes.witness || !snapshot) return;
    const { facts, events, letters } = outboxOf(ref);
    (ref as Mailer)[OUTBOX] = undefined;
    this.asides.push({ at: this.microsteps.length, ref, events });
    this.#write(facts);
    const { governor } = configOf(ref) ?? {};
    if (governor) this.see(ref, (witness) => afterWrite(witness, events, governor, this.workflowSteps));
    if (!snapshot.context.ledger.fault) checkWaits(notes.witness, events);
    this.see(ref, (witness) => events.reduce(afterAnnouncement, witness));
    for (const { to, event } of letters) {
      if (to !== 'parent' && !snapshot.children[to]) throw new Error(`It sent ${event.type} to a child that is gone.`);
      if (to === 'parent' && !ref._parent) this.letters.push(event);
      else this.send(to === 'parent' ? ref._parent : snapshot.children[to], event);
    }
    if (snapshot.status === 'done') this.#checkEnd(ref, snapshot.output);
  }

  protected onStop({ notes }: Actor): void {
    this.isInterrupted ||= (notes.witness ?? notes.standing) !== undefined;
  }

  /** The actors below an Exchange that do its work. */
  workOf(exchange: AnyActorRef): Actor[] {
    return [...this.tree.values()].filter(({ ref, src }) => ref._parent === exchange && src !== 'flushStore');
  }

  #noteResult({ ref, config, context, values, witness }: Scene, result: ProvidedResult): void {
    const { toolCallId } = result;
    const tool = config.tools.get(context.ledger.round.calls.find(({ id }) => id === toolCallId)?.name ?? '');
    if (witness.calls[toolCallId]?.wait === 'asked' && values.judge(tool, result).problem === undefined)
      this.see(ref, (seen) => withCall(seen, toolCallId, { wait: 'given' }));
  }

  #arrive(ref: AnyActorRef, passage: Passage): void {
    const { to: standing, steps } = passage;
    const { snapshot: shown } = standing;
    const node = this.tree.get(ref) as Actor;
    this.tree.set(ref, { ...node, shown, notes: { ...node.notes, standing } });
    this.asides.push({ at: this.microsteps.length, ref, passage });
    for (const { step, world } of steps) {
      for (const letter of step.letters) this.send(ref._parent, letter);
      this.show(ref, rootOf(world.tree).snapshot);
    }
    // Its parent may have stopped it on one of those letters.
    if (shown.status !== 'done' || !this.tree.has(ref)) return;
    this.ended.push(shown.output.stopReason);
    this.end(ref, doneEvent(ref, node.notes.finish?.(shown.output)));
  }

  #write(facts: readonly Fact[]): void {
    const { disk } = this;
    if (!disk?.log || disk.log.stopReason !== null || facts.length === 0) return;
    if (disk.health !== 'fine') {
      if (disk.health === 'full') this.disk = { ...disk, health: 'failing' };
      return;
    }
    const log = withFacts(disk.log, facts);
    this.disk = { ...disk, log, isClosing: log.stopReason !== null };
  }

  #checkEnd(ref: AnyActorRef, result: ExchangeResult): void {
    const scene = sceneOf(this.tree, ref);
    // Its parent may have stopped it on one of its last letters.
    if (!scene) return;
    const [orphan] = this.workOf(ref);
    if (orphan) breach('noOrphan', `The Exchange ended while ${orphan.path} was still active.`);
    const { log } = this.disk ?? {};
    const kept = log && result.stopReason === 'suspended' ? afterRestart(NEW_WITNESS, log).owed : 0;
    checkEnd(scene.witness, result, kept);
    this.ended.push(result.stopReason);
  }
}

/** After the last write only steering counts, to be handed back. Before it, only a repeat of steering does not. */
function isRefused({ snapshot }: Actor, { type, id }: AnyEventObject): boolean {
  if (snapshot?.value === 'closing') return type !== 'steer';
  return type === 'steer' && snapshot?.context.ledger.steeringIds.includes(id);
}

/** A move that is possible, and how it is made. */
export interface Choice extends Option {
  make(step: WorldStep): void;
}
