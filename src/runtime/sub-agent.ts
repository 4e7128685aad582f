import { type AnyActorRef, type AnyMachineSnapshot, type AnyStateMachine, createActor } from 'xstate';
import type { HostEvent } from '../../machines/exchange/context.ts';
import type { ParentEvent } from '../../machines/outbox.ts';
import { isToolUse, type Prompt } from '../history/message.ts';
import type { Fact } from '../ledger/fact.ts';
import { withFacts } from '../ledger/fold.ts';
import { type Ledger, pendingApproval } from '../ledger/ledger.ts';
import type { ExchangeResult } from '../ledger/result.ts';
import { messageOf } from '../thrown.ts';
import { attach } from './attachment.ts';
import type { AgentConfig } from './config.ts';
import type { HookOptions } from './hooks.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';
import { exchangesAbove } from './progress.ts';
import type { Offered } from './result-wait.ts';
import { type Opening, openingOf, startedBy } from './start-request.ts';
import type { ToolRun } from './tool-run.ts';

/** Far above real use, and far below the depth at which an abort, which goes down in one tick, overflows the stack. */
const MAX_DEPTH = 32;

/**
 * An Exchange that runs as the child of a tool call. Its facts go into its parent's log, so it is as durable as its
 * parent, and its own records keep its effects from running twice.
 */
export class SubAgentCall {
  /** The parent. */
  readonly exchange: LiveExchange;
  readonly toolCallId: string;
  /** Never settles if the sub-agent is suspended: its call then has no result yet. */
  readonly answer: Promise<unknown>;
  isRunning = true;
  isSuspended = false;
  readonly #run: ToolRun;
  readonly #actor: AnyActorRef;
  #isWaiting = false;
  #isAborted = false;

