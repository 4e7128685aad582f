import type { ApprovalRequest, Exchange } from '../../index.ts';
import { NOBODY_TO_ASK } from '../wording.ts';

/** The requests that the host has yet to answer, and the tools that it has allowed for good. */
export class Approvals {
  readonly #pending = new Map<string, { name: string; exchange: Exchange }>();
  readonly #allowed = new Set<string>();
  #hasHostLeft = false;

  /** Answers a request if the host need not or cannot. True if the host must be asked. */
  add(exchange: Exchange, { toolCallId, name }: ApprovalRequest): boolean {
    this.#pending.set(toolCallId, { name, exchange });
    if (this.#allowed.has(name)) this.approve(toolCallId, 'once');
    else if (this.#hasHostLeft) this.deny(toolCallId, NOBODY_TO_ASK);
    return this.#pending.has(toolCallId);
  }

  /** False if the call awaits no answer. `always` covers later calls of the same tool. */
  approve(callId: string, scope: 'once' | 'always'): boolean {
    const call = this.#pending.get(callId);
    if (call && scope === 'always') this.#allowed.add(call.name);
    this.remove(callId);
    call?.exchange.approve(callId);
    return call !== undefined;
  }

  deny(callId: string, reason: string | undefined): boolean {
    const call = this.#pending.get(callId);
    this.remove(callId);
    call?.exchange.deny(callId, reason);
    return call !== undefined;
  }

  remove(callId: string): void {
    this.#pending.delete(callId);
  }

  /** No answer can come any more. */
  close(): void {
    this.#hasHostLeft = true;
    for (const callId of this.#pending.keys()) this.deny(callId, NOBODY_TO_ASK);
  }
}
