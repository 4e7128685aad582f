import type { AnyActorRef, AnyEventObject } from 'xstate';
import type { ExchangeInput } from '../../../machines/exchange/context.ts';
import type { Published } from '../../../machines/exchange/step.ts';
import type { LlmCallInput } from '../../../machines/llm-call.ts';
import type { ToolExecutionInput } from '../../../machines/tool-execution.ts';
import { apply } from '../../ledger/apply.ts';
import type { Fact } from '../../ledger/fact.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import { TreeStep } from './actor-tree.ts';
import { breach } from './invariants.ts';
import type { Move } from './move.ts';
import {
  afterAnnouncement,
  afterHostEvent,
  afterRequest,
  afterRestart,
  afterToolStart,
  checkEnd,
  NEW_WITNESS,
  type Witness,
} from './witness.ts';
import { type Actor, type Disk, type Notes, planOf, type Scene, sceneOf, type World } from './world.ts';

/** The effects that an Exchange keeps until its very end. */
const BOOKKEEPING = ['session', 'flushStore'];

/** How an effect behaves at once, with no choice to make, when its chart sends it an event. */
export type Reflex = (step: WorldStep, effect: Actor, scene: Scene, event: AnyEventObject) => void;

/** One move being made. It shows the witnesses all that happens, and throws a `Breach` if they object. */
export class WorldStep extends TreeStep<Notes> {
  disk: Disk | undefined;
  exchanges: number;
  /** The requests, and the tool calls by id, that began. */
  readonly began: string[] = [];
  /** An Exchange was aborted, suspended or stopped. */
  isInterrupted = false;
  readonly #reflex: Reflex;

  constructor({ tree, disk, exchanges }: Omit<World, 'spent'>, reflex: Reflex) {
    super(tree);
    this.disk = disk;
    this.exchanges = exchanges;
    this.#reflex = reflex;
  }

  /** Sends an effect's event to its chart. */
  answer(effect: Actor, event: AnyEventObject): void {
    this.send(effect.ref._parent, event);
  }

  see(from: AnyActorRef, change: (witness: Witness) => Witness): void {
    const scene = sceneOf(this.nodes, from);
    const witness = scene && change(scene.witness);
    if (scene && witness !== scene.witness) this.note(scene.ref, { witness });
  }

  protected onStart({ ref, src, input }: Actor): void {
    const plan = planOf(ref);
    if (plan) {
      const maxTurns = (input as ExchangeInput | undefined)?.maxTurns ?? plan.maxTurns;
      const { log, witness = NEW_WITNESS } = this.disk ?? {};
      this.note(ref, {
        witness: log ? afterRestart(witness, log) : { ...witness, maxTurns, serial: ++this.exchanges },
      });
      return;
    }
    const scene = sceneOf(this.nodes, ref);
    if (!scene || BOOKKEEPING.includes(src)) return;
    const { witness, context } = scene;
    if (witness.stop) breach('abort', `${src} started after ${witness.stop}.`);
    if (src === 'streamReply') {
      this.note(scene.ref, { witness: afterRequest(witness, input as LlmCallInput, context.ledger) });
      this.began.push('request');
    } else if (src === 'runTool') {
      const { call } = input as ToolExecutionInput;
      this.note(scene.ref, { witness: afterToolStart(witness, call, scene.plan.tools.get(call.name)) });
      this.began.push(call.id);
    }
  }

  protected onReceive(node: Actor, event: AnyEventObject): void {
    if (node.notes.witness) {
      this.isInterrupted ||= event.type === 'abort' || event.type === 'suspend';
      if (node.snapshot?.value === 'opening')
        this.note(node.ref, { held: event.type === 'opened' ? undefined : (node.notes.held ?? 0) + 1 });
      if (!isRefused(node, event)) this.see(node.ref, (witness) => afterHostEvent(witness, event));
    } else if (!node.snapshot && !node.notes.isStale) {
      const scene = sceneOf(this.nodes, node.ref);
      if (scene) this.#reflex(this, node, scene, event);
    }
  }

  protected onEmit({ ref, notes }: Actor, emitted: AnyEventObject): void {
    if (!notes.witness || emitted.type !== 'published') return;
    const { facts, events } = emitted as Published;
    this.#write(facts);
    for (const event of events) {
      if (event.type === 'exchange_end') this.#checkEnd(ref, event.result);
      else this.see(ref, (witness) => afterAnnouncement(witness, event));
    }
  }

  protected onStop({ notes }: Actor): void {
    this.isInterrupted ||= notes.witness !== undefined;
  }

  /** The effects below an Exchange that do its work. */
  workOf(exchange: AnyActorRef): Actor[] {
    return [...this.nodes.values()].filter(
      ({ ref, src, snapshot }) =>
        ref !== exchange && !(!snapshot && BOOKKEEPING.includes(src)) && sceneOf(this.nodes, ref)?.ref === exchange,
    );
  }

  #write(facts: readonly Fact[]): void {
    const { disk } = this;
    if (!disk?.log || disk.log.stopReason !== null || facts.length === 0) return;
    if (disk.health !== 'fine') {
      this.disk = { ...disk, health: 'failed' };
      return;
    }
    const log = facts.reduce(apply, disk.log);
    this.disk = { ...disk, log, isClosing: log.stopReason !== null };
  }

  #checkEnd(ref: AnyActorRef, result: ExchangeResult): void {
    const [orphan] = this.workOf(ref);
    if (orphan) breach('noOrphan', `The Exchange ended while ${orphan.path} was still active.`);
    const { log } = this.disk ?? {};
    const kept = log && result.stopReason === 'suspended' ? afterRestart(NEW_WITNESS, log).owed : 0;
    checkEnd((sceneOf(this.nodes, ref) as Scene).witness, result, kept);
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
