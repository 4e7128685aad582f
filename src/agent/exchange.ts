import type { Actor } from 'xstate';
import type { ExchangeContext, HostEvent } from '../../machines/exchange/context.ts';
import { decisionEvent } from '../../machines/exchange/decision-event.ts';
import { anything, checkFields, text } from '../fields.ts';
import { cleanPrompt } from '../history/input.ts';
import type { Prompt } from '../history/message.ts';
import { resultOf } from '../ledger/ending.ts';
import type { ExchangeEvent } from '../ledger/events.ts';
import type { Fact } from '../ledger/fact.ts';
import type { Decision, ExchangeResult, ResultBody } from '../ledger/result.ts';
import type { WorkflowEvent, WorkflowState } from '../ledger/workflow.ts';
import { newId } from '../new-id.ts';
import { type Attachment, attach, subscribe } from '../runtime/attachment.ts';
import { readDecision } from '../runtime/decision.ts';
import { readResult } from '../runtime/provided-result.ts';
import { checkPrompt, SIGNAL_ABORT, type StartRequest } from '../runtime/start-request.ts';
import { deliver, watch } from '../runtime/watch.ts';
import { invalidResult } from '../store/errors.ts';
import { messageOf } from '../thrown.ts';
import { copiedEvent, copiedResult } from '../to-host.ts';
import { isInGovernedCall } from '../workflow/call-scope.ts';
import { readHostEvent, workflowError } from '../workflow/governor.ts';
import type { WorkflowTypes } from '../workflow/inferred.ts';
import { EventStream } from './event-stream.ts';
import { ExchangeError } from './exchange-error.ts';
import type { ExchangeMachine } from './machine-types.ts';
import { Receipts } from './receipts.ts';
import { onAbort } from './signals.ts';

/** A result that did not end in `error`: the promise rejects for those. */
export type FinishedResult<Output, State = WorkflowState> = Exclude<
  ExchangeResult<Output, State>,
  { stopReason: 'error' }
>;

/** A running Exchange. It begins in the next microtask, so listeners that are added in this tick miss nothing. */
export interface Exchange<Output = unknown, Workflow extends WorkflowTypes = WorkflowTypes>
  extends AsyncIterable<ExchangeEvent<Output, Workflow['state']>> {
  readonly actor: Actor<ExchangeMachine<Output, Workflow['state']>>;
  /** Rejects with an `ExchangeError` if the stop reason is `error`. */
  readonly result: Promise<FinishedResult<Output, Workflow['state']>>;
  /** Resolves once the input, or the resumption, is accepted and stored. Rejects like `result` if it was refused. */
  readonly accepted: Promise<void>;
  /**
   * Listens to one type of event, or to all with `'*'`. Returns the way to stop. A sub-agent's text, thinking, start and
   * end come only to `'*'`.
   */
  on<Type extends ExchangeEvent['type'] | '*'>(
    type: Type,
    listener: (
      event: Type extends '*'
        ? ExchangeEvent<Output, Workflow['state']>
        : Extract<ExchangeEvent<Output, Workflow['state']>, { type: Type }>,
    ) => unknown,
  ): () => void;
  /**
   * Adds a user turn at the next point where the API allows one. True once it is accepted and stored. A repeat with
   * the same `id` adds nothing.
   */
  steer(prompt: Prompt, options?: { id?: string }): Promise<boolean>;
  /**
   * True once the decision is stored, and false if that call awaits none. `input` runs in place of the model's, and has
   * the form of the request's `rawInput`.
   */
  approve(toolCallId: string, options?: { input?: unknown; by?: string }): Promise<boolean>;
  /** Like `approve`. The model is told the reason. */
  deny(toolCallId: string, reason?: string, options?: { by?: string }): Promise<boolean>;
  /**
   * Gives the result of a call that waits for one. True once it is stored, and false if that call awaits none. Rejects with
   * `invalid_result` if `output` does not fit the tool's schema, and the call goes on waiting.
   */
  provideResult(toolCallId: string, result: ResultBody): Promise<boolean>;
  /** Sends an event to the agent's workflow, and says whether it was taken. It waits for a governed call in flight. */
  sendEvent(event: Workflow['event']): Promise<boolean>;
  /** Fires every signal at once. Finished work and streamed text are kept. */
  abort(): void;
  /** For a shutdown: running tools finish, nothing new starts, and `resume` goes on from there. */
  suspend(): void;
}

