import { openServerCalls } from '../../history/mend.ts';
import { type Block, blocksOf, isToolUse, type Message, type ToolUse } from '../../history/message.ts';
import { NO_USAGE } from '../../ledger/usage.ts';
import type { Failure, LlmCallInput, LlmCallReport } from '../../model/report.ts';
import { labelOf, type Move } from '../move.ts';
import type { Bounds } from './bounds.ts';
import type { Actor, Scene } from './world.ts';
import type { Choice, WorldStep } from './world-step.ts';

const TEXT: Block = { type: 'text', text: 'Some text.' };
const SUMMARY: Block = { type: 'compaction', content: 'A summary.' };

const ENDINGS = {
  answer: { words: 'the model answers', stop: 'end_turn', blocks: [TEXT] },
  tools: { words: 'the reply ends', stop: 'tool_use', blocks: [] },
  toolsFillContext: { words: 'the reply ends, and fills the context', stop: 'tool_use', blocks: [] },
  summary: { words: 'the API writes a summary', stop: 'compaction', blocks: [SUMMARY] },
  noSummary: { words: 'the API writes no summary', stop: 'compaction', blocks: [] },
  empty: { words: 'the model adds nothing', stop: 'end_turn', blocks: [] },
  pause: { words: 'the model pauses in a server tool', stop: 'pause_turn', blocks: [] },
  serverCall: { words: 'the reply ends with a server call still open', stop: 'tool_use', blocks: [] },
  cut: { words: 'max_tokens cuts the reply', stop: 'max_tokens', blocks: [TEXT] },
  refusal: { words: 'the model refuses', stop: 'refusal', blocks: [] },
  overflow: { words: 'the reply overflows the context', stop: 'model_context_window_exceeded', blocks: [TEXT] },
  malformed: { words: 'schema enforcement fails', stop: 'schema_enforcement_failed', blocks: [TEXT] },
  unknown: { words: 'the reply ends for an unknown reason', stop: 'a_new_reason', blocks: [TEXT] },
} satisfies Record<string, Pick<Move, 'words' | 'stop' | 'blocks'>>;

const FAILURES: Record<Bounds['failures'][number], { words: string; isMidStream?: true } & Omit<Failure, 'error'>> = {
  overloaded: { words: 'the API is overloaded', kind: 'transient' },
  longWait: { words: 'the API asks for a wait of days', kind: 'transient', retryAfterMs: 3 * 86_400_000 },
  rejected: { words: 'the API rejects the request', kind: 'fatal' },
  tooLong: { words: 'the API finds the prompt too long', kind: 'overflow' },
  badBlock: { words: 'the API refuses a block of the history', kind: 'fatal' },
  threadLost: { words: 'the API has lost the thread', kind: 'resend' },
  disconnect: { words: 'the connection breaks', kind: 'transient', isMidStream: true },
  stall: { words: 'the stream stalls', kind: 'stall', isMidStream: true },
};

/** What the API may do next with one request. */
export function apiMoves(stream: Actor, scene: Scene, bounds: Bounds): Choice[] {
  const { blocks } = stream.notes;
  const failures = bounds.failures
    .filter((name) => Boolean(FAILURES[name].isMidStream) === Boolean(blocks))
    .filter((name) => name !== 'threadLost' || scene.config.request.thread)
    .map((name) => fail(stream, scene, name));
  if (!blocks) return [respond(stream, scene), ...failures];
  const { purpose } = stream.input as LlmCallInput;
  if (purpose === 'compaction') return [end(stream, scene, 'summary'), end(stream, scene, 'noSummary'), ...failures];
  const calls = blocks.filter(isToolUse).length;
  const endings: (keyof typeof ENDINGS)[] = [
    calls > 0 ? 'tools' : 'answer',
    ...bounds.replies.filter((name) => calls > 0 || name !== 'serverCall'),
  ];
  if (calls > 0 && scene.config.settings.compactAtTokens > 0) endings.push('toolsFillContext');
  const mayCall = purpose === 'reply' && calls < bounds.calls && scene.context.ledger.turns < bounds.turns;
  const names = mayCall ? (bounds.tools ?? [...scene.config.tools.keys()]) : [];
  return [
    ...endings.map((name) => end(stream, scene, name)),
    ...names.map((name) => call(stream, scene, name, bounds)),
    ...failures,
  ];
}

