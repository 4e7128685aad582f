import { anything, checkFields, flag } from '../fields.ts';
import type { ToolUse } from '../history/message.ts';
import { jsonOf, outputOf, type ToolOutput } from '../tools/content.ts';
import { isRichResult, toolResult } from '../tools/tool-result.ts';
import { ECHOED, isGoverned } from './check-call.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';

const CHANGE_FIELDS = { content: anything, isError: flag, data: anything, ...ECHOED };

/** A workflow is told a call's value, and a page shows the one that it gave. The text for the model cannot tell 42 from '42'. */
function keepsOutput(exchange: LiveExchange, call: ToolUse): boolean {
  return isGoverned(exchange, call) || !exchange.config.tools.get(call.name)?.run;
}

/** What a tool returned, as content for the model, and as JSON too if that is kept. */
export function readReturned(exchange: LiveExchange, call: ToolUse, value: unknown, isError: boolean): ToolOutput {
  const read = outputOf(value, isError);
  if (!read.isError && keepsOutput(exchange, call)) read.output = jsonOf(isRichResult(value) ? value.content : value);
  return read;
}

/** What is left of a result once `afterToolCall` has seen it. Throws if the hook does. */
export async function afterToolCall(
  exchange: LiveExchange,
  call: ToolUse,
  input: unknown,
  returned: ToolOutput,
  hostCall: HostCall,
): Promise<ToolOutput> {
  const { output, isUncertain, ...shown } = returned;
  const seen = { toolCallId: call.id, name: call.name, input, ...shown };
  const before = keepsOutput(exchange, call) && JSON.stringify(shown.content);
  const hook = exchange.config.hooks.afterToolCall;
  const change = (await hook?.(seen, hostCall.options(exchange.hostContext))) ?? {};
  checkFields('What afterToolCall returned', change, CHANGE_FIELDS);
  const { content = seen.content, isError = seen.isError, data = seen.data } = change;
  const changed = readReturned(
    exchange,
    call,
    isRichResult(content) ? content : toolResult({ content, data }),
    isError,
  );
  // The tool's own value is kept only if the hook has taken nothing out of it.
  const isSame = before !== false && !shown.isError && before === JSON.stringify(changed.content);
  return { isUncertain, ...changed, ...(isSame && { output }) };
}
