import { BetaMessageStream } from '@anthropic-ai/sdk/lib/BetaMessageStream';
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { callerOf, isToolUse, textOf } from '../../history/message.ts';
import { blockEvents, type Draft, draftBlock } from './blocks.ts';
import { digest, essence } from './digest.ts';
import type { FakeRequest, Interruption, ScriptedEvents, ScriptedReply } from './script.ts';
import { isInterruption } from './script.ts';
import { type ModelInput, signThinking } from './signatures.ts';

/** A reply's stream, and the message that it adds up to if it can be read to its end. */
export interface Reply {
  events: ScriptedEvents['events'];
  message?: BetaMessage;
}

const TOKENS = { input_tokens: 10, cache_creation_input_tokens: 0, cache_read_input_tokens: 0, output_tokens: 5 };

/** Spells out a scripted reply as the API would stream it. */
export function composeReply(
  step: ScriptedReply,
  request: FakeRequest,
  input: ModelInput,
  { id, byWord }: { id: string; byWord: boolean },
): Reply {
  const { history } = input;
  const seed = digest([history.length, essence(history[0]), essence(history.at(-1))]);
  const drafted = (typeof step.content === 'string' ? [step.content] : step.content).map((part, place) =>
    isInterruption(part) ? part : draftBlock(part, `toolu_${seed}_${place}`),
  );
  const parts = request.compaction ? asSummary(drafted) : drafted;
  const drafts = parts.filter(isDraft);
  const blocks = drafts.map(({ block }) => block);
  signThinking(blocks, input);

  const calls = blocks.filter(isToolUse);
  const container = step.container ?? (calls.some(callerOf) ? 'container_fake' : undefined);
  const inferredStop = request.compaction ? 'compaction' : calls.length ? 'tool_use' : 'end_turn';
  const ending = {
    stop_reason: step.stop === undefined ? inferredStop : step.stop,
    stop_sequence: step.stopSequence ?? null,
    stop_details: step.stopDetails ?? null,
    container: container ? { id: container, expires_at: '2100-01-01T00:00:00Z', skills: null } : null,
  };
  const usage = request.compaction ? compactionUsage(step) : { ...TOKENS, ...step.usage };
  const head = { id, type: 'message', role: 'assistant', model: step.model ?? request.model };
  const unfinished = { stop_reason: null, stop_sequence: null, stop_details: null, container: null };
  const usageSoFar = { ...usage, output_tokens: Math.min(1, usage.output_tokens), iterations: undefined };
  const content = drafts.filter(({ incomplete }) => !incomplete).map(({ block }) => block);
  let index = 0;
  return {
    message: { ...head, content, ...ending, usage } as BetaMessage,
    events: [
      { type: 'message_start', message: { ...head, content: [], ...unfinished, usage: usageSoFar } },
      ...parts.flatMap((part) => (isDraft(part) ? blockEvents(part, index++, byWord) : [part])),
      { type: 'message_delta', delta: ending, usage },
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

function isDraft(part: Draft | Interruption): part is Draft {
  return 'block' in part;
}

/** Turns a reply's text into the one block that answers a compaction request. */
function asSummary(parts: (Draft | Interruption)[]): (Draft | Interruption)[] {
  const blocks = parts.filter(isDraft).map(({ block }) => block);
  if (!blocks.length || blocks.some((block) => block.type === 'compaction')) return parts;
  const content = textOf(blocks) || null;
  const pieces = parts.flatMap<string | Interruption>((part) => (isDraft(part) ? part.pieces : part));
  const signature = content && `fake.${digest(content)}`;
  return [{ block: { type: 'compaction', content, encrypted_content: null, signature }, pieces }];
}

/** The API bills a summary in `iterations` alone. */
function compactionUsage({ usage }: ScriptedReply): { input_tokens: number; output_tokens: number } {
  const billed = usage?.iterations ? usage : { iterations: [{ type: 'compaction', ...TOKENS, ...usage }] };
  return { ...TOKENS, input_tokens: 0, output_tokens: 0, ...billed };
}
