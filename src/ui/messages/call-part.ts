import type { DynamicToolUIPart } from 'ai';
import type { TranscriptEntry } from '../../index.ts';
import { type Disclosure, includesTool } from '../options.ts';
import { type CallMetadata, type CallStatus, isWaiting, type ToolEntry } from './call-status.ts';

type ServerCall = Extract<TranscriptEntry, { type: 'server_tool_call' }>;
export type ServerResult = Extract<TranscriptEntry, { type: 'server_tool_result' }>;

const FAILURES = {
  failed: 'The tool failed.',
  interrupted: 'The tool was interrupted, and may have taken effect.',
  unknown: 'The outcome is unknown: the tool may have taken effect.',
  not_run: 'The tool was not run.',
};

/** Whether a call waits for something that the browser may give. */
export function asksUser({ name, status }: ToolEntry, { userApproves, userProvides }: Disclosure): boolean {
  return isWaiting(status) && includesTool(status === 'awaiting_approval' ? userApproves : userProvides, name);
}

/** A call as the browser sees it. If a hidden call of its sub-agent waits, `below` is that call, and lends its status. */
export function callPart(entry: ToolEntry, disclosure: Disclosure, below?: ToolEntry): DynamicToolUIPart {
  const { id, name, input, content = '', output = content } = entry;
  const { toolCallId } = below ?? entry;
  const status = statusOf(below ?? entry);
  const isUsers = asksUser(entry, disclosure);
  const isProvided = includesTool(disclosure.userProvides, name);
  const isOpen = isProvided || includesTool(disclosure.toolPayloads, name);
  const note: CallMetadata = isUsers ? { status, asksUser: true } : { status };
  const call = {
    type: 'dynamic-tool',
    // The entry's id, since a retried reply may use the id of a discarded call again.
    toolCallId: id,
    toolName: name,
    input: isOpen || includesTool(disclosure.userApproves, name) ? (input ?? null) : null,
    // useChat takes any other call for one that the browser must run, and then send.
    providerExecuted: !(isUsers && status === 'awaiting_result'),
    callProviderMetadata: { turnchart: note },
  } as const;
  switch (status) {
    case 'running':
    case 'awaiting_result':
      return { ...call, state: 'input-available' };
    case 'awaiting_approval':
      return { ...call, state: 'approval-requested', approval: { id: toolCallId } };
    case 'denied':
      return { ...call, state: 'output-denied', approval: { id: toolCallId, approved: false } };
    case 'succeeded':
      return { ...call, state: 'output-available', output: isProvided ? output : isOpen ? content : null };
    default: {
      const said = typeof content === 'string' ? content : content.map((b) => ('text' in b ? b.text : '')).join('');
      return { ...call, state: 'output-error', errorText: disclosure.errors === true ? said : FAILURES[status] };
    }
  }
}

function statusOf({ status, isUncertain }: ToolEntry): CallStatus {
  if (status === 'failed' && isUncertain) return 'unknown';
  return status === 'pending' ? 'running' : status;
}

/** A call that the API made by itself. If the Exchange has ended and it has no result, it was interrupted. */
export function serverCallPart(
  call: ServerCall,
  result: ServerResult | undefined,
  isOver: boolean,
  { toolPayloads, errors }: Disclosure,
): DynamicToolUIPart {
  const status = result ? (result.isError ? 'failed' : 'succeeded') : isOver ? 'interrupted' : 'running';
  const content = result?.isError ? JSON.stringify(result.content) : (result?.content as ToolEntry['content']);
  return callPart({ ...call, type: 'tool', status, content }, { toolPayloads, errors: errors && result !== undefined });
}
