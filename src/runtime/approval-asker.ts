import type { ExchangeChartEvent } from '../../machines/exchange/context.ts';
import { decisionEvent } from '../../machines/exchange/decision-event.ts';
import { isPending, type Ledger, pendingApproval, requestOf } from '../ledger/ledger.ts';
import type { ApprovalRequest } from '../ledger/result.ts';
import { copied } from '../to-host.ts';
import { askHost } from './ask-host.ts';
import { readDecision } from './decision.ts';
import type { OnApproval } from './hooks.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';

type Ask = Exclude<OnApproval, string>;

/** Puts each approval request to the host's `onApproval` function, one at a time, and sends the chart its answer. */
export class ApprovalAsker {
  readonly #exchange: LiveExchange;
  readonly #ask: Ask;
  #asking: { toolCallId: string; hostCall: HostCall } | undefined;

  constructor(exchange: LiveExchange, ask: Ask) {
    this.#exchange = exchange;
    this.#ask = ask;
  }

  /** Called after each transition of the Exchange, or each poll of one that is followed. */
  update(ledger: Ledger, isWaiting: boolean): void {
    if (isWaiting && this.#asking && pendingApproval(ledger, this.#asking.toolCallId)) return;
    this.close();
    const next = isWaiting && ledger.round.approvals.find(isPending);
    if (!next) return;
    const request = copied(requestOf(next));
    const hostCall = askHost(this.#exchange, 'onApproval', (call) => this.#answer(request, call));
    this.#asking = { toolCallId: request.toolCallId, hostCall };
  }

  close(): void {
    this.#asking?.hostCall.stop();
    this.#asking = undefined;
  }

  async #answer(request: ApprovalRequest, hostCall: HostCall): Promise<ExchangeChartEvent> {
    const { toolCallId } = request;
    const answer = await this.#ask.call(undefined, request, hostCall.options(this.#exchange.hostContext));
    // Approval fails closed: only `true` is a yes.
    const verdict = typeof answer === 'object' && answer !== null ? answer : { approved: answer === true };
    return decisionEvent(readDecision('What onApproval returned', { ...verdict, toolCallId }));
  }
}