/** By type of event: whether a listener to that type alone means this Exchange's, and not a sub-agent's too. */
const IS_OWN_ONLY: Record<ExchangeEvent['type'], boolean> = {
  exchange_start: true,
  exchange_end: true,
  text_delta: true,
  thinking_delta: true,
  turn_start: false,
  turn_end: false,
  llm_call_start: false,
  llm_call_end: false,
  tool_input_delta: false,
  retry: false,
  tool_call: false,
  approval_request: false,
  approval_resolved: false,
  tool_start: false,
  result_request: false,
  result_refused: false,
  server_tool_call: false,
  server_tool_result: false,
  workflow_changed: false,
  tool_progress: false,
  tool_end: false,
  compaction: false,
  history_mended: false,
};

type EndEvent = Extract<ExchangeEvent, { type: 'exchange_end' }>;

export class ExchangeHandle implements Exchange {
  readonly actor: Actor<ExchangeMachine<unknown>>;
  readonly result: Promise<FinishedResult<unknown>>;
  readonly #attachment: Attachment;
  #end: EndEvent | undefined;
  #isOpen = false;
  #receipts: Receipts | undefined;

  constructor(actor: Actor<ExchangeMachine<unknown>>, request: StartRequest, signal: AbortSignal | undefined) {
    this.actor = actor;
    this.#attachment = attach(actor);
    this.#attachment.request = request;
    const release = signal && onAbort(signal, () => this.#send(SIGNAL_ABORT));
    this.result = new Promise((resolve, reject) => {
      subscribe(actor, 'listeners', (event) => {
        if (event.type === 'exchange_start') this.#isOpen = true;
        if (!isOwnEnd(event)) return;
        this.#end = event;
        release?.();
        const result = copiedResult(event.result);
        const thrown = this.#attachment.live?.thrown;
        if (result.stopReason !== 'error') resolve(result);
        else reject(new ExchangeError(result, thrown?.code === result.error.code ? thrown.cause : undefined));
      });
    });
    this.result.catch(ignore);
    Promise.resolve().then(() => {
      if (actor.getSnapshot().status === 'active') actor.start();
      if (actor.getSnapshot().value !== 'opening') return;
      const end = (): void => this.#endUnopened();
      actor.subscribe({ complete: end, error: end });
    });
  }

  get accepted(): Promise<void> {
    const accepted = this.#opened().then(async () => void (this.#attachment.live?.isRefused && (await this.result)));
    accepted.catch(ignore);
    return accepted;
  }

  on(type: string, listener: (event: never) => unknown): () => void {
    const hear = listener as (event: ExchangeEvent) => unknown;
    if (type === '*') return watch(this.actor, hear);
    if (!Object.hasOwn(IS_OWN_ONLY, type)) {
      throw new TypeError(
        `on: there is no event ${JSON.stringify(type)}. Use '*' or one of ${Object.keys(IS_OWN_ONLY).join(', ')}.`,
      );
    }
    const isOwnOnly = IS_OWN_ONLY[type as ExchangeEvent['type']];
    return subscribe(
      this.actor,
      'listeners',
      (event) =>
        event.type === type && !(isOwnOnly && event.parentToolCallId !== undefined) && hear(copiedEvent(event)),
    );
  }

  [Symbol.asyncIterator](): AsyncIterator<ExchangeEvent> {
    return new EventStream((push) => {
      if (this.#end) push(copiedEvent(this.#end), true);
      return watch(this.actor, (event) => push(event, isOwnEnd(event)));
    });
  }

  steer(prompt: Prompt, options: { id?: string } = {}): Promise<boolean> {
    checkPrompt(prompt);
    checkFields('steer', options, { id: text });
    const { id } = options;
    const isItsFact = (fact: Fact): boolean => fact.type === 'steering_accepted' && fact.id === id;
    return this.#acknowledge({ type: 'steer', prompt: cleanPrompt(prompt), id }, isItsFact).then(
      (isNew) => isNew || (id !== undefined && this.#context.ledger.steeringIds.includes(id) && this.#isDurable()),
    );
  }

  approve(toolCallId: string, options: { input?: unknown; by?: string } = {}): Promise<boolean> {
    checkFields('approve', options, { input: anything, by: text });
    return this.#decide('approve', { ...options, toolCallId, approved: true });
  }

  deny(toolCallId: string, reason?: string, options: { by?: string } = {}): Promise<boolean> {
    checkFields('deny', options, { by: text });
    return this.#decide('deny', { ...options, toolCallId, approved: false, reason });
  }

  provideResult(toolCallId: string, body: ResultBody): Promise<boolean> {
    checkFields('provideResult', body, { output: anything, error: anything });
    const id = newId();
    const event = {
      ...readResult('provideResult', { ...body, toolCallId }),
      type: 'provideResult',
      id,
      at: Date.now(),
    } as const;
    const isTaken = this.#acknowledge(
      event,
      (fact) => fact.type === 'result_judged' && fact.id === id,
      (fact) => {
        if (fact?.type !== 'result_judged') return false;
        if (fact.problem) throw invalidResult(toolCallId, fact.problem);
        return fact.verdict === 'taken';
      },
    );
    // A caller need not await this, since a refusal also comes as an event.
    isTaken.catch(ignore);
    return isTaken;
  }

  sendEvent(given: WorkflowEvent): Promise<boolean> {
    const event = readHostEvent(this.#attachment.request?.config.governor, given);
    const id = newId();
    const cannotWait = isInGovernedCall();
    const isItsFact = (fact: Fact): boolean =>
      Object(fact).id === id && (cannotWait || fact.type !== 'workflow_event_queued');
    const isTaken = this.#acknowledge({ type: 'workflow', event, id }, isItsFact, (fact) => {
      if (fact?.type === 'workflow_event_refused' && fact.problem) throw workflowError(fact.problem);
      const { ledger, conversationId } = this.#context;
      // A suspended Exchange keeps the event until its call has ended.
      const isKept = conversationId !== null && ledger.waitingEvents.some((each) => each.id === id);
      return fact ? fact.type !== 'workflow_event_refused' : isKept;
    });
    // A caller need not await this, since the Exchange fails with the same error.
    isTaken.catch(ignore);
    return isTaken;
  }

