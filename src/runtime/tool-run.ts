import type { AnyActorRef } from 'xstate';
import type { Proposal, ToolExecutionEvent, ToolExecutionInput } from '../../machines/tool-execution.ts';
import { anything, checkFields, flag } from '../fields.ts';
import { messageOf, stringify } from '../history/json.ts';
import type { Decision } from '../ledger/result.ts';
import { answeredByLoop, type Settlement } from '../ledger/tool-outcome.ts';
import { after } from '../timer.ts';
import { outputOf, settlementOf, type ToolOutput } from '../tools/content.ts';
import type { Parsed } from '../tools/schema.ts';
import type { Tool, ToolContext } from '../tools/tool.ts';
import { type Check, type Checked, checkCall, ECHOED, recheckCall } from './check-call.ts';
import { HostCall } from './host-call.ts';
import type { EffectBody } from './intercept.ts';
import type { LiveExchange } from './live-exchange.ts';
import type { SubAgentCall } from './sub-agent.ts';

const CHANGE_FIELDS = { content: anything, isError: flag, ...ECHOED };

/** Under this key, a tool's second argument holds the call that it runs for. A sub-agent finds its parent by it. */
export const TOOL_RUN: unique symbol = Symbol.for('turnchart.toolRun');

/** The effects of one ToolExecution: its checks, and the run of its tool. It reports to that chart, and decides nothing. */
export class ToolRun {
  readonly exchange: LiveExchange;
  readonly actor: AnyActorRef;
  readonly id: number;
  readonly input: ToolExecutionInput;
  /** Nothing more is wanted of it: it has its result, or was stopped. */
  isStopped = false;
  isInterrupted = false;
  isSuspending = false;
  subAgent: SubAgentCall | undefined;
  decision: Decision | undefined;
  readonly #tool: Tool | undefined;
  /** The hook or the tool that is at work. */
  #hostCall: HostCall | undefined;
  #parsed: Parsed | undefined;
  #proposal: Proposal | undefined;
  #stage: 'checking' | 'starting' | 'begun' = 'checking';
  #stopTimer: (() => void) | undefined;
  #isStraggling = false;

  constructor(exchange: LiveExchange, actor: AnyActorRef, input: ToolExecutionInput) {
    const { name, toolset_name } = input.call;
    this.exchange = exchange;
    this.actor = actor;
    this.id = Number(actor.id);
    this.input = input;
    this.#proposal = input.proposal;
    // A toolset's members have names of their own, which may be those of the host's tools.
    this.#tool = toolset_name ? undefined : exchange.config.tools.get(name);
  }

  check(): void {
    const { proposal } = this.input;
    if (proposal) this.actor.send({ type: 'gated', proposal });
    else this.#check((check) => checkCall(check, this.input));
  }

  recheck(): void {
    this.#check((check) => recheckCall(check, this.#proposal as Proposal, this.decision as Decision, this.#parsed));
  }

