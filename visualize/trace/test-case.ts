import { type Decision, type Message, type Prompt, textOf, totalInputTokens } from '../../src/index.ts';
import { blocksOf, isBriefing } from '../../src/inspection/index.ts';
import type { ScriptedError, ScriptedReply } from '../../src/testing/index.ts';
import { repliesIn, requestOf, requestsIn } from './calls.ts';
import type { Block, Ending, Entry, RequestBody, TracedEvent } from './trace.ts';

type CallEnd = Extract<TracedEvent, { type: 'llm_call_end' }>;

/** One request of an Exchange: what it told the model, what came back, and what the user added meanwhile. */
interface Round {
  /** The last user message. Absent when a summary was asked for. */
  userMessage?: Message['content'];
  reply: ScriptedReply | ScriptedError;
  steering?: Prompt[];
}

/** One Exchange of a trace, reduced to what it takes to play it again. */
export interface TestCase {
  prompt: Prompt;
  start: { messages?: Message[]; kind?: string };
  /** The options of an agent that behaves as the recorded one did, tools aside. */
  options: Record<string, unknown>;
  tools: NonNullable<RequestBody['tools']>;
  rounds: Round[];
  results: Record<string, { content: unknown; isError: boolean }>;
  decisions: Record<string, Omit<Decision, 'toolCallId' | 'by'>>;
  /** The tools that asked for approval. */
  needApproval: string[];
  /** Why each answer but the last was sent back. */
  feedback: string[];
  /** Absent if something outside the loop ended the Exchange, or nothing has yet. */
  ending?: Pick<Ending, 'stopReason' | 'text' | 'turns' | 'toolCalls'>;
}

export function testCaseOf(entries: readonly Entry[], exchangeId: string): TestCase {
  const events = entries.flatMap((entry) =>
    entry.type === 'event' && entry.event.exchangeId === exchangeId ? [entry.event] : [],
  );
  const all = <Type extends TracedEvent['type']>(type: Type): Extract<TracedEvent, { type: Type }>[] =>
    events.filter((event): event is Extract<TracedEvent, { type: Type }> => event.type === type);
  const input = all('turn_start').find((event) => 'source' in event && event.source === 'prompt');
  const calls = all('llm_call_end').filter(({ outcome }) => outcome !== 'aborted');
  if (!input || !('content' in input))
    throw new Error('This Exchange was resumed here, so its start is missing. Open the stored conversation instead.');
  if (!calls[0]) throw new Error('This Exchange has no finished model call to replay.');

  const request = requestOf(entries, exchangeId, calls[0].llmCallId) ?? {};
  const { kind } = all('exchange_start')[0] ?? {};
  const result = all('exchange_end').at(-1)?.result;
  const sent = request.messages ?? [];
  const history = sent.slice(0, sent.findLastIndex(isFromUser));
  const { rounds, feedback } = roundsIn(events, repliesIn(entries), lastUserMessagesIn(entries, exchangeId));
  const last = rounds.at(-1)?.reply;
  if (result?.stopReason === 'error' && last && 'status' in last) last.headers = { 'x-should-retry': 'false' };
  return {
    prompt: input.content,
    start: { messages: history.length > 0 ? history : undefined, kind: kind === 'user' ? undefined : kind },
    options: { system: request.system && textOf(request.system), ...optionsFor(events, calls, result) },
    tools: request.tools ?? [],
    rounds,
    results: Object.fromEntries([
      ...all('tool_end').map(({ toolCallId, content, isError }) => [toolCallId, { content, isError }]),
      // What the model was told wins, since a long result was cut to size for it.
      ...rounds
        .flatMap(({ userMessage }) => blocksOf(userMessage ?? []))
        .filter((block) => block.type === 'tool_result')
        .map((block) => [block.tool_use_id, { content: block.content, isError: block.is_error === true }]),
    ]),
    decisions: Object.fromEntries(
      all('approval_resolved').map(({ toolCallId, approved, reason, input }) => [
        toolCallId,
        { approved, reason, input },
      ]),
    ),
    needApproval: [...new Set(all('approval_request').map(({ name }) => name))],
    feedback,
    ending: result && isReplayable(result, calls) ? pickEnding(result) : undefined,
  };
}

