import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import type { Approver, CheckedCall, ExchangeChartEvent, ExchangeContext } from '../../machines/exchange/context.ts';
import { emptyOutbox, GOVERNOR, type Letter, OUTBOX, type Outbox } from '../../machines/outbox.ts';
import type { ToolExecutionInput } from '../../machines/tool-execution.ts';
import { withoutConnector } from '../api/connector.ts';
import type { LlmCallInput } from '../api/report.ts';
import { RequestWriter } from '../api/request.ts';
import type { Message } from '../history/message.ts';
import type { EventBody, ExchangeEvent } from '../ledger/events.ts';
import type { ErrorInfo, LlmCallRecord } from '../ledger/result.ts';
import { newId } from '../new-id.ts';
import { ConversationError } from '../store/errors.ts';
import type { Journal, OwnerJournal } from '../store/owner/journal.ts';
import { messageOf } from '../thrown.ts';
import { now } from '../timer.ts';
import { copied, copiedEvent, frozen } from '../to-host.ts';
import { Recording } from '../view/recording.ts';
import { parentOf, sendFrom } from '../xstate-internals.ts';
import { abandonedEvents } from './abandoned.ts';
import { ApprovalAsker } from './approval-asker.ts';
import { askHost } from './ask-host.ts';
import { askForBrief } from './briefing.ts';
import { CallIds } from './call-ids.ts';
import type { AgentConfig } from './config.ts';
import type { HostCall } from './host-call.ts';
import type { Instrument } from './instrument.ts';
import { type EffectBody, interceptorsAbove } from './intercept.ts';
import { LlmRun } from './llm-run.ts';
import { checkProgress, exchangesAbove } from './progress.ts';
import type { Relay } from './relay.ts';
import { reviewAnswer, withOutput } from './review.ts';
import { type Opening, openingOf, type StartRequest } from './start-request.ts';
import { ToolRun } from './tool-run.ts';
import { deliver, observe } from './watch.ts';

const RESOLVED: Promise<void> = Promise.resolve();
const NO_OPENING: Opening = frozen(openingOf([]));

const QUESTIONS = { beforeLlmCall: askForBrief, beforeFinish: reviewAnswer, stopWhen: checkProgress };

export type Question = keyof typeof QUESTIONS;

/**
 * The runtime of one Exchange, from the start of its actor to its end. It opens the Exchange, carries out the chart's
 * outbox, and owns all that is not JSON: the journal, the request in flight and the running tools.
 */
export class LiveExchange {
  readonly actor: AnyActorRef;
  readonly request: StartRequest;
  readonly config: AgentConfig;
  exchangeId = '';
  journal: Journal | undefined;
  /** What has been shown so far. A sub-agent's events are in its outermost parent's. */
  recording: Recording | undefined;
  /** Set if another process owned the Exchange when this one came to it. */
  relay: Relay | undefined;
  llmRun: LlmRun | undefined;
  /** By the id of each one's ToolExecution. It begins with one element, since V8 gives an empty array room for 17 at its first write. */
  readonly toolRuns: (ToolRun | undefined)[] = [undefined];
  /** How many exclusive calls have timed out and not yet really ended. */
  overrunningCalls = 0;
  /** The Exchange could not be opened. */
  isRefused = false;
  readonly approvalAsker: ApprovalAsker | undefined;
  /** What was last thrown, for `ExchangeError.cause`, since the chart holds only JSON. */
  thrown: { code: string; cause: unknown } | undefined;
  /** For the inspector, which needs each event at once. Other listeners get it only when the store has its fact. */
  earlyListener: ((event: ExchangeEvent) => void) | undefined;
  /** The lists that a hook was last shown. */
  shownLlmCalls: readonly LlmCallRecord[] | undefined;
  shownMessages: readonly Message[] | undefined;
  readonly #outbox: Outbox = emptyOutbox();
  #isOver = false;
  #instrument: Instrument | undefined;
  #writer: RequestWriter | undefined;
  #prefix: AgentConfig['prefix'];
  #callIds: CallIds | undefined;
  #hostContext: { value: unknown } | undefined;
  #checked: [ToolRun, Omit<CheckedCall, 'id'> | undefined][] = [];
  /** When the Exchange began, on the clock that only runs forward. */
  #beganAt = 0;
  #owner: OwnerJournal | undefined;

