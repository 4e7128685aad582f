import { type AnyActorRef, type AnyMachineSnapshot, type InspectionEvent, isMachineSnapshot } from 'xstate';
import type { HostEvent } from '../../machines/exchange/context.ts';
import type { ExchangeEvent } from '../../src/ledger/events.ts';
import { intercept, type PendingEffect } from '../../src/runtime/intercept.ts';
import { watch } from '../../src/runtime/watch.ts';
import { parentOf, transitionsIn } from '../../src/xstate-internals.ts';
import { type Charted, StepRecorder, subjectOf } from '../trace/recorder.ts';
import { redacted } from '../trace/redact.ts';
import { TrackWriter } from '../trace/track-writer.ts';
import { loopChartOf, visibleGraph } from '../trace/visible.ts';
import type { Breakpoints } from './breakpoints.ts';
import { isRecorded, type Log, type Track } from './log.ts';

interface Attached {
  track: Track;
  recorder: StepRecorder;
}

/** Attaches to each root actor that it is shown: records it, holds it at breakpoints, and passes it the page's events. */
export class Probe {
  readonly #log: Log;
  readonly #breakpoints: Breakpoints;
  readonly #roots = new WeakMap<AnyActorRef, Attached>();
  readonly #charts = new WeakMap<object, Charted>();
  /** The live Exchanges of each track that has any. */
  readonly #exchanges = new Map<number, Set<AnyActorRef>>();
  #isStopped = false;

  constructor(log: Log, breakpoints: Breakpoints) {
    this.#log = log;
    this.#breakpoints = breakpoints;
  }

  inspect(event: InspectionEvent): void {
    if (this.#isStopped || event.type === '@xstate.actor' || event.type === '@xstate.action') return;
    const actor = event.actorRef as AnyActorRef;
    const isStart = event.type === '@xstate.event' && event.event.type === 'xstate.init';
    if (event.type === '@xstate.event' && !isStart) return;
    const snapshot = 'snapshot' in event ? event.snapshot : actor.getSnapshot();
    if (!isMachineSnapshot(snapshot)) return;
    const root = lineageOf(actor).at(-1) as AnyActorRef;
    const isMicrostep = event.type === '@xstate.microstep';
    // An actor takes its first microsteps when it is made, and may never be started.
    if (isMicrostep && !this.#roots.get(root)?.recorder.follows(actor)) return;
    const { track, recorder } = this.#roots.get(root) ?? this.#attach(root);
    if (loopChartOf(snapshot) === 'exchange') this.#noteExchange(track.id, actor, snapshot);
    if (isRecorded(track)) recorder.step(actor, snapshot, event.event.type, transitionsIn(event));
    if (actor !== root || !isRecorded(track)) return;
    track.status = snapshot.status === 'active' ? 'running' : 'ended';
    if (track.status === 'ended') this.#breakpoints.continue(track.id);
  }

  /** Sends an event to a track's Exchanges, or to the one with this id. A sub-agent hears through its outermost parent. */
  send(track: number, event: HostEvent, exchangeId?: string): void {
    const live = this.#exchanges.get(track) ?? new Set();
    const named = [...live].filter((actor) => !exchangeId || subjectOf(actor.getSnapshot()) === exchangeId);
    for (const actor of new Set(named.map((each) => lineageOf(each).findLast((ancestor) => live.has(ancestor)))))
      actor?.send(event);
  }

  stop(): void {
    this.#isStopped = true;
    this.#breakpoints.clear();
  }

  #attach(root: AnyActorRef): Attached {
    const track = this.#log.open();
    const writer = new TrackWriter((entry) => this.#isStopped || this.#log.add(track, entry));
    const attached = { track, recorder: new StepRecorder(writer, (snapshot) => this.#chartOf(snapshot)) };
    this.#roots.set(root, attached);
    watch(root, (event) => {
      writer.event(event, Date.now());
      this.#releaseEnded(event);
    });
    intercept(root, (effect) => {
      if (effect.type === 'llm_call') writer.request(effect.exchangeId, effect.llmCallId, effect.request, Date.now());
      return this.#isStopped ? undefined : this.#reach(track.id, effect);
    });
    return attached;
  }

  #reach(track: number, effect: PendingEffect): Promise<void> | undefined {
    const { type, exchangeId } = effect;
    const [subject, name] =
      effect.type === 'tool' ? [effect.toolCallId, effect.name] : [effect.llmCallId, effect.request.model];
    return this.#breakpoints.reach({ track, type, exchangeId, subject, name: redacted(name) });
  }

  /** An abort ends a call that still waits at a breakpoint. */
  #releaseEnded(event: ExchangeEvent): void {
    if (event.type !== 'llm_call_end' && event.type !== 'tool_end' && event.type !== 'exchange_end') return;
    const ended = 'llmCallId' in event ? event.llmCallId : 'toolCallId' in event ? event.toolCallId : undefined;
    this.#breakpoints.release(
      (hold) => hold.exchangeId === event.exchangeId && hold.subject === (ended ?? hold.subject),
    );
  }

  #noteExchange(track: number, actor: AnyActorRef, { status }: AnyMachineSnapshot): void {
    const live = this.#exchanges.get(track) ?? new Set();
    if (status === 'active') live.add(actor);
    else live.delete(actor);
    if (live.size > 0) this.#exchanges.set(track, live);
    else this.#exchanges.delete(track);
  }

  /** A host that builds its machine for each request still has one chart. */
  #chartOf(snapshot: AnyMachineSnapshot): Charted {
    const { machine } = snapshot;
    const known = this.#charts.get(machine.config);
    if (known) return known;
    const { charts } = this.#log;
    const graph = visibleGraph(snapshot);
    const json = JSON.stringify(graph);
    const found = charts.findIndex((chart) => chart.id === graph.id && JSON.stringify(chart) === json);
    const charted = { graph, index: found < 0 ? charts.push(graph) - 1 : found };
    this.#charts.set(machine.config, charted);
    return charted;
  }
}

/** An actor and its ancestors, the root last. */
function lineageOf(actor: AnyActorRef): AnyActorRef[] {
  const parent = parentOf(actor);
  return parent ? [actor, ...lineageOf(parent)] : [actor];
}
