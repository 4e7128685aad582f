import type { Agent } from '../../agent/agent.ts';
import { optionsOf } from '../../agent/create-agent.ts';
import type { AnyOptions } from '../../agent/options.ts';
import { agentBehind, runOn } from '../../agent/sub-agent-tool.ts';
import type { Hooks } from '../../runtime/hooks.ts';
import type { Tool, ToolContext } from '../../tools/tool.ts';
import { type AnyTool, readTools } from '../../tools/toolbox.ts';

/** What the checker puts between the loop and the user's code. */
export interface Wiring extends Pick<AnyOptions, 'client' | 'store'> {
  /** Notes that the user's code is at work, until it is done. */
  track<Value>(what: string, work: () => Value | Promise<Value>): Promise<Value>;
  run(tool: Tool, input: never, options: ToolContext): Promise<unknown>;
  /** Says that a tool of `owner`, a sub-agent's name if it is not the top agent, is a sub-agent and bypasses `run`. */
  noteSubAgent(owner: string | undefined, name: string): void;
  /** Holds a tool's result. Gives the text of an error if that is to take its place. */
  holdResult(result: Parameters<NonNullable<Hooks['afterToolCall']>>[0]): Promise<string | undefined>;
}

/** A copy of an agent, and of every sub-agent below it, that has none of their clients, stores or inspectors. */
export function rewire(agent: object, wiring: Wiring, owner?: string): Agent {
  const options = optionsOf(agent);
  if (!options)
    throw new TypeError('checkAgent: `agent` must be what createAgent returns, or a function that gives that.');
  const { tools = [], hooks = {}, stopWhen, retry } = options;
  const afterToolCall = tracked(wiring, 'afterToolCall', hooks.afterToolCall);
  return (agent as Agent).with({
    client: wiring.client,
    store: wiring.store,
    inspect: undefined,
    retry: { ...retry, baseDelayMs: 0 },
    tools: tools.map((tool) => rewireTool(tool, wiring, owner)),
    stopWhen: tracked(wiring, 'stopWhen', stopWhen),
    hooks: {
      beforeLlmCall: tracked(wiring, 'beforeLlmCall', hooks.beforeLlmCall),
      beforeToolCall: tracked(wiring, 'beforeToolCall', hooks.beforeToolCall),
      beforeFinish: tracked(wiring, 'beforeFinish', hooks.beforeFinish),
      // The result is held here and not in `run`, where the wait would count against the tool's timeout.
      async afterToolCall(result, hookOptions) {
        const error = await wiring.holdResult(result);
        // The loop reads back what a hook changes in place, so the user's hook gets the loop's own object.
        if (error) Object.assign(result, { content: error, isError: true });
        return afterToolCall?.(result, hookOptions);
      },
    },
  });
}

function rewireTool(entry: AnyTool, wiring: Wiring, owner: string | undefined): AnyTool {
  const [tool] = readTools([entry]).tools.values();
  if (!tool?.run) return entry;
  const { name, needsApproval } = tool;
  const subAgent = agentBehind(tool.run);
  if (subAgent) wiring.noteSubAgent(owner, name);
  return {
    ...tool,
    parse: (input) => wiring.track(`the schema of ${name}`, () => tool.parse(input)),
    needsApproval:
      typeof needsApproval === 'function' ? tracked(wiring, `needsApproval of ${name}`, needsApproval) : needsApproval,
    run: subAgent
      ? runOn(rewire(subAgent, wiring, name), tool.run)
      : (input: never, options: ToolContext) => wiring.run(tool, input, options),
  };
}

function tracked<Args extends unknown[], Value>(
  wiring: Wiring,
  what: string,
  code: ((...args: Args) => Value) | undefined,
): ((...args: Args) => Promise<Awaited<Value>>) | undefined {
  return code && (async (...args): Promise<Awaited<Value>> => await wiring.track(what, () => code(...args)));
}
