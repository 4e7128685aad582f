import { asSchema, type DynamicToolUIPart, type InferUIMessageChunk, uiMessageChunkSchema } from 'ai';
import { DISCARDED_NOTICE } from '../../shown-text.ts';
import { callMetadataOf } from '../messages/call-status.ts';
import type { Part } from '../messages/parts.ts';
import type { ExchangeUIMessage } from '../messages/to-ui-messages.ts';
import { DISCARDED } from '../page/without-discarded.ts';

export type Chunk = InferUIMessageChunk<ExchangeUIMessage>;

/** Removes every part of the step, which for us is the whole message. It is no chunk of `ai` 6, hence the cast. */
export const RESET_STEP = { type: 'reset-step' } as unknown as Chunk;

/** This chunk is not in `ai` 6 either. */
const denial = (approvalId: string): Chunk =>
  ({ type: 'tool-approval-response', approvalId, approved: false }) as unknown as Chunk;

/** Whether the app's `ai` has those two chunks. One that lacks a chunk fails the whole stream on it. */
export async function supportsRemovingParts(): Promise<boolean> {
  const verdicts = await Promise.all(
    [RESET_STEP, denial('')].map((each) => asSchema(uiMessageChunkSchema).validate?.(each)),
  );
  return verdicts.every((verdict) => verdict?.success === true);
}

/** The chunks that add a part, or bring the one that was sent up to date. */
export function chunksFor(id: string, sent: Part | undefined, part: Exclude<Part, DynamicToolUIPart>): Chunk[] {
  if (part.type !== 'text' && part.type !== 'reasoning') return sent ? [] : [part];
  const before = sent as typeof part | undefined;
  const delta = part.text.slice(before?.text.length);
  const chunks: Chunk[] = before ? [] : [{ type: `${part.type}-start`, id }];
  if (delta) chunks.push({ type: `${part.type}-delta`, id, delta });
  if (part.state === 'done' && before?.state !== 'done') chunks.push({ type: `${part.type}-end`, id });
  return chunks;
}

/** What the browser's part holds as its `approval`. No chunk takes that away, and it decides which states are valid. */
export type Approval = 'asked' | 'approved' | 'denied' | undefined;

/** The chunks that bring a call to its present state. */
export function callChunks(part: DynamicToolUIPart, approval: Approval, canRemoveParts: boolean): Chunk[] {
  const { toolCallId } = part;
  const input = inputOf(part);
  const request = (approvalId: string): Chunk => ({ type: 'tool-approval-request', toolCallId, approvalId });
  switch (part.state) {
    case 'approval-requested':
      return [input, request(part.approval.id)];
    case 'output-available': {
      const output = {
        type: 'tool-output-available',
        toolCallId,
        output: part.output,
        providerExecuted: true,
      } as const;
      return approval === 'approved' ? [output] : [input, output];
    }
    case 'output-error':
      return [input, { type: 'tool-output-error', toolCallId, errorText: part.errorText }];
    case 'output-denied': {
      const denied = { type: 'tool-output-denied', toolCallId } as const;
      if (approval === 'denied') return [denied];
      if (canRemoveParts) return [input, request(part.approval.id), denial(part.approval.id), denied];
      // In `ai` 6 only the browser can write the denial without which `output-denied` is invalid.
      return [input, approval === 'asked' ? denied : { type: 'tool-output-error', toolCallId, errorText: DENIED }];
    }
    default:
      return [input];
  }
}

const DENIED = 'The call was denied.';

export function isSameCall(sent: DynamicToolUIPart, part: DynamicToolUIPart): boolean {
  return (
    sent.state === part.state &&
    callMetadataOf(sent).status === callMetadataOf(part).status &&
    sent.approval?.id === part.approval?.id
  );
}

/** For `ai` 6: marks a part as taken back. Sources and data come only from a reply that is kept. */
export function markDiscarded(id: string, part: Part): Chunk[] {
  if (part.type === 'dynamic-tool')
    return [
      { ...inputOf(part), providerMetadata: DISCARDED },
      { type: 'tool-output-error', toolCallId: part.toolCallId, errorText: 'The call was dropped with its reply.' },
    ];
  if ((part.type !== 'text' && part.type !== 'reasoning') || part.state === 'done') return [];
  return [
    { type: `${part.type}-delta`, id, delta: DISCARDED_NOTICE, providerMetadata: DISCARDED },
    { type: `${part.type}-end`, id },
  ];
}

function inputOf(part: DynamicToolUIPart): Extract<Chunk, { type: 'tool-input-available' }> {
  const { toolCallId, toolName, input, providerExecuted, callProviderMetadata: providerMetadata } = part;
  return {
    type: 'tool-input-available',
    dynamic: true,
    toolCallId,
    toolName,
    input,
    providerExecuted,
    providerMetadata,
  };
}
