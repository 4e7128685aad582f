import { BetaMessageStream } from '@anthropic-ai/sdk/lib/BetaMessageStream';
import type { BetaMessage, BetaUsage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, callerOf, isToolUse, textOf } from '../../history/message.ts';
import { blockEvents, type Draft, draftBlock } from './blocks.ts';
import { digest, essence } from './digest.ts';
import { netChanges } from './offer.ts';
import { resumableStop } from './resumption.ts';
import { signSummary } from './rules/compaction.ts';
import type { Interruption, Part, ScriptedEvents, ScriptedReply } from './script.ts';
import { isInterruption } from './script.ts';
import { serverCallBlocks, serverToolUsage } from './server-calls.ts';
import { signThinking } from './signatures.ts';
import type { ModelInput, Submission } from './submission.ts';
import { countTokens } from './tokens.ts';

/** A reply's stream, and the message that it adds up to if it can be read to its end. */
export interface Reply {
  events: ScriptedEvents['events'];
  message?: BetaMessage;
}

/** What the endpoint adds to a scripted reply. */
interface Setting {
  id: string;
  byWord: boolean;
  /** Where the reply's code runs, if it has any. */
  container: string;
  /** Set if tokens are counted. */
  inputUsage: Partial<BetaUsage> | undefined;
}

/** Docs: programmatic-tool-calling. The time rolls, and the container outlives it. */
const CONTAINER_IDLE_MS = 300_000;
const TOKENS = { input_tokens: 10, cache_creation_input_tokens: 0, cache_read_input_tokens: 0, output_tokens: 5 };

/** Spells out a scripted reply as the API would stream it. */
export function composeReply(step: ScriptedReply, submission: Submission, setting: Setting): Reply {
  const { request, input } = submission;
  const { id, byWord, inputUsage } = setting;
  const { history } = input;
  const seed = digest([
    history.length,
    essence(history[0]),
    essence(history.findLast(({ role }) => role !== 'system')),
  ]);
  const scripted = typeof step.content === 'string' ? [step.content] : step.content;
  const drafted = scripted.flatMap((part, place) => draftPart(part, `toolu_${seed}_${place}`));
  const parts = request.compaction ? asSummary(drafted, input) : drafted;
  const drafts = parts.filter(isDraft);
  const blocks = drafts.map(({ block }) => block);
  signThinking(blocks, input);

  const calls = blocks.filter(isToolUse);
  const container = step.container ?? (blocks.some(runsCode) ? setting.container : undefined);
  const expiry = new Date(Date.now() + CONTAINER_IDLE_MS);
  const inferredStop = request.compaction ? 'compaction' : calls.length ? 'tool_use' : 'end_turn';
  const stop = step.stop === undefined ? inferredStop : step.stop;
  const content = drafts.filter(({ incomplete }) => !incomplete).map(({ block }) => block);
  const ending = {
    stop_reason: stop,
    stop_sequence: step.stopSequence ?? null,
    stop_details: step.stopDetails ?? resumableStop(submission, stop, content) ?? null,
    container: container ? { id: container, expires_at: expiry.toISOString(), skills: null } : null,
  };
  const counted = inputUsage && { ...inputUsage, output_tokens: countTokens(blocks) };
  const billed = { ...counted, ...serverToolUsage(blocks), ...cacheWrites(step.usage), ...step.usage };
  const usage = request.compaction ? compactionUsage(billed) : { ...TOKENS, ...billed };
  const head = { id, type: 'message', role: 'assistant', model: step.model ?? request.model };
  const unfinished = { stop_reason: null, stop_sequence: null, stop_details: null, container: null };
  // SDK: BetaMessageDeltaUsage. Only the first event splits the cache writes, and only the last counts server tools.
  const unknownYet = { iterations: undefined, server_tool_use: undefined };
  const usageSoFar = { ...usage, output_tokens: Math.min(1, usage.output_tokens), ...unknownYet };
  let index = 0;
  return {
    message: { ...head, content, ...ending, usage } as BetaMessage,
    events: [
      { type: 'message_start', message: { ...head, content: [], ...unfinished, usage: usageSoFar } },
      ...parts.flatMap((part) => (isDraft(part) ? blockEvents(part, index++, byWord) : [part])),
      { type: 'message_delta', delta: ending, usage: { ...usage, cache_creation: undefined } },
      { type: 'message_stop' },
    ],
  };
}

/** Recorded events, with the message that the SDK reads from them. */
export async function replayEvents({ events }: ScriptedEvents): Promise<Reply> {
  const lines = events.filter((event) => !isInterruption(event)).map((event) => `${JSON.stringify(event)}\n`);
  const stream = BetaMessageStream.fromReadableStream(new Blob(lines).stream());
  // A recording may be broken on purpose. It is replayed all the same, and leaves nothing to continue.
  return { events, message: await stream.finalMessage().catch(() => undefined) };
}

function draftPart(part: Part, id: string): (Draft | Interruption)[] {
  if (isInterruption(part)) return [part];
  if (typeof part === 'string' || 'type' in part || !('serverTool' in part)) return [draftBlock(part, id)];
  return serverCallBlocks(part, `srv${id}`).map((block) => draftBlock(block, id));
}

/** Keeps the total of the cache writes and their split in agreement, when a script gives only one of them. */
function cacheWrites({ cache_creation: split, cache_creation_input_tokens: total }: Partial<BetaUsage> = {}): object {
  if (!split) return total === undefined ? {} : { cache_creation: undefined };
  return { cache_creation_input_tokens: split.ephemeral_5m_input_tokens + split.ephemeral_1h_input_tokens };
}

function runsCode(block: Block): boolean {
  return callerOf(block) !== undefined || (block.type === 'server_tool_use' && block.name.endsWith('code_execution'));
}

function isDraft(part: Draft | Interruption): part is Draft {
  return 'block' in part;
}

/** Turns a reply's text into the one block that answers a compaction request. */
function asSummary(parts: (Draft | Interruption)[], input: ModelInput): (Draft | Interruption)[] {
  const blocks = parts.filter(isDraft).map(({ block }) => block);
  if (!blocks.length || blocks.some((block) => block.type === 'compaction')) return parts;
  const content = textOf(blocks) || null;
  const pieces = parts.flatMap<string | Interruption>((part) => (isDraft(part) ? part.pieces : part));
  const changes = content ? netChanges(input) : [];
  const signature = content && signSummary(content, changes);
  const block: Block = { type: 'compaction', content, encrypted_content: null, signature };
  return [{ block: changes.length > 0 ? { ...block, tool_changes: changes } : block, pieces }];
}

/** The API bills a summary in `iterations` alone. */
function compactionUsage(usage: Partial<BetaUsage>): { input_tokens: number; output_tokens: number } {
  const billed = usage.iterations ? usage : { iterations: [{ type: 'compaction', ...TOKENS, ...usage }] };
  return { ...TOKENS, input_tokens: 0, output_tokens: 0, ...billed };
}
