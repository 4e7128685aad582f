import { agentBehind } from '../../../agent/lookup.ts';
import { canonical } from '../../../json/text.ts';
import type { ApprovalRequest } from '../../../ledger/result.ts';
import type { PendingEffect } from '../../../runtime/intercept.ts';
import type { Tool, ToolContext } from '../../../tools/tool.ts';
import { quote } from '../../quote.ts';
import { ABORT, type Detour, type Wait } from '../moves.ts';
import type { Environment, Process } from '../process.ts';
import type { Wiring } from '../rewire.ts';
import type { Owner } from '../trace.ts';
import type { PendingWork } from './pending-work.ts';

export const TOOL_ERROR = 'The connection was reset.';

type PlannedEnd = 'fail' | 'interrupt' | 'timeout';

/** Holds each tool call of one process: for its approval, before it runs, and before its result is stored. */
export class ToolWaits {
  /** The next tool to start times out at once. */
  timesOutNext = false;
  readonly #process: Process;
  readonly #pending: PendingWork;
  readonly #environment: Environment;
  readonly #plannedEnds = new Map<string, PlannedEnd>();
  #started = 0;
  #running = 0;
  #lastRead: { call: string; content: string; started: number } | undefined;

  constructor(process: Process, pending: PendingWork, environment: Environment) {
    this.#process = process;
    this.#pending = pending;
    this.#environment = environment;
  }

  approval({ toolCallId, name }: ApprovalRequest): Wait {
    const { exchange } = this.#process;
    const approve = (): void => {
      this.#environment.trace.note({ type: 'approved', toolCallId });
      exchange.approve(toolCallId);
    };
    const deny = (): void => void exchange.deny(toolCallId);
    return {
      kind: 'approval',
      id: toolCallId,
      moment: `while ${name} awaits approval`,
      ordinary: { type: 'approver.approve', words: `${name} is approved.`, make: approve },
      detours: [{ name: 'deny', type: 'approver.deny', words: `${name} is denied.`, make: deny }],
    };
  }

  holdCall({ exchangeId, toolCallId, name, input }: Extract<PendingEffect, { type: 'tool' }>): Promise<void> {
    const { trace, profile } = this.#environment;
    const call = `${name}(${quote(input)})`;
    return this.#pending.hold(toolCallId, (go) => {
      const tool = profile.toolOf(trace.ownerOf(exchangeId), name);
      const endWith = (end: PlannedEnd) => (): void => {
        this.#plannedEnds.set(toolCallId, end);
        this.timesOutNext = end === 'timeout';
        go();
      };
      const interrupted = `${call} starts, and the Exchange is aborted while it runs.`;
      const detours: Detour[] = [
        { name: 'fail', type: 'tool.fail', words: `${call} fails, and has no effect.`, make: endWith('fail') },
        { name: 'interrupt', ...ABORT, words: interrupted, make: endWith('interrupt') },
      ];
      if (tool?.timeoutMs !== undefined)
        detours.push({
          name: 'timeout',
          type: 'tool.timeout',
          words: `${call} does its work, and times out.`,
          make: endWith('timeout'),
        });
      return {
        kind: 'call',
        moment: `just before ${name} runs`,
        ordinary: { type: 'tool.succeed', words: `${call} runs.`, make: () => go() },
        // A sub-agent fails, and is aborted, at the points inside it.
        detours: agentBehind(tool?.run) ? [] : detours,
      };
    });
  }

  async run(owner: Owner, tool: Tool, input: never, options: ToolContext): Promise<unknown> {
    const { toolCallId } = options;
    const end = this.#plannedEnds.get(toolCallId);
    this.timesOutNext = false;
    if (end === 'fail') throw new Error(TOOL_ERROR);
    this.#environment.trace.note({ type: 'ran', toolCallId, tool });
    // A tool that is to time out never hears of it, so that how far it gets does not depend on a timer.
    const given = end === 'timeout' ? { ...options, signal: new AbortController().signal } : options;
    const running = this.#pending.track(`the tool ${tool.name}`, () => this.#watch(owner, tool, input, given));
    if (end === 'interrupt') this.#process.abort();
    if (end !== 'timeout') return running;
    this.#pending.busy.set(toolCallId, `the timeout of ${tool.name}`);
    running.catch(() => {});
    return new Promise((_, reject) => options.signal.addEventListener('abort', () => reject(options.signal.reason)));
  }

  /** Runs a tool, and finds out whether one that says it is `readOnly` changes the world. */
  async #watch(owner: Owner, tool: Tool, input: never, options: ToolContext): Promise<unknown> {
    const { trace, profile, describeWorld } = this.#environment;
    const isAlone = this.#running++ === 0;
    const started = ++this.#started;
    const before = profile.model && isAlone && profile.isRead(owner, tool.name) && describeWorld();
    try {
      return await tool.run(input, options);
    } catch (error) {
      trace.note({ type: 'threw', name: tool.name, error });
      throw error;
    } finally {
      this.#running--;
      if (before && started === this.#started && before !== describeWorld()) profile.noteEffect(owner, tool.name);
    }
  }

  /** A `readOnly` tool that answers the same call differently, with nothing in between, keeps some state of its own. */
  #compare(toolCallId: string, content: unknown): void {
    const { trace, profile } = this.#environment;
    const { owner, name = '', input } = trace.callOf(toolCallId) ?? {};
    if (!profile.model || !profile.isRead(owner, name)) return;
    const last = this.#lastRead;
    const read = { call: canonical([owner, name, input]), content: canonical(content), started: this.#started };
    if (last?.call === read.call && last.started === read.started - 1 && last.content !== read.content)
      profile.noteEffect(owner, name);
    this.#lastRead = read;
  }

  async holdResult(result: Parameters<Wiring['holdResult']>[0]): Promise<string | undefined> {
    const { toolCallId, name, content, isError } = result;
    const { trace } = this.#environment;
    // A provided result has had its moves already.
    if (this.#plannedEnds.has(toolCallId) || trace.callOf(toolCallId)?.steps.includes('result_request'))
      return undefined;
    this.#compare(toolCallId, content);
    trace.note({ type: 'returned', toolCallId, content });
    const lost = `${name} has done its work, and then fails.`;
    return this.#pending.hold<string | undefined>(toolCallId, (go) => ({
      kind: 'result',
      moment: `after ${name} ran, before its result is stored`,
      ordinary: {
        type: 'tool.succeed',
        words: `${name} ${isError ? 'throws' : 'returns'} ${quote(content)}.`,
        make: () => go(undefined),
      },
      detours: isError ? [] : [{ name: 'lose', type: 'tool.fail', words: lost, make: () => go(TOOL_ERROR) }],
    }));
  }
}