/** A cancelled stream hands back what it has. */
export function cancelStream(step: WorldStep, stream: Actor, scene: Scene): void {
  step.answer(stream, { type: 'stream.failed', report: reportOf(stream, scene, 'aborted') });
}

/** A reply opens with the results of the server calls that the last one left open. */
function respond(stream: Actor, { context }: Scene): Choice {
  const blocks = [...openServerCalls(context.ledger.messages).ids].map(
    (id): Block => ({ type: 'web_search_tool_result', tool_use_id: id, content: [] }),
  );
  return {
    move: { type: 'api.respond', words: 'a reply begins', blocks },
    make(step) {
      step.note(stream.ref, { blocks });
      step.answer(stream, { type: 'stream.opened' });
    },
  };
}

/** Text follows each call, since a call is known to be whole only when the next block opens. */
function call(stream: Actor, { config, context, witness }: Scene, name: string, { inputs }: Bounds): Choice {
  const before = stream.notes.blocks ?? [];
  const earlier = before.filter(isToolUse);
  const turn = context.ledger.turns + 1;
  const id = `call_${witness.serial}_${turn}_${earlier.length + 1}`;
  const use: ToolUse = { type: 'tool_use', id, name, input: Object.hasOwn(inputs, name) ? inputs[name] : { turn } };
  return {
    move: { type: 'api.call', words: `the model calls ${labelOf(use)}`, blocks: [use, TEXT] },
    make(step) {
      step.note(stream.ref, { blocks: [...before, use, TEXT] });
      if ([...earlier, use].every((each) => config.tools.get(each.name)?.readOnly))
        step.answer(stream, { type: 'stream.toolCall', index: earlier.length, call: use });
    },
  };
}

function end(stream: Actor, scene: Scene, name: keyof typeof ENDINGS): Choice {
  const { words, stop } = ENDINGS[name];
  const id = `search_${scene.witness.serial}_${scene.context.ledger.llmCalls.length}`;
  const blocks: Block[] =
    name === 'pause' || name === 'serverCall'
      ? [{ type: 'server_tool_use', id, name: 'web_search', input: {} }]
      : ENDINGS[name].blocks;
  return {
    move: { type: `api.${name}`, words, blocks, stop },
    make(step) {
      const report = reportOf(stream, scene, 'completed');
      report.call.stopReason = stop;
      report.blocks = [...report.blocks, ...blocks];
      if (name === 'toolsFillContext') report.contextTokens = scene.config.settings.compactAtTokens;
      if (report.call.purpose === 'reply' && (name === 'answer' || stop === 'tool_use'))
        step.see(stream.ref, (witness) => ({ ...witness, turns: witness.turns + 1 }));
      step.answer(stream, { type: 'stream.completed', report });
    },
  };
}

function fail(stream: Actor, scene: Scene, name: keyof typeof FAILURES): Choice {
  const { words, kind, retryAfterMs } = FAILURES[name];
  const failure: Failure = { kind, retryAfterMs, error: { code: name, message: words } };
  if (name === 'badBlock')
    failure.complaint = { about: 'content', places: [refusedBlock(scene.context.ledger.messages)] };
  return {
    move: { type: `api.${name}`, words },
    make: (step) =>
      step.answer(stream, { type: 'stream.failed', report: { ...reportOf(stream, scene, 'failed'), failure } }),
  };
}

/** The end of the last reply, or the prompt if there is no reply. */
export function refusedBlock(messages: readonly Message[]): [number, number] {
  const index = Math.max(
    0,
    messages.findLastIndex(({ role }) => role === 'assistant'),
  );
  return [index, blocksOf(messages[index]?.content).length - 1];
}

function reportOf(
  { input, notes }: Actor,
  { context }: Scene,
  outcome: LlmCallReport['call']['outcome'],
): LlmCallReport {
  const { llmCallId, purpose, model } = input as LlmCallInput;
  const { exchangeId } = context.ledger;
  const measures = { usage: NO_USAGE, requestId: null, timeToFirstTokenMs: null, durationMs: 0 };
  return {
    call: { llmCallId, exchangeId, purpose, model, outcome, stopReason: null, ...measures },
    blocks: notes.blocks ?? [],
    contextTokens: 0,
    endedAt: 0,
    jitter: 0,
  };
}
