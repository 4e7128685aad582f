import type { AnyEventObject } from 'xstate';
import type { HostEvent } from '../../machines/exchange/context.ts';
import { decisionOf } from '../../machines/exchange/decision-event.ts';
import type { ExchangeTag } from '../../machines/exchange.ts';
import { cleanPrompt, promptProblem } from '../history/input.ts';
import type { ExchangeEvent } from '../ledger/events.ts';
import { type Ledger, pendingApprovals, pendingResults } from '../ledger/ledger.ts';
import type { ProvidedResult } from '../ledger/result.ts';
import { newId } from '../new-id.ts';
import type { Following, FollowListener } from '../store/follower/follower.ts';
import { resultCommand } from '../store/inbox/messages.ts';
import type { Replay } from '../store/log/replay.ts';
import { copied } from '../to-host.ts';
import { Recording } from '../view/recording.ts';
import { parentOf, sendFrom } from '../xstate-internals.ts';
import type { LiveExchange } from './live-exchange.ts';
import { SIGNAL_ABORT } from './start-request.ts';
import { deliver } from './watch.ts';

const HOST_EVENTS = ['abort', 'suspend', 'steer', 'approve', 'deny', 'provideResult', 'workflow'];
const ANSWERS = ['approve', 'deny', 'provideResult'];

/**
 * Stands in for the chart while another process runs the Exchange. The chart stays in `opening`: the owner's events go
 * to this actor's listeners, and what the host sends goes to the owner.
 */
export class Relay implements FollowListener {
  /** True from the start of the following until this process takes over. */
  isActive = false;
  readonly #exchange: LiveExchange;
  readonly #verdicts = new WeakMap<HostEvent, Promise<boolean>>();
  readonly #told = new Set<string>();
  readonly #vet: (result: ProvidedResult, state: Replay) => Promise<void>;
  #following: Following | undefined;
  /** The event that ended the following. If a claim was under way and succeeds, the chart gets this event. */
  #leftBy: HostEvent | undefined;
  #loggedTags: readonly ExchangeTag[] = ['busy'];
  #answersUnderWay = 0;
  #isStopping = false;

  /** `vet` rejects on a result that is known to be invalid. */
  constructor(exchange: LiveExchange, vet: (result: ProvidedResult, state: Replay) => Promise<void>) {
    this.#vet = vet;
    this.#exchange = exchange;
  }

  get suspends(): boolean {
    return this.#exchange.request.onApproval === 'suspend';
  }

  /**
   * The tags that the log shows, unless the host has sent something that will change them. They then change at once, as
   * an owner's do. Otherwise a subscriber that acts on a tag would act again on each snapshot, for ever.
   */
  get tags(): readonly ExchangeTag[] {
    if (this.#isStopping) return ['busy', 'stopping'];
    return this.#answersUnderWay > 0 ? ['busy', 'runningTools'] : this.#loggedTags;
  }

  begin(following: Following): void {
    const exchange = this.#exchange;
    this.#following = following;
    this.isActive = true;
    exchange.relay = this;
    exchange.recording = new Recording(() => following.past());
    if (exchange.actor.getSnapshot().status !== 'active') this.leave();
    for (const event of exchange.chart.held) this.forward(event);
  }

  hear(event: ExchangeEvent): void {
    const { actor } = this.#exchange;
    if (actor.getSnapshot().status !== 'active') return;
    const parent = parentOf(actor);
    deliver(actor, event);
    if (parent && event.type === 'workflow_changed') sendFrom(actor, parent, copied(event));
  }

  setTags(tags: readonly ExchangeTag[]): void {
    this.#loggedTags = tags;
    this.#showTags();
  }

  #showTags(): void {
    const { actor } = this.#exchange;
    const { status, tags } = actor.getSnapshot();
    if (this.isActive && status === 'active' && [...tags].join() !== this.tags.join()) actor.send({ type: 'followed' });
  }

  /** Puts the requests that wait to `onApproval`, and to a parent machine. */
  update(ledger: Ledger): void {
    const { actor, approvalAsker } = this.#exchange;
    const parent = parentOf(actor);
    approvalAsker?.update(ledger, true);
    if (!parent) return;
    const tell = (type: string, request: { toolCallId: string }): void => {
      if (this.#told.has(type + request.toolCallId)) return;
      this.#told.add(type + request.toolCallId);
      sendFrom(actor, parent, { type, exchangeId: ledger.exchangeId, ...copied(request) });
    };
    for (const request of pendingApprovals(ledger)) tell('approval_request', request);
    for (const request of pendingResults(ledger)) tell('result_request', request);
  }

  /** Whether an event for the chart is dealt with here. */
  takes(event: AnyEventObject): boolean {
    if (!this.isActive) return false;
    if (event.type === 'fault') this.#following?.leave({ stopReason: 'error', error: event.error });
    else if (HOST_EVENTS.includes(event.type)) this.forward(event as HostEvent);
    else return event.type === 'followed';
    return true;
  }

  /** Sends an event to the owner, once, and says whether it was taken. Gives nothing if it is for our own chart. */
  forward(event: HostEvent): Promise<boolean> | undefined {
    if (this.isActive && !this.#verdicts.has(event)) {
      const verdict = this.#send(event);
      const answers = Number(ANSWERS.includes(event.type));
      const settle = (): void => {
        this.#answersUnderWay -= answers;
        this.#showTags();
      };
      this.#answersUnderWay += answers;
      this.#isStopping ||= event.type === 'abort' || event.type === 'suspend';
      // A machine's event has nobody to hear that its result was invalid.
      verdict.then(settle, settle);
      this.#verdicts.set(event, verdict);
    }
    return this.#verdicts.get(event);
  }

  leave(stopReason: 'aborted' | 'suspended' = 'aborted'): void {
    this.#following?.leave({ stopReason, error: null });
  }

  /** Called once the chart has opened. */
  handBack(): void {
    if (this.#leftBy && !this.isActive) this.#exchange.send(this.#leftBy);
  }

  async #send(event: HostEvent): Promise<boolean> {
    const following = this.#following as Following;
    if (event === SIGNAL_ABORT || event.type === 'suspend') {
      this.#leftBy ??= event;
      this.leave(event.type === 'suspend' ? 'suspended' : 'aborted');
      return true;
    }
    if (event.type === 'abort') return following.send({ type: 'abort' });
    if (event.type === 'workflow')
      return following.send({ type: 'workflow', event: event.event, id: event.id ?? newId() });
    if (event.type === 'provideResult') {
      const { toolCallId, output, error } = event;
      const result = { toolCallId, output, error } as ProvidedResult;
      return following.send(resultCommand(result), () => this.#vet(result, following.log.state));
    }
    if (event.type !== 'steer') return following.send({ type: 'decide', decision: decisionOf(event) });
    const { prompt, id = newId() } = event;
    return !promptProblem(prompt) && following.send({ type: 'steer', prompt: cleanPrompt(prompt), id });
  }
}
