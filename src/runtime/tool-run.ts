import type { AnyActorRef, AnyStateMachine } from 'xstate';
import type { CheckedCall } from '../../machines/exchange/context.ts';
import type { Proposal, ToolExecutionEvent, ToolExecutionInput } from '../../machines/tool-execution.ts';
import type { Prompt } from '../history/message.ts';
import { awaitedResult } from '../ledger/ledger.ts';
import type { Decision } from '../ledger/result.ts';
import { answeredByLoop, keptOf, type Settlement } from '../ledger/tool-outcome.ts';
import { messageOf } from '../thrown.ts';
import { Countdown } from '../timer.ts';
import { jsonOf, settlementOf, type ToolOutput } from '../tools/content.ts';
import { readReturned } from '../tools/returned.ts';
import type { LoopTool, OutsideTool, Tool, ToolContext } from '../tools/tool.ts';
import { inCallScope } from '../workflow/call-scope.ts';
import { TOOL_RUN } from './attachment.ts';
import { type Check, type Checked, checkCall, recheckCall } from './check-call.ts';
import { type AgentConfig, isGoverned } from './config.ts';
import { HostCall } from './host-call.ts';
import type { EffectBody } from './intercept.ts';
import type { LiveExchange } from './live-exchange.ts';
import { type Offered, ResultWait } from './result-wait.ts';
import { afterToolCall } from './returned.ts';
import { shownAs } from './shown-input.ts';
import { resultEvent, SubAgentCall } from './sub-agent.ts';