  abort(): void {
    this.#send({ type: 'abort' });
  }

  suspend(): void {
    this.#send({ type: 'suspend' });
  }

  /** The chart's whole context, of which the actor's type shows only the stable fields. */
  get #context(): ExchangeContext {
    return this.actor.getSnapshot().context as ExchangeContext;
  }

  #send(event: HostEvent): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send(event);
    // The follower of a suspended Exchange has ended, but can still put an event in the inbox for the next owner.
    else this.#attachment.live?.relay?.forward(event);
  }

  #decide(method: string, decision: Decision): Promise<boolean> {
    return this.#acknowledge(
      decisionEvent(readDecision(method, decision)),
      // Another decision on the same request may have been waiting in the inbox.
      (fact) =>
        fact.type === 'approval_decided' &&
        fact.decision.toolCallId === decision.toolCallId &&
        fact.decision.approved === decision.approved &&
        fact.decision.by === (decision.by || undefined),
    );
  }

  /**
   * Sends an event, and says whether it led to its fact and that fact is durable. With `read`, the fact may come as late
   * as the Exchange's end, and `read` says what it, or the lack of it, means.
   */
  async #acknowledge(
    event: HostEvent,
    isItsFact: (fact: Fact) => boolean,
    read?: (fact: Fact | undefined) => boolean,
  ): Promise<boolean> {
    this.#receipts ??= new Receipts();
    (this.#attachment.request as StartRequest).observer = this.#receipts;
    const receipt = this.#receipts.expect(isItsFact);
    this.#send(event);
    await this.#opened();
    const forwarded = this.#attachment.live?.relay?.forward(event);
    if (read && !forwarded) this.result.then(receipt.giveUp, receipt.giveUp);
    else receipt.giveUp();
    const fact = await receipt.fact;
    return forwarded ?? ((read ? read(fact) : fact !== undefined) && this.#isDurable());
  }

  #isDurable(): boolean | Promise<boolean> {
    const journal = this.#attachment.live?.journal;
    return !journal || new Promise((resolve) => journal.whenDurable(() => resolve(!journal.failure)));
  }

  #opened(): Promise<unknown> {
    if (this.#isOpen || this.#end) return Promise.resolve();
    return new Promise((resolve) => {
      const stop: () => void = subscribe(this.actor, 'listeners', () => resolve(stop()));
    });
  }

  /** The host stopped the actor before it opened, or a page could not fetch the runtime, so the chart announced no end. */
  #endUnopened(): void {
    const { value, status, error: cause } = this.actor.getSnapshot();
    if (value !== 'opening' || this.#end) return;
    const { ledger, conversationId } = (this.#attachment.request as StartRequest).opening;
    const error = { code: 'connection_error', message: `turnchart's runtime could not be loaded: ${messageOf(cause)}` };
    const ended = status === 'error' ? { ...ledger, stopReason: 'error' as const, error } : ledger;
    const result = resultOf(ended, undefined, conversationId);
    deliver(this.actor, { type: 'exchange_end', exchangeId: ledger.exchangeId, result });
  }
}

function isOwnEnd(event: ExchangeEvent): event is EndEvent {
  return event.type === 'exchange_end' && event.parentToolCallId === undefined;
}

function ignore(): void {}
