import type { AnyActorRef, Subscription } from 'xstate';
import type { Approver, ExchangeChartEvent, ExchangeContext, Opened } from '../../machines/exchange/context.ts';
import { messageOf } from '../history/json.ts';
import type { EventBody, ExchangeEvent } from '../ledger/events.ts';
import type { Fact } from '../ledger/fact.ts';
import type { ErrorInfo } from '../ledger/result.ts';
import type { ModelCall } from '../model/call.ts';
import { type Prefix, RequestWriter } from '../model/request.ts';
import type { Journal } from '../store/journal.ts';
import type { TranscriptEntry } from '../view/transcript.ts';
import { CallIds } from './call-ids.ts';
import type { OnApproval } from './hooks.ts';
import type { Instrument } from './instrument.ts';
import { type EffectBody, interception } from './intercept.ts';
import type { Plan } from './plan.ts';
import { deliver, observe } from './watch.ts';

/** The state that an Exchange begins in. */
export interface Opening extends Pick<Opened, 'ledger' | 'resumed' | 'decisions' | 'conversationId' | 'late'> {
  prefix?: Prefix;
  /** The stored transcript so far. */
  past?: () => TranscriptEntry[];
  journal?: Journal;
}

/** What `start`, `resume` or a parent agent gives an Exchange that cannot go in its JSON input. */
export interface Launch {
  plan: Plan;
  open(): Opening | Promise<Opening>;
  /** What to report if `open` throws. */
  fallback: Opening;
  context?: unknown;
  onApproval: OnApproval | 'refuse';
  /** Set for a sub-agent. */
  parentToolCallId?: string;
  /** The ids of the calls that may await approval beside a sub-agent's. */
  siblingIds?: Set<string>;
  onFacts?: (facts: readonly Fact[]) => void;
  /** Set once the Exchange has opened, or has been refused. */
  journal?: Journal;
  isRefused?: boolean;
  /** What was last thrown, with the code that it was given. */
  thrown?: { code: string; cause: unknown };
}

export const launches = new WeakMap<AnyActorRef, Launch>();

const NO_LAUNCH: Partial<Launch> = {};

const sessions = new WeakMap<AnyActorRef, Session>();

/** Everything about one live Exchange that is not JSON. */
export class Session {
  readonly actor: AnyActorRef;
  readonly plan: Plan;
  readonly launch: Launch | undefined;
  /** Children that came out of a snapshot. Their effects must not run again. */
  readonly restored: Set<AnyActorRef> | undefined;
  exchangeId: string;
  /** How many exclusive calls have timed out and not yet really ended. */
  stragglers = 0;
  liveCall: ModelCall | undefined;
  readonly callIds = new CallIds();
  prefix: Prefix;
  readonly #subscription: Subscription;
  #instrument: Instrument | undefined;
  #requests: RequestWriter | undefined;
  #context: { value: unknown } | undefined;

  /** The session of the Exchange that a child belongs to. A child that came out of a snapshot has none, and does nothing. */
  static above(child: AnyActorRef): Session | undefined {
    const session = sessions.get(child._parent as AnyActorRef);
    return session?.restored?.has(child) ? undefined : session;
  }

  constructor(actor: AnyActorRef, plan: Plan) {
    sessions.set(actor, this);
    const snapshot = actor.getSnapshot();
    this.actor = actor;
    this.plan = plan;
    this.prefix = plan.prefix;
    this.launch = launches.get(actor);
    this.restored = snapshot.value === 'opening' ? undefined : new Set(Object.values(snapshot.children));
    this.exchangeId = this.chart.ledger.exchangeId;
    if (plan.instrument) observe((make) => (this.#instrument = make()), plan.instrument);
    this.#subscription = actor.on('published', ({ facts, events }) => this.publish(facts, events));
  }

  get chart(): ExchangeContext {
    return this.actor.getSnapshot().context;
  }

  get journal(): Journal | undefined {
    return this.launch?.journal;
  }

  get requests(): RequestWriter {
    this.#requests ??= new RequestWriter(this.plan.request, this.prefix);
    return this.#requests;
  }

  get hostContext(): unknown {
    this.#context ??= { value: this.launch?.context ?? this.plan.contextFor(this.chart.scope) };
    return this.#context.value;
  }

  get approver(): Approver {
    const mode = this.launch?.onApproval ?? 'wait';
    return typeof mode === 'function'
      ? 'function'
      : ({ wait: 'host', suspend: 'resume', refuse: 'nobody' } as const)[mode];
  }

  /** Keeps the original of an error for `ExchangeError.cause`, since the chart holds only JSON. */
  keepCause(error: ErrorInfo, cause: unknown): ErrorInfo {
    if (this.launch) this.launch.thrown = { code: error.code, cause };
    return error;
  }

  send(event: ExchangeChartEvent): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send(event);
  }

  faultOf(source: string, thrown: unknown): ErrorInfo {
    return this.keepCause({ code: 'hook_error', message: `${source} threw: ${messageOf(thrown)}` }, thrown);
  }

  publish(facts: readonly Fact[], events: readonly EventBody[]): void {
    if (facts.length > 0) {
      this.journal?.write(facts);
      this.launch?.onFacts?.(facts);
    }
    for (const event of events) this.emit(Object.assign(event, { exchangeId: this.exchangeId }));
  }

  /** With a store, an event is heard only once what it reports is durable. */
  emit(event: ExchangeEvent): void {
    const { journal, parentToolCallId } = this.launch ?? NO_LAUNCH;
    if (parentToolCallId !== undefined) event.parentToolCallId = parentToolCallId;
    const instrument = this.#instrument;
    if (instrument) observe((each) => instrument.onEvent(each), event);
    // A host that saves itself at the end must have had its done event: XState does not send one after a restore.
    const isHeld =
      event.type === 'exchange_end' &&
      parentToolCallId === undefined &&
      this.actor._parent !== undefined &&
      this.actor.getSnapshot().status === 'done';
    if (isHeld) queueMicrotask(() => deliver(this.actor, event));
    else if (journal) journal.whenDurable(() => deliver(this.actor, event));
    else deliver(this.actor, event);
  }

  /** Settles when an effect may begin: its record is durable and no debugger holds it. Never, if the write failed. */
  async clearance(effect: EffectBody): Promise<void> {
    const { journal } = this;
    const held = interception(this.actor, () => ({ ...effect, exchangeId: this.exchangeId }));
    if (held) await held;
    if (journal) await new Promise<void>((resolve) => journal.whenDurable(() => journal.failure || resolve()));
  }

  around<T>(effect: EffectBody, run: () => T): T {
    return this.#instrument ? this.#instrument.around({ ...effect, exchangeId: this.exchangeId }, run) : run();
  }

  /** React's StrictMode starts a stopped actor again, which must not find this session. */
  end(): void {
    this.#subscription.unsubscribe();
    sessions.delete(this.actor);
  }
}