  constructor(actor: AnyActorRef, request: StartRequest) {
    const { config, onApproval } = request;
    this.actor = actor;
    this.request = request;
    this.config = config;
    this.#prefix = config.prefix;
    (actor as { [OUTBOX]?: Outbox })[OUTBOX] = this.#outbox;
    if (config.governor) Object.assign(actor, { [GOVERNOR]: config.governor });
    if (typeof onApproval === 'function') this.approvalAsker = new ApprovalAsker(this, onApproval);
    if (config.instrument) observe((make) => (this.#instrument = make()), config.instrument);
  }

  get chart(): ExchangeContext {
    return this.actor.getSnapshot().context;
  }

  get writer(): RequestWriter {
    const { request } = this.config;
    this.#writer ??= this.isInGuardedFork
      ? new RequestWriter(...withoutConnector(request, this.#prefix))
      : new RequestWriter(request, this.#prefix);
    return this.#writer;
  }

  get isInGuardedFork(): boolean {
    return this.request.parent?.exchange.isInGuardedFork ?? this.chart.ledger.isGuarded;
  }

  /** One set serves an Exchange and all the sub-agents below it. */
  get callIds(): CallIds {
    this.#callIds ??= this.request.parent?.exchange.callIds ?? new CallIds(this.chart.ledger.callIds);
    return this.#callIds;
  }

  /** The host's value. Throws if the function that gives it does. */
  get hostContext(): unknown {
    this.#hostContext ??= { value: this.request.context ?? this.config.contextFor(this.chart.scope) };
    return this.#hostContext.value;
  }

  get elapsedMs(): number {
    return Math.round(now() - this.#beganAt);
  }

  open(): void {
    const { opening, open } = this.request;
    if (!open && (opening.ledger.phase !== 'accepted' || opening.output !== undefined)) {
      // Otherwise the request would keep the first ledger in memory until the Exchange ends.
      this.request.opening = NO_OPENING;
      this.#begin(opening);
      return;
    }
    // A tick later, so that the host can attach its listeners, and an actor that is stopped at once does nothing.
    RESOLVED.then(
      async () => this.#isOver || this.#begin(await withOutput(this.config, (await open?.(this)) ?? opening)),
    ).catch((error: unknown) => this.#refuse(error));
  }

  #begin({ prefix, journal, past, ...opened }: Opening): void {
    this.#owner = journal && 'connect' in journal ? journal : undefined;
    if (this.#isOver) return void this.#owner?.close();
    const { ledger } = opened;
    this.exchangeId = ledger.exchangeId;
    this.journal = journal;
    this.#prefix = prefix ?? this.#prefix;
    this.#beganAt = now() - (opened.resumed ? Math.max(0, Date.now() - ledger.startedAt) : 0);
    if (!this.request.parent) this.recording ??= new Recording(past ?? ledger);
    const { config, request } = this;
    const isBounded = request.parent && exchangesAbove(this).some((above) => above.config.stopWhen);
    const settings = isBounded ? { ...config.settings, checksProgress: true } : config.settings;
    const approver = approverOf(request.onApproval);
    const provider = typeof request.onApproval === 'function' ? approverOf(request.byDefault ?? 'wait') : approver;
    this.send({ type: 'opened', ...opened, settings, approver, provider });
    this.#owner?.connect(this);
    this.relay?.handBack();
  }

  #refuse(cause: unknown): void {
    const { opening } = this.request;
    const code = cause instanceof ConversationError ? cause.code : 'invalid_input';
    const error = this.keepCause({ code, message: messageOf(cause) }, cause);
    const exchangeId = opening.ledger.exchangeId || (opening.conversationId === null ? `ex_${newId()}` : '');
    this.isRefused = true;
    this.#begin({ ...opening, ledger: { ...opening.ledger, exchangeId, stopReason: 'error', error } });
  }

  send(event: ExchangeChartEvent): void {
    if (!this.#isOver) this.actor.send(event);
  }

  /** Carries out what the actions of a transition listed. XState calls it once the new snapshot is in place. */
  readonly publish: () => void = this.#publish.bind(this);

  #publish(): void {
    const { actor, journal, request } = this;
    const outbox = this.#outbox;
    const { facts, events, letters } = outbox;
    const snapshot: AnyMachineSnapshot = actor.getSnapshot();
    if (facts.length > 0) {
      outbox.facts = [];
      journal?.write(facts);
      request.observer?.hear(facts);
    }
    if (letters.length > 0) outbox.letters = [];
    // A listener may answer a sub-agent's request at once, through the parent, which must know of it by then.
    if (request.parent) for (const { to, event } of letters) if (to === 'parent') request.parent.ask(event);
    if (events.length > 0) {
      outbox.events = [];
      for (const event of events) this.announce(event);
    }
    for (const letter of letters) this.#post(letter, snapshot);
    if (!this.relay?.isActive) this.approvalAsker?.update(snapshot.context.ledger, snapshot.hasTag('awaitingApproval'));
    request.parent?.update(snapshot);
    if (snapshot.status === 'done') this.#end([{ type: 'exchange_end', result: snapshot.output }]);
  }

  #post({ to, event }: Letter, { children }: AnyMachineSnapshot): void {
    const { actor, request } = this;
    const parent = parentOf(actor);
    const child: AnyActorRef | undefined = children[to];
    if (child?.getSnapshot().status === 'active') sendFrom(actor, child, event);
    else if (to === 'parent' && parent && !request.parent) sendFrom(actor, parent, copiedEvent(event));
  }

  callModel(llmCall: AnyActorRef, input: LlmCallInput): void {
    this.llmRun = new LlmRun(this, llmCall, input);
  }

  checkCall(toolExecution: AnyActorRef, input: ToolExecutionInput): void {
    const run = new ToolRun(this, toolExecution, input);
    this.toolRuns[run.id] = run;
    run.check();
  }

  ask(question: Question): HostCall {
    return askHost(this, question, (hostCall) => QUESTIONS[question](this, hostCall));
  }

  /** Tells the chart once its last fact is durable. */
  flush(): void {
    const { journal } = this;
    // A sub-agent's facts are in its parent's log, and its parent waits for them.
    if (!journal || this.request.parent) this.send({ type: 'flushed' });
    else
      journal.whenDurable(() => (journal.failure ? this.failStore(journal.failure) : this.send({ type: 'flushed' })));
  }

  /** After a store has failed, the next owner delivers the steering that is stored, so handing that back would double it. */
  handBackLostSteering({ output, context }: AnyMachineSnapshot): void {
    if (this.#owner?.failure) output.undelivered = copied([...this.#owner.lostSteering, ...context.late]);
  }

  /** The actor was stopped, or its chart threw. No action runs then, so this ends all that was open. */
  abandon(thrown?: { cause: unknown }): void {
    if (this.#isOver) return;
    const snapshot: AnyMachineSnapshot = this.actor.getSnapshot();
    const error = thrown && this.faultOf('The chart', thrown.cause);
    if (!this.exchangeId) this.exchangeId = this.request.opening.ledger.exchangeId;
    this.#end(abandonedEvents(snapshot, this.llmRun?.record(), error));
  }

  #end(events: EventBody[]): void {
    this.#isOver = true;
    this.#owner?.close();
    this.relay?.leave();
    this.approvalAsker?.close();
    this.llmRun?.dispose();
    for (const run of this.toolRuns) run?.stop();
    this.#writer = this.#callIds = undefined;
    // A host that saves itself on `exchange_end` should by then have had its done event.
    const isHeld = this.actor.getSnapshot().status === 'done' && parentOf(this.actor) && !this.request.parent;
    for (const event of events) this.announce(event, Boolean(isHeld));
  }

  announce(body: EventBody, isHeld = false): void {
    const event = body as ExchangeEvent;
    event.exchangeId = this.exchangeId;
    if (isHeld) queueMicrotask(() => this.emit(event));
    else this.emit(event);
  }

  /** With a store, an event is heard only once what it reports is durable. */
  emit(event: ExchangeEvent): void {
    const { parent } = this.request;
    const instrument = this.#instrument;
    if (parent) event.parentToolCallId = parent.toolCallId;
    if (this.earlyListener) observe(this.earlyListener, event);
    // The owner's process reports the Exchange, and a follower must not count it again.
    if (instrument && !this.relay?.isActive) observe((each) => instrument.onEvent(each), copiedEvent(event));
    if (this.journal) this.journal.whenDurable(() => this.#tell(event));
    // A follower has told the Exchange's start already.
    else if (!this.relay || event.type !== 'exchange_start') deliver(this.actor, event);
  }

  #tell(event: ExchangeEvent): void {
    this.journal?.hear(event);
    deliver(this.actor, event);
  }

  /** Checks that end in the same tick make one transition and one write. XState copies its children at each spawn. */
  checked(run: ToolRun, found?: Omit<CheckedCall, 'id'>): void {
    if (this.#checked.push([run, found]) > 1) return;
    RESOLVED.then(() => {
      const calls = this.#checked.flatMap(([{ id, isStopped }, found]) => (isStopped ? [] : { id, ...found }));
      this.#checked = [];
      if (calls.length > 0) this.send({ type: 'tools.checked', calls });
    });
  }

  /**
   * Resolves when an effect may begin: its record is durable, and no interceptor holds it. That is never in the same
   * tick, so that a listener can still abort it, and never at all if the write fails or an interceptor throws.
   */
  whenAllowed(effect: EffectBody): Promise<unknown> {
    const { journal } = this;
    const interceptors = interceptorsAbove(this.actor);
    if (isOrphan(this.actor)) RESOLVED.then(() => this.send({ type: 'abort' }));
    if (!journal && !interceptors) return RESOLVED;
    return new Promise<void>((resolve) => {
      const pending = interceptors && frozen({ ...effect, exchangeId: this.exchangeId });
      const released = Promise.all(interceptors?.map(async (interceptor) => interceptor(pending as never)) ?? []);
      if (interceptors) this.request.parent?.holdUntil(released);
      released.then(
        () => (journal ? journal.whenDurable(() => journal.failure || resolve()) : resolve()),
        (error: unknown) => this.send({ type: 'fault', error: this.faultOf('An intercept callback', error) }),
      );
    });
  }

  around<T>(effect: EffectBody, run: () => T): T {
    const instrument = this.#instrument;
    return instrument ? instrument.around(frozen({ ...effect, exchangeId: this.exchangeId }), run) : run();
  }

  keepCause(error: ErrorInfo, cause: unknown): ErrorInfo {
    this.thrown = { code: error.code, cause };
    return error;
  }

  faultOf(source: string, thrown: unknown): ErrorInfo {
    return this.keepCause({ code: 'hook_error', message: `${source} threw: ${messageOf(thrown)}` }, thrown);
  }

  failStore({ error, cause }: { error: ErrorInfo; cause: unknown }): void {
    this.send({ type: 'fault', error: this.keepCause(error, cause) });
  }
}

/** XState leaves the children of a machine that threw running, and `stop()` no longer reaches them. */
function isOrphan(actor: AnyActorRef): boolean {
  const parent = parentOf(actor);
  return parent !== undefined && (parent.getSnapshot().status === 'error' || isOrphan(parent));
}

function approverOf(onApproval: StartRequest['onApproval']): Approver {
  return onApproval === 'suspend' ? 'resume' : onApproval === 'refuse' ? 'nobody' : 'host';
}
