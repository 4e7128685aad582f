import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyTransitionDefinition } from 'xstate';
import {
  type ExchangeEvent,
  type HostEvent,
  intercept,
  type OutsideTool,
  type PendingEffect,
  type Tool,
} from '../../src/index.ts';
import {
  briefOf,
  charts,
  type Fork,
  governorOf,
  type LogRecord,
  Originals,
  parentOf,
  StepEvents,
  toolOf,
} from '../../src/inspection/index.ts';
import { StepRecorder, subjectOf } from '../trace/recorder.ts';
import { redacted } from '../trace/redact.ts';
import { StoredTrack } from '../trace/stored-track.ts';
import type { RerunEntry } from '../trace/trace.ts';
import { TrackWriter } from '../trace/track-writer.ts';
import { loopChartOf } from '../trace/visible.ts';
import { WorkflowRecorder } from '../trace/workflow-recorder.ts';
import type { Breakpoints } from './breakpoints.ts';
import { isRecorded, type Log, type Track } from './log.ts';

/** Records what happens at or below a root actor, holds it at breakpoints, and passes it the page's events. */
export class LiveTrack {
  readonly id: number;
  /** Set if the root is a stored Exchange. */
  conversationId: string | undefined;
  readonly originals = new Originals();
  readonly #log: Log;
  readonly #track: Track;
  readonly #breakpoints: Breakpoints;
  readonly #writer: TrackWriter;
  readonly #recorder: StepRecorder;
  readonly #events = new StepEvents((event) => this.#hear(event));
  /** The Exchanges that are at work. */
  readonly #exchanges = new Map<AnyActorRef, { workflow?: WorkflowRecorder }>();
  /** By Exchange: the calls in the reply that is streaming. */
  readonly #earlyCalls = new Map<string, Extract<ExchangeEvent, { type: 'tool_call' }>[]>();
  #isStopped = false;

  constructor(log: Log, breakpoints: Breakpoints) {
    const track = log.open();
    this.id = track.id;
    this.#log = log;
    this.#track = track;
    this.#breakpoints = breakpoints;
    this.#writer = new TrackWriter((entry) => this.#isStopped || log.add(track, entry), log.keys);
    this.#recorder = new StepRecorder(this.#writer, ({ machine }) => log.charts.of(machine));
  }

