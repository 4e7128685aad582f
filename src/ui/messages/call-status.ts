import type { DynamicToolUIPart, UIMessage } from 'ai';
import type { TranscriptEntry } from '../../index.ts';

export type ToolEntry = Extract<TranscriptEntry, { type: 'tool' }>;

/** Where a tool call stands. After `interrupted` and `unknown` it may have taken effect. */
export type CallStatus = Exclude<ToolEntry['status'], 'pending'>;

/** What a call's part holds under `callProviderMetadata.turnchart`, since the AI SDK's own states say less. */
export type CallMetadata = {
  status: CallStatus;
  /** The call waits, and it is the browser that must answer. */
  asksUser?: true;
};

export function callMetadataOf(part: Pick<DynamicToolUIPart, 'callProviderMetadata'>): Partial<CallMetadata> {
  return part.callProviderMetadata?.turnchart ?? {};
}

export function isWaiting(status: string | undefined): boolean {
  return status === 'awaiting_approval' || status === 'awaiting_result';
}

/**
 * Where a call stands, in the transcript's words. They tell a call that failed from one that may have taken effect, and
 * one that runs from one that waits for its result.
 *
 * @example
 * if (callStatus(part) === 'interrupted') return <p>The refund may have gone through.</p>;
 */
export function callStatus(part: DynamicToolUIPart): CallStatus {
  const { status = 'running' } = callMetadataOf(part);
  switch (part.state) {
    case 'approval-requested':
      return 'awaiting_approval';
    case 'approval-responded':
      return part.approval.approved ? 'running' : 'denied';
    case 'output-available':
      return 'succeeded';
    case 'output-denied':
      return 'denied';
    case 'output-error':
      return status === 'running' || isWaiting(status) ? 'failed' : status;
    default:
      return status;
  }
}

/**
 * For `useChat`'s `sendAutomaticallyWhen`: whether the user has given a decision or a result that the server lacks. Unlike
 * the AI SDK's own tests, it does not wait for calls that a manager, a webhook or a sub-agent must finish.
 */
export function hasAnswers({ messages }: { messages: readonly UIMessage[] }): boolean {
  return lastStep(messages.at(-1)?.parts ?? []).some((part) => {
    if (part.type !== 'dynamic-tool') return false;
    return part.state === 'approval-responded' || (part.providerExecuted === false && part.state.startsWith('output-'));
  });
}

/** After a reconnection, `useChat` may hold a message twice, each copy as one step. The last is the current one. */
export function lastStep<Part extends { type?: unknown }>(parts: readonly Part[]): Part[] {
  return parts.slice(parts.findLastIndex(({ type }) => type === 'step-start') + 1);
}
