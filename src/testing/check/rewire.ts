import type { Agent } from '../../agent/agent.ts';
import { agentBehind, optionsOf } from '../../agent/lookup.ts';
import type { AnyOptions } from '../../agent/options.ts';
import { runOn } from '../../agent/sub-agent-tool.ts';
import type { Hooks } from '../../runtime/hooks.ts';
import type { LoopTool, Tool, ToolContext } from '../../tools/tool.ts';
import { type AnyTool, readTools } from '../../tools/toolbox.ts';
import type { AgentParts } from './agent-profile.ts';
import type { Owner } from './trace.ts';

/** What the checker puts between the loop and the user's code. */
export interface Wiring extends Pick<AnyOptions, 'client' | 'store' | 'inspect'> {
  /** Whether the fake API sees every request, as a thread needs. */
  isThreaded: boolean;
  meet(agent: AgentParts): void;
  /** Notes that the user's code is at work, until it is done. */
  track<Value>(what: string, work: () => Value | Promise<Value>): Promise<Value>;
  noteHook(hook: string, toolCallId: string, isError?: boolean): void;
  /** Whether the tool that is about to start is to time out. */
  timesOutNext(): boolean;
  run(owner: Owner, tool: Tool, input: never, options: ToolContext): Promise<unknown>;
  /** Holds a tool's result. Gives the text of an error if that is to take its place. */
  holdResult(result: Parameters<NonNullable<Hooks['afterToolCall']>>[0]): Promise<string | undefined>;
  holdBriefing?(): Promise<void>;
}

/** Longer than any variant, so that only a move brings a deadline on. */
const DAY_MS = 86_400_000;

/** A copy of an agent, and of every sub-agent below it, that has none of their clients, stores or inspectors. */
export function rewire(agent: object, wiring: Wiring, owner?: string): Agent {
  const options = optionsOf(agent);
  if (!options)
    throw new TypeError('checkAgent: `agent` must be what createAgent returns, or a function that gives that.');
  const { tools: entries = [], hooks = {}, stopWhen, retry, thread } = options;
  const tools = entries.map((entry) => readTools([entry]).tools.values().next().value);
  wiring.meet({ owner, options, tools: tools.filter((tool) => tool !== undefined) });
  const beforeLlmCall = tracked(wiring, 'beforeLlmCall', hooks.beforeLlmCall);
  const beforeToolCall = tracked(wiring, 'beforeToolCall', hooks.beforeToolCall);
  const afterToolCall = tracked(wiring, 'afterToolCall', hooks.afterToolCall);
  const holdBriefing = owner === undefined && wiring.holdBriefing;
  return (agent as Agent).with({
    client: wiring.client,
    store: wiring.store,
    inspect: wiring.inspect,
    thread: thread && wiring.isThreaded,
    retry: { ...retry, baseDelayMs: 0 },
    tools: tools.map((tool, index) => (tool ? rewireTool(tool, wiring, owner) : (entries[index] as AnyTool))),
    stopWhen: tracked(wiring, 'stopWhen', stopWhen),
    hooks: {
      beforeLlmCall: holdBriefing ? (...args) => holdBriefing().then(() => beforeLlmCall?.(...args)) : beforeLlmCall,
      beforeToolCall:
        beforeToolCall &&
        ((call, hookOptions) => {
          wiring.noteHook('beforeToolCall', call.toolCallId);
          return beforeToolCall(call, hookOptions);
        }),
      beforeFinish: tracked(wiring, 'beforeFinish', hooks.beforeFinish),
      // The result is held here and not in `run`, where the wait would count against the tool's timeout.
      async afterToolCall(result, hookOptions) {
        const error = await wiring.holdResult(result);
        // The loop reads back what a hook changes in place, so the user's hook gets the loop's own object.
        if (error) Object.assign(result, { content: error, isError: true, data: undefined });
        if (afterToolCall) wiring.noteHook('afterToolCall', result.toolCallId, result.isError);
        return afterToolCall?.(result, hookOptions);
      },
    },
  });
}

function rewireTool(tool: LoopTool, wiring: Wiring, owner: Owner): AnyTool {
  const { name, needsApproval, timeoutMs } = tool;
  const checked = {
    parse: (input: unknown) => wiring.track(`the schema of ${name}`, () => tool.parse(input)),
    needsApproval:
      typeof needsApproval === 'function' ? tracked(wiring, `needsApproval of ${name}`, needsApproval) : needsApproval,
    timeoutMs: timeoutMs && DAY_MS,
  };
  if (!tool.run) return { ...tool, ...checked };
  const subAgent = agentBehind(tool.run);
  if (subAgent) return { ...tool, ...checked, run: runOn(rewire(subAgent, wiring, name), tool.run) };
  return {
    ...tool,
    ...checked,
    run: (input: never, options: ToolContext) => wiring.run(owner, tool, input, options),
    get timeoutMs() {
      return timeoutMs && wiring.timesOutNext() ? 1 : timeoutMs;
    },
  };
}

function tracked<Args extends unknown[], Value>(
  wiring: Wiring,
  what: string,
  code: ((...args: Args) => Value) | undefined,
): ((...args: Args) => Promise<Awaited<Value>>) | undefined {
  return code && (async (...args): Promise<Awaited<Value>> => await wiring.track(what, () => code(...args)));
}
