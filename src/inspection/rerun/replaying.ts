import { TOOL_RUN } from '../../runtime/attachment.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { ToolRun } from '../../runtime/tool-run.ts';
import type { LoopTool, ToolContext } from '../../tools/tool.ts';
import { toolResult } from '../../tools/tool-result.ts';
import type { RecordedResults } from './recorded-results.ts';

/** The progress that a call in a fork reports if it gets the result that it had in the original. */
export const RECORDED = 'Recorded. The tool did not run.';

/** The agent as it runs again: a tool gives its recorded result if there is one, and only otherwise runs. */
export function replaying(config: AgentConfig, recorded: RecordedResults): AgentConfig {
  const { afterToolCall } = config.hooks;
  const traits = Object.entries(config.settings.tools).map(([name, each]) => [name, { ...each, repeatable: true }]);
  return {
    ...config,
    // No process has died, so a call that was under way at the cut is asked about, and not given up as unknown.
    settings: { ...config.settings, tools: Object.fromEntries(traits) },
    tools: new Map([...config.tools].map(([name, tool]) => [name, replayingTool(tool, recorded)])),
    hooks: {
      ...config.hooks,
      // A recorded result has been through the hook already.
      afterToolCall:
        afterToolCall &&
        ((call, given) => (recorded.claimedBy(call.toolCallId) ? undefined : afterToolCall(call, given))),
    },
    // A fork is an experiment, so it stays out of the host's telemetry.
    instrument: undefined,
  };
}

function replayingTool(tool: LoopTool, recorded: RecordedResults): LoopTool {
  if (!tool.run) return tool;
  function run(input: never, given: ToolContext): unknown {
    const kept = recorded.claim((given as ToolContext & { [TOOL_RUN]: ToolRun })[TOOL_RUN].input.call);
    if (!kept) return tool.run?.(input, given);
    given.progress(RECORDED);
    const { output, result, data } = kept;
    return toolResult({ content: output ?? result.content ?? '', data, isError: result.is_error === true });
  }
  // The fields of a sub-agent's `run` say that it is one.
  return { ...tool, run: Object.assign(run, tool.run) };
}