/** The effects of one ToolExecution: its checks, and the run of its tool. It reports to that chart, and decides nothing. */
export class ToolRun {
  readonly exchange: LiveExchange;
  readonly actor: AnyActorRef;
  readonly id: number;
  readonly input: ToolExecutionInput;
  /** Nothing more is wanted of it: it has its result, or was stopped. */
  isStopped = false;
  isSuspending = false;
  subAgent: SubAgentCall | undefined;
  decision: Decision | undefined;
  /** Results from outside that came before there was a wait, or a sub-agent, to take them. */
  early: Offered[] | undefined;
  resultWait: ResultWait | undefined;
  /** Until the tool's `timeoutMs` is up. */
  timer: Countdown | undefined;
  readonly #tool: LoopTool | undefined;
  /** The hook or the tool that is at work. */
  #hostCall: HostCall | undefined;
  /** What the tool will get, once a check has parsed it. */
  #value: unknown;
  #proposal: Proposal | undefined;
  #stage: 'checking' | 'starting' | 'begun' = 'checking';
  #isOverrunning = false;
  #isInterrupted = false;
  /** The length of the log when the tool began. */
  #startedAt = 0;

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
    const { proposal, isAwaited, call } = this.input;
    if (isAwaited && this.#tool && !this.#tool.run) {
      this.#value = proposal?.input ?? call.input;
      const deadline = awaitedResult(this.exchange.chart.ledger, call.id)?.request.deadline;
      this.exchange.checked(this, { wait: {}, isOverdue: deadline !== undefined && deadline <= Date.now() });
    } else if (proposal) this.actor.send({ type: 'gated', proposal });
    else this.#check((check) => checkCall(check, this.input));
  }

  recheck(): void {
    // A call that asked before a restart has lost the value that was parsed then.
    const kept = this.input.proposal ? undefined : { value: this.#value };
    this.#check((check) => recheckCall(check, this.#proposal as Proposal, this.decision as Decision, kept));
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
        this.#value = checked.value;
        this.exchange.checked(this, this.#found(checked));
        break;
      case 'gated':
        this.#value = checked.value;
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

  /** What the Exchange needs to know of a call that is governed, or whose result comes from outside. */
  #found({ value, input }: { value: unknown; input: unknown }): Omit<CheckedCall, 'id'> | undefined {
    const { run, timeoutMs = Number.POSITIVE_INFINITY } = this.#tool as LoopTool;
    if (run)
      return isGoverned(this.exchange.config, this.input.call.name) ? { input: shownAs(value, input) } : undefined;
    return {
      input: shownAs(value, input),
      wait: Number.isFinite(timeoutMs) ? { deadline: Date.now() + timeoutMs } : {},
    };
  }

  wait(deadline: number | undefined): void {
    const tool = this.#tool as OutsideTool;
    const hostCall = new HostCall();
    this.#hostCall = hostCall;
    this.resultWait = new ResultWait(tool, deadline, {
      take: (value, isError) =>
        this.#inScope(() =>
          this.#returned(hostCall, readReturned(this.exchange.config, this.input.call, value, isError)),
        ),
      refuse: (problem) => this.actor.send({ type: 'invalid', problem }),
      expire: () => this.#fail('No result came for this call in time, and it may have taken effect.', true),
    });
    for (const result of this.early?.splice(0) ?? []) this.provide(result);
  }

  provide(result: Offered): void {
    if (this.resultWait) this.resultWait.offer(result);
    else if (this.subAgent) this.subAgent.send(resultEvent(result));
    else this.early = [...(this.early ?? []), result];
  }

  /** No `async` function spans the run, because its frame would stay in memory for as long as the tool runs. */
  start(): void {
    const hostCall = new HostCall();
    this.#hostCall = hostCall;
    this.#stage = 'starting';
    this.#inScope(() =>
      this.exchange.whenAllowed(this.#effect()).then(() => hostCall.isOver || this.#run(this.#tool as Tool, hostCall)),
    );
  }

  /** The governed call that this is, or that runs the sub-agent which made it. */
  get governedCall(): HostCall | undefined {
    const { config, request } = this.exchange;
    return isGoverned(config, this.input.call.name) ? this.#hostCall : request.parent?.governedCall;
  }

  #inScope(run: () => unknown): void {
    const call = this.governedCall;
    if (call) inCallScope(call, run);
    else run();
  }

  #effect(): EffectBody {
    const { id: toolCallId, name, input } = this.input.call;
    return { type: 'tool', toolCallId, name, input: this.decision?.input ?? this.#proposal?.input ?? input };
  }

  #run(tool: Tool, hostCall: HostCall): void {
    const { exchange } = this;
    if (tool.exclusive && exchange.overrunningCalls > 0) {
      this.#fail('The call was not run: an earlier exclusive call timed out, and may still be running.');
      return;
    }
    this.#stage = 'begun';
    if (tool.timeoutMs !== undefined) this.timer = new Countdown(tool.timeoutMs, () => this.#timeOut(tool, hostCall));
    this.#startedAt = exchange.journal?.length ?? 0;
    let returned: unknown;
    try {
      returned = exchange.around(this.#effect(), () => tool.run(this.#value as never, this.#optionsFor(hostCall)));
    } catch (error) {
      returned = Promise.reject(error);
    }
    Promise.resolve(returned).then(
      (value) => this.#returned(hostCall, readReturned(this.exchange.config, this.input.call, value, false)),
      (error: unknown) => {
        const isUncertain = this.subAgent?.hasActed || undefined;
        this.#returned(hostCall, { content: messageOf(error), isError: true, isUncertain }, true);
      },
    );
  }

  #returned(hostCall: HostCall, output: ToolOutput, hasThrown = false): void {
    if (this.#isOverrunning) this.exchange.overrunningCalls--;
    if (hostCall.isOver) {
      // A tool that read its signal may only be reporting that it was cut short. After a store's failure, a value is trusted.
      const isCutShort = hostCall.heedsSignal && (hasThrown || !this.exchange.journal?.failure);
      if (!isCutShort) this.#keepLate(output);
      return;
    }
    this.timer?.stop();
    if (!this.exchange.config.hooks.afterToolCall) this.#settle(hostCall, output);
    else
      afterToolCall(this.exchange, this.input.call, this.#value, output, hostCall).then(
        (changed) => (hostCall.isOver ? this.#keepLate(output) : this.#settle(hostCall, changed)),
        // The hook may have been meant to redact the result, so that is withheld.
        (error: unknown) =>
          hostCall.finish()
            ? this.#threw('afterToolCall', error, 'The call may have taken effect, but its result was withheld.')
            : this.#keepLate(output),
      );
  }

  #settle(hostCall: HostCall, output: ToolOutput): void {
    hostCall.finish();
    const settlement = this.#settlementOf(output);
    if (this.resultWait) settlement.isProvided = true;
    this.#finish({ type: 'settled', output: settlement });
  }

  /**
   * Leaves the result of a call that was answered without it to the store. `afterToolCall` is asked afresh, since one
   * that was stopped halfway may not have made its change. A sub-agent's own calls keep their own results.
   */
  #keepLate(output: ToolOutput): void {
    const { journal } = this.exchange;
    if (!journal || this.#tool?.readOnly || this.subAgent || this.resultWait) return;
    afterToolCall(this.exchange, this.input.call, this.#value, output, new HostCall()).then(
      (changed) => {
        const kept = keptOf(this.#settlementOf(changed));
        journal.keepLateResult(this.#startedAt, { type: 'tool_ended', index: this.input.index, ...kept });
      },
      () => {},
    );
  }

  #settlementOf(output: ToolOutput): Settlement {
    return settlementOf(this.input.call, output, this.exchange.config.maxToolResultChars);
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
    this.timer?.stop();
    hostCall.stop(new DOMException(message, 'TimeoutError'));
    this.subAgent?.abort();
    if (!exclusive) {
      this.#fail(message, true);
      return;
    }
    this.#isOverrunning = true;
    this.exchange.overrunningCalls++;
    // A tool that heeds its signal gets this tick to end, before the next exclusive call asks whether it has.
    this.timer = new Countdown(0, () => this.#fail(message, true));
  }

  /** Runs an agent as this call's child. */
  runSubAgent(machine: AnyStateMachine, config: AgentConfig, prompt: Prompt, given: ToolContext): Promise<unknown> {
    return new SubAgentCall(this, machine, config, prompt, given).answer;
  }

  /** A plain tool runs on to its end. A sub-agent is suspended too. */
  suspend(): void {
    this.isSuspending = true;
    this.subAgent?.suspend();
  }

  /** Fires the signal of whatever is at work. A call that had been told to start reports at once whether it may have run. */
  stop(): void {
    if (this.isStopped) return;
    const { call, hasStartedBefore } = this.input;
    const mayHaveRun = this.#stage === 'begun' || hasStartedBefore;
    const subAgent = this.subAgent?.isRunning ? this.subAgent : undefined;
    this.#isInterrupted = true;
    this.#release();
    this.#hostCall?.stop();
    if (subAgent) subAgent.abort();
    else if (this.#stage !== 'checking' && this.actor.getSnapshot().status === 'active')
      this.actor.send({ type: 'stopped', output: mayHaveRun ? null : answeredByLoop(call, 'not_run') });
  }

  /** A sub-agent that was suspended, or stopped with this call, leaves the call without a result. */
  endWithSubAgent(): void {
    if (!this.#isInterrupted && !this.subAgent?.isSuspended) return;
    const output = this.#isInterrupted ? null : 'parked';
    this.#hostCall?.finish();
    this.#finish({ type: 'stopped', output });
  }

  #failure(content: string, isInDoubt: boolean): Settlement {
    return this.#settlementOf({ content: content.toWellFormed(), isError: true, isUncertain: isInDoubt || undefined });
  }

  /** A call that was running before a restart may have taken effect, whatever stops it now. */
  #fail(content: string, isInDoubt = this.input.hasStartedBefore): void {
    this.#finish({ type: 'settled', output: this.#failure(content, isInDoubt) });
  }

  #threw(source: string, thrown: unknown, content: string): void {
    const error = this.exchange.faultOf(`For tool ${JSON.stringify(this.input.call.name)}, ${source}`, thrown);
    this.#finish({ type: 'threw', output: this.#failure(content, true), error });
  }

  #finish(event: ToolExecutionEvent): void {
    const { toolRuns } = this.exchange;
    if (toolRuns[this.id] === this) toolRuns[this.id] = undefined;
    this.#release();
    // A tool that wraps a sub-agent may return before it, and nothing may outlive its call.
    this.subAgent?.abort();
    // A sub-agent that was being suspended has just ended this call by itself.
    if (this.actor.getSnapshot().status === 'active') this.actor.send(event);
  }

  #release(): void {
    this.isStopped = true;
    this.timer?.stop();
    this.resultWait?.stop();
  }
}

/** Never throws, since `progress` is often called from a timer or a stream, where a throw ends the process. */
function asJson(data: unknown): unknown {
  try {
    return jsonOf(data) ?? null;
  } catch (error) {
    return `This progress is not JSON: ${messageOf(error)}`;
  }
}