  #check(perform: (check: Check) => Promise<Checked>): void {
    const { exchange } = this;
    const { call } = this.input;
    const tool = this.#tool;
    if (!tool) {
      const name = JSON.stringify(call.toolset_name ? `${call.toolset_name}.${call.name}` : call.name);
      const names = [...exchange.config.tools.keys()].join(', ') || 'none';
      this.#fail(`There is no tool named ${name}. The tools are: ${names}.`);
      return;
    }
    const hostCall = new HostCall();
    this.#hostCall = hostCall;
    perform({ exchange, tool, call, hostCall }).then(
      (checked) => hostCall.finish() && this.#report(checked),
      (error: unknown) =>
        hostCall.finish() &&
        this.#threw('a check before the call', error, 'The call was not run, because a check on it failed.'),
    );
  }

  #report(checked: Checked): void {
    const { call } = this.input;
    switch (checked.verdict) {
      case 'passed':
        this.#parsed = { value: checked.value };
        this.exchange.passed(this);
        break;
      case 'gated':
        this.#parsed = { value: checked.value };
        this.#proposal = checked.proposal;
        this.actor.send({ type: 'gated', proposal: checked.proposal });
        break;
      case 'denied':
        this.#finish({ type: 'settled', output: answeredByLoop(call, 'denied', checked.reason) });
        break;
      case 'invalid':
        this.#fail(`Invalid input for tool ${JSON.stringify(call.name)}, so it was not run.\n${checked.problem}`);
    }
  }

  start(): void {
    const hostCall = new HostCall();
    this.#hostCall = hostCall;
    this.#stage = 'starting';
    this.#run(this.#tool as Tool, hostCall).catch(
      (error: unknown) =>
        hostCall.finish() &&
        this.#threw('afterToolCall', error, 'The call may have taken effect, but its result was withheld.'),
    );
  }

  /** Rejects only if `afterToolCall` does, so that a result which it was to change goes nowhere. */
  async #run(tool: Tool, hostCall: HostCall): Promise<void> {
    const { exchange } = this;
    const { call } = this.input;
    const { id: toolCallId, name } = call;
    const input = (this.#parsed as { value: never }).value;
    const shown = this.decision?.input ?? this.#proposal?.input ?? call.input;
    const effect: EffectBody = { type: 'tool', toolCallId, name, input: shown };
    await exchange.clearance(effect);
    if (hostCall.isOver) return;
    if (tool.exclusive && exchange.stragglers > 0) {
      this.#fail('The call was not run: an earlier exclusive call timed out, and may still be running.');
      return;
    }

    const options = this.#optionsFor(hostCall);
    this.#stage = 'begun';
    if (tool.timeoutMs !== undefined) this.#stopTimer = after(tool.timeoutMs, () => this.#timeOut(tool, hostCall));
    let output: ToolOutput;
    try {
      output = outputOf(await exchange.around(effect, () => tool.run(input, options)), false);
    } catch (error) {
      output = { content: messageOf(error), isError: true };
    }
    if (this.#isStraggling) exchange.stragglers--;
    if (hostCall.isOver) return;
    this.#stopTimer?.();

    const { afterToolCall } = exchange.config.hooks;
    if (afterToolCall) {
      const seen = { toolCallId, name, input, ...output };
      const change = (await afterToolCall(seen, hostCall.options(options.context))) ?? {};
      checkFields('What afterToolCall returned', change, CHANGE_FIELDS);
      output = outputOf(change.content === undefined ? seen.content : change.content, change.isError ?? seen.isError);
    }
    const settlement = settlementOf(call, output, exchange.config.maxToolResultChars);
    if (hostCall.finish()) this.#finish({ type: 'settled', output: settlement });
  }

  #optionsFor(hostCall: HostCall): ToolContext {
    const { exchange } = this;
    const { id: toolCallId, name } = this.input.call;
    const progress = (data: unknown): void => {
      if (!hostCall.isOver) exchange.announce({ type: 'tool_progress', toolCallId, name, progress: asJson(data) });
    };
    return Object.assign(hostCall.options(exchange.hostContext), { toolCallId, progress, [TOOL_RUN]: this });
  }

  #timeOut({ name, timeoutMs, exclusive }: Tool, hostCall: HostCall): void {
    const message = `Tool ${JSON.stringify(name)} timed out after ${timeoutMs} ms, and may have taken effect.`;
    hostCall.stop(new DOMException(message, 'TimeoutError'));
    this.subAgent?.abort();
    if (!exclusive) {
      this.#fail(message);
      return;
    }
    this.#isStraggling = true;
    this.exchange.stragglers++;
    // A tool that heeds its signal gets this tick to end, before the next exclusive call asks whether it has.
    this.#stopTimer = after(0, () => this.#fail(message));
  }

  /** A plain tool runs on to its end. A sub-agent is suspended too. */
  suspend(): void {
    this.isSuspending = true;
    this.subAgent?.suspend();
  }

  /** Fires the signal of whatever is at work. A call that had been told to start says at once where it got to. */
  stop(): void {
    if (this.isStopped) return;
    const { call, hasStartedBefore } = this.input;
    const mayHaveRun = this.#stage === 'begun' || hasStartedBefore;
    const subAgent = this.subAgent?.isRunning ? this.subAgent : undefined;
    this.isInterrupted = true;
    this.#release();
    this.#hostCall?.stop();
    if (subAgent) subAgent.abort();
    else if (this.#stage !== 'checking' && this.actor.getSnapshot().status === 'active')
      this.actor.send({ type: 'stopped', output: mayHaveRun ? null : answeredByLoop(call, 'not_run') });
  }

  /** The sub-agent has ended with no answer: it was suspended, or this call was stopped. */
  endWithoutResult(): void {
    if (this.actor.getSnapshot().status !== 'active') return;
    const output = this.isInterrupted ? null : 'parked';
    this.#hostCall?.finish();
    this.#finish({ type: 'stopped', output });
  }

  #failure(content: string): Settlement {
    const output = { content: content.toWellFormed(), isError: true };
    return settlementOf(this.input.call, output, this.exchange.config.maxToolResultChars);
  }

  #fail(content: string): void {
    this.#finish({ type: 'settled', output: this.#failure(content) });
  }

  #threw(source: string, thrown: unknown, content: string): void {
    const error = this.exchange.faultOf(`For tool ${JSON.stringify(this.input.call.name)}, ${source}`, thrown);
    this.#finish({ type: 'threw', output: this.#failure(content), error });
  }

  #finish(event: ToolExecutionEvent): void {
    this.#release();
    // A tool that wraps a sub-agent may return before it, and nothing may outlive its call.
    this.subAgent?.abort();
    this.actor.send(event);
  }

  #release(): void {
    const { toolRuns } = this.exchange;
    this.isStopped = true;
    this.#stopTimer?.();
    if (toolRuns[this.id] === this) toolRuns[this.id] = undefined;
  }
}

/** Never throws, since `progress` is often called from a timer or a stream, where a throw ends the process. */
function asJson(data: unknown): unknown {
  try {
    return typeof data === 'string' ? data : JSON.parse(stringify(data) ?? 'null');
  } catch (error) {
    return `This progress is not JSON: ${messageOf(error)}`;
  }
}
