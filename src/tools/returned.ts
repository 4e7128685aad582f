import type { ToolUse } from '../history/message.ts';
import { type AgentConfig, isGoverned } from '../runtime/config.ts';
import { jsonOf, outputOf, type ToolOutput } from './content.ts';
import { isRichResult } from './tool-result.ts';

/** A workflow is told a call's value, and a page shows the one that it gave. The text for the model cannot tell 42 from '42'. */
export function keepsOutput(config: AgentConfig, { name }: ToolUse): boolean {
  return isGoverned(config, name) || !config.tools.get(name)?.run;
}

/** What a tool returned, as content for the model, and as JSON too if that is kept. */
export function readReturned(config: AgentConfig, call: ToolUse, value: unknown, isError: boolean): ToolOutput {
  const read = outputOf(value, isError);
  if (!read.isError && keepsOutput(config, call)) read.output = jsonOf(isRichResult(value) ? value.content : value);
  return read;
}