  /** Shows the stored part of a fork's Exchange. */
  beginWith({ conversationId, earlier, own }: Fork, origin: RerunEntry): void {
    const stored = new StoredTrack(conversationId, this.#writer, this.#log.charts.of(charts.exchange));
    this.conversationId = conversationId;
    this.#writer.write(origin, Date.now());
    stored.skip(earlier);
    stored.add(withoutGap(own));
  }

  attach(root: AnyActorRef, conversationId: string | undefined): void {
    this.conversationId = conversationId;
    this.#events.listenTo(root);
    intercept(root, (effect) => (this.#isStopped ? undefined : this.#reach(effect)));
  }

  follows(actor: AnyActorRef): boolean {
    return this.#recorder.follows(actor);
  }

  step(
    actor: AnyActorRef,
    snapshot: AnyMachineSnapshot,
    event: AnyEventObject,
    taken: AnyTransitionDefinition[],
  ): void {
    const track = this.#track;
    const isActive = snapshot.status === 'active';
    if (!this.follows(actor)) this.#log.keys.learnFrom(actor);
    if (isRecorded(track)) this.#recorder.step(actor, snapshot, event.type, taken);
    if (loopChartOf(snapshot) === 'exchange') {
      if (!this.#exchanges.has(actor)) this.#exchanges.set(actor, {});
      for (const caused of this.#events.collect(actor, snapshot)) this.#stepWorkflow(actor, caused);
      if (isRecorded(track)) this.originals.collect(actor, event);
      if (!isActive) this.#exchanges.delete(actor);
    }
    if (parentOf(actor) || !isRecorded(track)) return;
    track.status = isActive ? 'running' : 'ended';
    if (!isActive) this.#breakpoints.continue(this.id);
  }

  /** A crash stops no actor, and ends no call of the reply that it loses, so both are written here. */
  crash(actors: readonly AnyActorRef[]): void {
    for (const actor of actors.toReversed()) {
      const snapshot = actor.getSnapshot();
      if (this.follows(actor) && snapshot.status === 'active')
        this.#recorder.step(actor, { ...snapshot, status: 'stopped' }, 'crash', []);
    }
    for (const { input: _, ...call } of [...this.#earlyCalls.values()].flat())
      this.#hear({ ...call, type: 'tool_end', outcome: 'discarded', isError: false, content: '' });
    this.#earlyCalls.clear();
    this.#exchanges.clear();
    this.#writer.write({ type: 'crash' }, Date.now());
  }

  /** Sends an event to every Exchange, or to the one with this id. A sub-agent hears through its outermost parent. */
  send(event: HostEvent, exchangeId?: string): void {
    const live = this.#exchanges;
    const named = this.#named(exchangeId);
    for (const actor of new Set(named.map((each) => lineageOf(each).findLast((ancestor) => live.has(ancestor)))))
      actor?.send(event);
  }

  /** The tool of a call that is under way. */
  toolOf(exchangeId: string, toolCallId: string): Tool | OutsideTool | undefined {
    const [actor] = this.#named(exchangeId);
    return actor && toolOf(actor, toolCallId);
  }

  stop(): void {
    this.#isStopped = true;
  }

  #named(exchangeId: string | undefined): AnyActorRef[] {
    return [...this.#exchanges.keys()].filter((actor) => !exchangeId || subjectOf(actor.getSnapshot()) === exchangeId);
  }

  #stepWorkflow(actor: AnyActorRef, event: ExchangeEvent): void {
    const [own, governor] = [this.#exchanges.get(actor), governorOf(actor)];
    if (!own || !governor || !('workflow' in event) || !event.workflow) return;
    const chart = this.#log.charts.of(governor.resolve(event.workflow).machine);
    own.workflow ??= new WorkflowRecorder(this.#writer, governor, chart, this.#recorder.numberOf(actor));
    own.workflow.step(event.type === 'workflow_changed' ? event.event.type : event.type, event.workflow);
  }

  #reach(effect: PendingEffect): Promise<void> | undefined {
    const { type, exchangeId } = effect;
    if (type === 'llm_call') {
      const [actor] = this.#named(exchangeId);
      const brief = actor && briefOf(actor);
      this.#writer.request({ ...effect, sent: effect.shortened ?? effect.request, brief }, Date.now());
    }
    const [subject, name] =
      type === 'tool' ? [effect.toolCallId, effect.name] : [effect.llmCallId, effect.request.model];
    return this.#breakpoints.reach({ track: this.id, type, exchangeId, subject, name: redacted(name) });
  }

  #hear(event: ExchangeEvent): void {
    this.#writer.event(event, Date.now());
    if (event.type === 'llm_call_start') this.#earlyCalls.set(event.exchangeId, []);
    if (event.type === 'tool_call') this.#earlyCalls.get(event.exchangeId)?.push(event);
    if (event.type === 'llm_call_end') this.#earlyCalls.delete(event.exchangeId);
    // An abort ends a call that still waits at a breakpoint.
    if (event.type !== 'llm_call_end' && event.type !== 'tool_end' && event.type !== 'exchange_end') return;
    const ended = 'llmCallId' in event ? event.llmCallId : 'toolCallId' in event ? event.toolCallId : undefined;
    this.#breakpoints.release(
      ({ track, exchangeId, subject }) =>
        track === this.id && exchangeId === event.exchangeId && subject === (ended ?? subject),
    );
  }
}

/** Moves what a fork has of its original up to the time of the fork, or the wait between them would fill the waterfall. */
function withoutGap(records: LogRecord[]): LogRecord[] {
  const forkedAt = records.at(-1)?.time ?? 0;
  const gap = forkedAt - (records.findLast(({ time }) => time < forkedAt)?.time ?? forkedAt);
  return records.map((record) => ({ ...record, time: Math.min(forkedAt, record.time + gap) }));
}

/** An actor and its ancestors, the root last. */
export function lineageOf(actor: AnyActorRef): AnyActorRef[] {
  const parent = parentOf(actor);
  return parent ? [actor, ...lineageOf(parent)] : [actor];
}
