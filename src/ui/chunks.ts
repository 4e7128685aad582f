import { asSchema, type DynamicToolUIPart, type InferUIMessageChunk, uiMessageChunkSchema } from 'ai';
import { DISCARDED, DISCARDED_NOTICE } from './discarded.ts';
import type { ExchangeUIMessage } from './messages.ts';
import type { Part } from './parts.ts';

export type Chunk = InferUIMessageChunk<ExchangeUIMessage>;

/** Removes every part of the step, which for us is the whole message. It is no chunk of `ai` 6, hence the cast. */
const RESET = { type: 'reset-step' } as unknown as Chunk;

/** Whether the app's `ai` has that chunk. One that lacks it fails the whole stream on it. */
export async function knowsReset(): Promise<boolean> {
  return (await asSchema(uiMessageChunkSchema).validate?.(RESET))?.success === true;
}

/** The chunks that bring a browser's copy of a message from the parts that it has to the parts that are current. */
export function chunksBetween(
  sent: ReadonlyMap<string, Part>,
  current: ReadonlyMap<string, Part>,
  canReset: boolean,
): Chunk[] {
  const discarded = [...sent].filter(([id]) => !current.has(id));
  if (canReset && discarded.length > 0) return [RESET, ...chunksBetween(new Map(), current, canReset)];
  return [
    ...discarded.flatMap(([id, part]) => markDiscarded(id, part)),
    ...[...current].flatMap(([id, part]) => update(id, sent.get(id), part)),
  ];
}

function update(id: string, sent: Part | undefined, part: Part): Chunk[] {
  if (part.type === 'data-steering') return sent ? [] : [part];
  if (part.type === 'dynamic-tool') return updateCall(sent as DynamicToolUIPart | undefined, part);
  const before = sent as typeof part | undefined;
  const delta = part.text.slice(before?.text.length);
  const chunks: Chunk[] = before ? [] : [{ type: `${part.type}-start`, id }];
  if (delta) chunks.push({ type: `${part.type}-delta`, id, delta });
  if (part.state === 'done' && before?.state !== 'done') chunks.push({ type: `${part.type}-end`, id });
  return chunks;
}

function updateCall(sent: DynamicToolUIPart | undefined, part: DynamicToolUIPart): Chunk[] {
  if (sent?.state === part.state) return [];
  const { toolCallId } = part;
  const chunks: Chunk[] = sent && sent.input === part.input && part.state !== 'input-available' ? [] : [inputOf(part)];
  if (part.approval) chunks.push({ type: 'tool-approval-request', toolCallId, approvalId: part.approval.id });
  if (part.state === 'output-denied') chunks.push({ type: 'tool-output-denied', toolCallId });
  if (part.state === 'output-available')
    chunks.push({ type: 'tool-output-available', toolCallId, output: part.output });
  if (part.state === 'output-error') chunks.push({ type: 'tool-output-error', toolCallId, errorText: part.errorText });
  return chunks;
}

function markDiscarded(id: string, part: Part): Chunk[] {
  if (part.type === 'data-steering') return [];
  if (part.type !== 'dynamic-tool') {
    return [
      { type: `${part.type}-delta`, id, delta: DISCARDED_NOTICE, providerMetadata: DISCARDED },
      { type: `${part.type}-end`, id },
    ];
  }
  return [
    { ...inputOf(part), providerMetadata: DISCARDED },
    { type: 'tool-output-error', toolCallId: part.toolCallId, errorText: 'The call was dropped with its reply.' },
  ];
}

function inputOf(part: DynamicToolUIPart): Extract<Chunk, { type: 'tool-input-available' }> {
  const { toolCallId, toolName, input, providerExecuted } = part;
  return { type: 'tool-input-available', dynamic: true, toolCallId, toolName, input, providerExecuted };
}