  constructor(run: ToolRun, machine: AnyStateMachine, config: AgentConfig, prompt: Prompt, given: HookOptions) {
    const { exchange } = run;
    if (run.subAgent || run.isStopped) throw new Error('A tool call can run one sub-agent, and only before it ends.');
    if (exchangesAbove(exchange).length >= MAX_DEPTH)
      throw new Error(`Sub-agents can be nested ${MAX_DEPTH} deep. Do this task without one.`);
    refuseUngoverned(exchange, config);
    this.exchange = exchange;
    this.toolCallId = run.input.call.id;
    this.#run = run;
    const context = config.contextFor(exchange.chart.scope) ?? given.context;
    const opening = this.#open(config, prompt);
    const actor = createActor(machine, { id: 'subAgent', parent: run.actor });
    attach(actor).request = { config, opening, context, onApproval: 'wait', parent: this, observer: this };
    this.#actor = actor;
    run.subAgent = this;
    attach(run.actor).subAgent = actor;
    this.answer = new Promise((resolve, reject) => {
      actor.subscribe({ complete: () => this.#end(actor.getSnapshot().output, resolve, reject), error: reject });
    });
    if (run.isSuspending) this.suspend();
    // A tool that wraps the sub-agent may have put a signal of its own in the place of the call's.
    given.signal.addEventListener('abort', () => this.abort(), { once: true });
    if (given.signal.aborted) this.abort();
    actor.start();
  }

  /** Whether it has called a tool, so that a failure of the sub-agent does not mean that nothing was done. */
  get hasActed(): boolean {
    return this.#actor.getSnapshot().context.ledger.toolCalls > 0;
  }

  get governedCall(): HostCall | undefined {
    return this.#run.governedCall;
  }

  send(event: HostEvent): void {
    // A tick later, because XState objects to actors that are spawned from inside an action.
    queueMicrotask(() => this.isRunning && this.#actor.send(event));
  }

  /** The time for which an interceptor holds the sub-agent does not count against any call that runs it. */
  holdUntil(released: Promise<unknown>): void {
    this.#run.timer?.pauseUntil(released);
    this.exchange.request.parent?.holdUntil(released);
  }

  suspend(): void {
    if (this.isRunning) this.#actor.send({ type: 'suspend' });
  }

  abort(): void {
    if (!this.isRunning || this.#isAborted) return;
    this.#isAborted = true;
    this.#actor.send({ type: 'abort' });
  }

  /** The sub-agent's usage and call ids are its parent's too. */
  hear(facts: readonly Fact[]): void {
    for (const fact of facts) {
      if (fact.type === 'tool_ended' && !this.#isAborted) this.#withdrawRequests();
      if (fact.type === 'result_judged') this.exchange.send({ ...fact, type: 'result.judged' });
      if (fact.type !== 'llm_call_ended') continue;
      const callIds = fact.callIds ?? fact.reply?.content.filter(isToolUse).map(({ id }) => id) ?? [];
      this.exchange.send({ type: 'subAgent.called', call: fact.call, callIds });
    }
  }

  ask(event: ParentEvent): void {
    const { index } = this.#run.input;
    if (event.type === 'approval_request') this.exchange.send({ type: 'subAgent.asked', index, request: event });
    if (event.type !== 'result_request') return;
    const { type: _, exchangeId: __, ...request } = event;
    this.exchange.send({ type: 'subAgent.awaits', index, request });
  }

  update(snapshot: AnyMachineSnapshot): void {
    const isWaiting =
      (snapshot.hasTag('awaitingApproval') || snapshot.hasTag('awaitingResult')) && !snapshot.hasTag('runningTools');
    if (isWaiting || this.#isWaiting)
      this.exchange.send({ type: 'subAgent.waiting', index: this.#run.input.index, isWaiting });
    this.#isWaiting = isWaiting;
  }

  /** A call of the sub-agent's that ends unanswered, as on a timeout, must not be left waiting in its parent. */
  #withdrawRequests(): void {
    const { ledger } = this.#actor.getSnapshot().context;
    for (const { index, nested, decision, request } of this.exchange.chart.ledger.round.approvals) {
      const { toolCallId } = request;
      const isOurs = index === this.#run.input.index && nested && !decision;
      if (isOurs && !pendingApproval(ledger, toolCallId)) this.exchange.send({ type: 'deny', toolCallId });
    }
  }

  #open(config: AgentConfig, prompt: Prompt): Opening {
    const { conversationId, ledger } = this.exchange.chart;
    const journal = this.exchange.journal?.nested(this.toolCallId);
    const past: Ledger | undefined = journal?.past.prefix
      ? journal.past.ledger
      : ledger.round.savedSubAgents?.[this.#run.input.index];
    if (!past) {
      const started = startedBy(config, { prompt });
      journal?.write([{ type: 'prefix_set', ...config.prefix }, started]);
      return { ...openingOf([started], conversationId), journal };
    }
    const isUnfinished = past.stopReason === null || past.stopReason === 'suspended';
    const facts: Fact[] = isUnfinished ? [{ type: 'exchange_resumed' }] : [];
    const decisions = ledger.round.approvals.flatMap(({ index, nested, decision }) =>
      index === this.#run.input.index && nested && decision ? [decision] : [],
    );
    journal?.write(facts);
    const waiting = this.#run.early?.splice(0).map(resultEvent);
    const prefix = journal?.past.prefix;
    return { ledger: withFacts(past, facts), resumed: true, decisions, waiting, conversationId, prefix, journal };
  }

  #end(result: ExchangeResult, resolve: (answer: unknown) => void, reject: (error: Error) => void): void {
    const { stopReason, text, output, error } = result;
    this.isRunning = false;
    this.isSuspended = stopReason === 'suspended';
    if (stopReason === 'end_turn') resolve(output ?? text);
    else if (!this.isSuspended) {
      const detail = error?.message ?? (text && `It had said: ${text}`);
      reject(new Error(`The sub-agent stopped with ${stopReason}. ${detail}`.trim()));
    }
  }
}

/** A result on its way down to a sub-agent. Its id is dropped, since only the outermost Exchange reports the verdict to the sender. */
export function resultEvent(result: Offered): HostEvent {
  return { ...result, type: 'provideResult', id: undefined };
}

/** `createAgent` refuses the same, but it cannot see a sub-agent that a tool's own `run` wraps. */
function refuseUngoverned(parent: LiveExchange, { tools }: AgentConfig): void {
  const root = exchangesAbove(parent).at(-1) ?? parent;
  try {
    root.config.governor?.vet([...tools.keys()]);
  } catch (cause) {
    root.send({ type: 'fault', error: root.keepCause({ code: 'workflow_error', message: messageOf(cause) }, cause) });
    throw cause;
  }
}
