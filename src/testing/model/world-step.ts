import type { AnyActorRef, AnyEventObject, ExecutableActionObject } from 'xstate';
import type { ExchangeInput } from '../../../machines/exchange/context.ts';
import { emptyOutbox, OUTBOX, outboxOf } from '../../../machines/outbox.ts';
import type { Fact } from '../../ledger/fact.ts';
import { withFacts } from '../../ledger/fold.ts';
import type { ExchangeResult, StopReason } from '../../ledger/result.ts';
import type { Move } from '../move.ts';
import { TreeStep } from './actor-tree.ts';
import { breach } from './invariants.ts';
import { afterAnnouncement, afterHostEvent, afterRestart, checkEnd, NEW_WITNESS, type Witness } from './witness.ts';
import { type Actor, configOf, type Disk, type Notes, type Scene, sceneOf, type World } from './world.ts';

/** What the runtime does at once for an action of an LlmCall or a ToolExecution. `event` is the one in hand. */
export type Effect = (step: WorldStep, actor: Actor, scene: Scene, event: AnyEventObject) => void;

/** One move being made. It shows the witnesses all that happens, and throws a `Breach` if they object. */
export class WorldStep extends TreeStep<Notes> {
  disk: Disk | undefined;
  exchanges: number;
  /** The requests, and the tool calls by id, that began. */
  readonly began: string[] = [];
  readonly ended: StopReason[] = [];
  /** An Exchange was aborted, suspended or stopped. */
  isInterrupted = false;
  readonly #effects: Readonly<Record<string, Effect>>;

  constructor({ tree, disk, exchanges }: Omit<World, 'spent'>, effects: Readonly<Record<string, Effect>>) {
    super(tree);
    this.disk = disk;
    this.exchanges = exchanges;
    this.#effects = effects;
  }

  /** Sends what the world says to the chart that asked: the actor itself, or the one that invoked it. */
  answer({ ref, snapshot }: Actor, event: AnyEventObject): void {
    this.send(snapshot ? ref : ref._parent, event);
  }

  see(from: AnyActorRef, change: (witness: Witness) => Witness): void {
    const scene = sceneOf(this.nodes, from);
    const witness = scene && change(scene.witness);
    if (scene && witness !== scene.witness) this.note(scene.ref, { witness });
  }

  /** Throws if an Exchange that was told to stop begins anything. */
  checkStart(ref: AnyActorRef, what: string): void {
    const stop = sceneOf(this.nodes, ref)?.witness.stop;
    if (stop) breach('abort', `${what} started after ${stop}.`);
  }

  protected onStart({ ref, src, input }: Actor): void {
    const config = configOf(ref);
    if (!config) {
      if (src !== 'flushStore') this.checkStart(ref, src);
      return;
    }
    const maxTurns = (input as ExchangeInput | undefined)?.maxTurns ?? config.maxTurns;
    const { log, witness = NEW_WITNESS } = this.disk ?? {};
    this.note(ref, { witness: log ? afterRestart(witness, log) : { ...witness, maxTurns, serial: ++this.exchanges } });
  }

  protected onReceive(node: Actor, event: AnyEventObject): void {
    if (!node.notes.witness) return;
    Object.assign(node.ref, { [OUTBOX]: emptyOutbox() });
    this.isInterrupted ||= event.type === 'abort' || event.type === 'suspend';
    if (!isRefused(node, event)) this.see(node.ref, (witness) => afterHostEvent(witness, event));
  }

  /** An Exchange's own actions only fill its outbox, so they are run. */
  protected onAction(ref: AnyActorRef, { type, exec, info, params }: ExecutableActionObject): void {
    const scene = sceneOf(this.nodes, ref);
    if (scene?.ref === ref) exec?.(info, params);
    else if (scene) this.#effects[type]?.(this, this.nodes.get(ref) as Actor, scene, info.event);
  }

  protected onTransition({ ref, notes, snapshot }: Actor): void {
    if (!notes.witness || !snapshot) return;
    const { facts, events, letters } = outboxOf(ref);
    Object.assign(ref, { [OUTBOX]: undefined });
    this.#write(facts);
    this.see(ref, (witness) => events.reduce(afterAnnouncement, witness));
    for (const { to, event } of letters) {
      if (to !== 'parent' && !snapshot.children[to]) throw new Error(`It sent ${event.type} to a child that is gone.`);
      this.send(to === 'parent' ? ref._parent : snapshot.children[to], event);
    }
    if (snapshot.status === 'done') this.#checkEnd(ref, snapshot.output);
  }

  protected onStop({ notes }: Actor): void {
    this.isInterrupted ||= notes.witness !== undefined;
  }

  /** The actors below an Exchange that do its work. */
  workOf(exchange: AnyActorRef): Actor[] {
    return [...this.nodes.values()].filter(({ ref, src }) => ref._parent === exchange && src !== 'flushStore');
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
    const scene = sceneOf(this.nodes, ref);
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
export interface Choice {
  move: Move;
  make(step: WorldStep): void;
}
