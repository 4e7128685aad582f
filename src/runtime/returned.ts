import { anything, checkFields, flag } from '../fields.ts';
import type { ToolUse } from '../history/message.ts';
import type { ToolOutput } from '../tools/content.ts';
import { keepsOutput, readReturned } from '../tools/returned.ts';
import { isRichResult, toolResult } from '../tools/tool-result.ts';
import { ECHOED } from './check-call.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';

const CHANGE_FIELDS = { content: anything, isError: flag, data: anything, ...ECHOED };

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
  const before = keepsOutput(exchange.config, call) && JSON.stringify(shown.content);
  const hook = exchange.config.hooks.afterToolCall;
  const change = (await hook?.(seen, hostCall.options(exchange.hostContext))) ?? {};
  checkFields('What afterToolCall returned', change, CHANGE_FIELDS);
  const { content = seen.content, isError = seen.isError, data = seen.data } = change;
  const changed = readReturned(
    exchange.config,
    call,
    isRichResult(content) ? content : toolResult({ content, data }),
    isError,
  );
  // The tool's own value is kept only if the hook has taken nothing out of it.
  const isSame = before !== false && !shown.isError && before === JSON.stringify(changed.content);
  return { isUncertain, ...changed, ...(isSame && { output }) };
}