function pickEnding({ stopReason, text, turns, toolCalls }: Ending): TestCase['ending'] {
  return { stopReason, text, turns, toolCalls };
}

function isReplayable({ stopReason }: Ending, calls: CallEnd[]): boolean {
  if (stopReason === 'error') return calls.at(-1)?.outcome === 'failed';
  return !['aborted', 'suspended', 'stop_condition'].includes(stopReason);
}

function isFromUser(message: Message): boolean {
  return message.role === 'user' && !isBriefing(message);
}

/** The last user message of each request. */
function lastUserMessagesIn(
  entries: readonly Entry[],
  exchangeId: string,
): Map<string, Message['content'] | undefined> {
  const last = new Map<string, Message['content'] | undefined>();
  for (const [llmCallId, { messages = [] }] of requestsIn(entries, exchangeId))
    last.set(llmCallId, structuredClone(messages.findLast(isFromUser)?.content));
  return last;
}

function roundsIn(
  events: TracedEvent[],
  replies: Map<string, Block[]>,
  userMessages: ReturnType<typeof lastUserMessagesIn>,
): Pick<TestCase, 'rounds' | 'feedback'> {
  const rounds: Round[] = [];
  const feedback: string[] = [];
  let last: CallEnd | undefined;
  for (const event of events) {
    if (event.type === 'llm_call_end' && event.outcome !== 'aborted') {
      last = event;
      const userMessage = event.purpose === 'compaction' ? undefined : userMessages.get(event.llmCallId);
      rounds.push({ userMessage, reply: scripted(event, replies.get(event.llmCallId) ?? []) });
    }
    const round = rounds.at(-1);
    if (event.type !== 'turn_start' || !('content' in event) || !round || !last) continue;
    if (event.source === 'steering') round.steering = [...(round.steering ?? []), event.content];
    const isAnswer = last.stopReason === 'end_turn' && textOf(replies.get(last.llmCallId) ?? []).trim() !== '';
    if (event.source === 'nudge' && isAnswer) feedback.push(textOf(event.content));
  }
  return { rounds, feedback };
}

/** A failure in mid-stream has no status, and is played as one that is retried as it was. */
function scripted({ error, stopReason, usage }: CallEnd, blocks: Block[]): Round['reply'] {
  if (error && stopReason === null)
    return { status: error.status ?? 529, errorCode: error.code, message: error.message };
  return {
    // A signature binds to the request, so the fake API signs the thinking afresh.
    content: blocks.map((block) => (block.type === 'thinking' ? { thinking: block.thinking } : block)),
    stop: stopReason,
    usage: {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_input_tokens: usage.cacheReadTokens,
      cache_creation_input_tokens: usage.cacheWriteTokens,
    },
  };
}

/** A trace does not hold an agent's options, so these are the ones that its events imply. */
function optionsFor(events: TracedEvent[], calls: CallEnd[], result: Ending | undefined): Record<string, unknown> {
  const starts = events.filter((event) => event.type === 'llm_call_start');
  const [model, ...fallbackModels] = new Set(starts.map((event) => event.model));
  let [failures, attempts] = [0, 1];
  for (const index of calls.keys()) {
    failures = starts[index]?.model === starts[index - 1]?.model && calls[index - 1]?.error ? failures + 1 : 0;
    attempts = Math.max(attempts, failures + 1);
  }
  const summarised = calls.flatMap(({ purpose }, index) => (purpose === 'compaction' ? [calls[index - 1]?.usage] : []));
  const sizes = summarised.map((usage) => (usage ? totalInputTokens(usage) + usage.outputTokens : 0));
  const isLimited = result?.stopReason === 'max_turns' || result?.stopReason === 'stop_condition';
  return {
    model,
    fallbackModels: fallbackModels.length > 0 ? fallbackModels : undefined,
    retry: { attempts, baseDelayMs: 0 },
    maxToolResultChars: Number.MAX_SAFE_INTEGER,
    maxTurns: isLimited ? result.turns : undefined,
    wrapUp: calls.some(({ purpose }) => purpose === 'wrap_up') || undefined,
    compaction: sizes.length > 0 ? { atTokens: Math.max(1, Math.min(...sizes)) } : undefined,
  };
}
