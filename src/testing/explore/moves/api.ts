import type { Failure, LlmCallInput, LlmCallReport } from '../../../api/report.ts';
import { type Block, blocksOf, isToolUse, type Message, type ToolUse } from '../../../history/message.ts';
import { openServerCalls } from '../../../history/tail.ts';
import { NO_USAGE, type Usage } from '../../../ledger/usage.ts';
import type { ScriptedError } from '../../fake/script.ts';
import { labelOf, type Move } from '../../report/move.ts';
import type { Bounds } from '../bounds.ts';
import { withCall } from '../monitor.ts';
import type { Answer } from '../played-values.ts';
import type { Actor, ExchangeView } from '../world.ts';
import type { Choice, WorldStep } from '../world-step.ts';
import { mayAskHost } from './tools.ts';

const TEXT: Block = { type: 'text', text: 'Some text.' };
const SUMMARY: Block = { type: 'compaction', content: 'A summary.' };

/** Enough for a host that keeps a budget to come to the end of it. */
export const REPLY_USAGE: Usage = { ...NO_USAGE, inputTokens: 5000, outputTokens: 1000 };

const ENDINGS = {
  answer: { words: 'the model answers', stop: 'end_turn', blocks: [] },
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

/** These bring no reply, so the generation is not over. */
const ASKED_AGAIN: (keyof typeof ENDINGS)[] = ['overflow', 'malformed', 'unknown'];

interface ApiFailure extends Omit<Failure, 'error'> {
  words: string;
  /** The response that brings it about. Without one, it breaks a stream. */
  http?: ScriptedError & { type: string };
}

const BAD_REQUEST = { status: 400, type: 'invalid_request_error' };

const FAILURES: Record<Bounds['failures'][number], ApiFailure> = {
  overloaded: { words: 'the API is overloaded', kind: 'transient', http: { status: 529, type: 'overloaded_error' } },
  longWait: {
    words: 'the API asks for a wait of days',
    kind: 'transient',
    retryAfterMs: 3 * 86_400_000,
    http: { status: 429, type: 'rate_limit_error', headers: { 'retry-after': '259200' } },
  },
  rejected: { words: 'the API rejects the request', kind: 'fatal', http: { status: 403, type: 'permission_error' } },
  tooLong: {
    words: 'the API finds the prompt too long',
    kind: 'overflow',
    // By these figures no cut would help. What a mend cuts depends on sizes, which the model does not know.
    http: { ...BAD_REQUEST, message: 'input and max_tokens exceed context limit: 900 + 200000 > 200000' },
  },
  badBlock: { words: 'the API refuses a block of the history', kind: 'fatal', http: BAD_REQUEST },
  noSystemRole: {
    words: 'the API says that the model takes no system messages',
    kind: 'fatal',
    complaint: { about: 'system_role' },
    http: { ...BAD_REQUEST, message: "role 'system' is not supported on this model" },
  },
  threadLost: {
    words: 'the API has lost the thread',
    kind: 'resend',
    http: { status: 404, type: 'not_found_error', errorCode: 'thread_not_found' },
  },
  disconnect: { words: 'the connection breaks', kind: 'transient' },
  stall: { words: 'the stream stalls', kind: 'stall' },
};

/** A call that the model may make. `isOneOfMany` says that the tool's name alone does not tell which. */
export interface Call {
  name: string;
  input: unknown;
  isOneOfMany?: boolean;
}

/** What the API may do next with one request. */
export function apiMoves(stream: Actor, view: ExchangeView, bounds: Bounds): Choice[] {
  const { blocks } = stream.notes;
  const failures = bounds.failures
    .filter((name) => Boolean(FAILURES[name].http) !== Boolean(blocks))
    .filter((name) => name !== 'threadLost' || view.config.request.thread)
    .filter((name) => name !== 'noSystemRole' || hasSystemMessage(stream, view))
    .map((name) => fail(stream, view, name));
  if (!blocks) return [respond(stream, view), ...failures];
  const { purpose } = stream.input as LlmCallInput;
  if (purpose === 'compaction') return [end(stream, view, 'summary'), end(stream, view, 'noSummary'), ...failures];
  const calls = blocks.filter(isToolUse).length;
  const answers = calls > 0 ? [] : view.values.answersOf(view.names, view.config);
  const endings: (keyof typeof ENDINGS)[] = bounds.replies.filter((name) => calls > 0 || name !== 'serverCall');
  if (calls > 0) endings.unshift('tools');
  if (calls > 0 && view.config.settings.compactAtTokens > 0) endings.push('toolsFillContext');
  const mayCall = purpose === 'reply' && calls < bounds.calls && view.context.ledger.turns < bounds.turns;
  return [
    ...answers.map((answer) => end(stream, view, 'answer', answer, answers.length > 1)),
    ...endings.map((name) => end(stream, view, name)),
    ...(mayCall ? callsOf(view, bounds) : []).map((call) => makeCall(stream, view, call)),
    ...failures,
  ];
}

function hasSystemMessage({ input, notes: { briefing = [] } }: Actor, { context }: ExchangeView): boolean {
  const sent = context.ledger.messages.slice(0, (input as LlmCallInput).messageCount);
  return [...sent, ...briefing].some(({ role }) => role === 'system');
}

export function callsOf({ config, context, values }: ExchangeView, bounds: Bounds): Call[] {
  return (bounds.tools ?? [...config.tools.keys()]).flatMap((name) => {
    const inputs = values.inputsOf(name, config.tools.get(name), mayAskHost(config, name), context.ledger.turns + 1);
    return inputs.map(({ raw }) => ({ name, input: raw, isOneOfMany: inputs.length > 1 }));
  });
}

/** A cancelled stream hands back what it has. */
export function cancelStream(step: WorldStep, stream: Actor, view: ExchangeView): void {
  step.answer(stream, { type: 'stream.failed', report: reportOf(stream, view, 'aborted') });
}

/** A reply opens with the results of the server calls that the last one left open. */
function respond(stream: Actor, { context, monitor }: ExchangeView): Choice {
  const blocks = [...openServerCalls(context.ledger.messages).ids].map(
    (id): Block => ({ type: 'web_search_tool_result', tool_use_id: id, content: [] }),
  );
  return {
    move: { type: 'api.respond', words: 'a reply begins', blocks },
    serial: monitor.serial,
    make(step) {
      step.note(stream.ref, { blocks });
      step.answer(stream, { type: 'stream.opened' });
    },
  };
}

/** Text follows each call, since a call is known to be whole only when the next block opens. */
export function makeCall(
  stream: Actor,
  { config, context, monitor }: ExchangeView,
  { name, input, isOneOfMany }: Call,
): Choice {
  const before = stream.notes.blocks ?? [];
  const earlier = before.filter(isToolUse);
  const turn = context.ledger.turns + 1;
  const id = `call_${monitor.serial}_${turn}_${earlier.length + 1}`;
  const use: ToolUse = { type: 'tool_use', id, name, input };
  return {
    move: {
      type: 'api.call',
      words: `the model calls ${labelOf(use)}${isOneOfMany ? ` with ${JSON.stringify(input)}` : ''}`,
      blocks: [use, TEXT],
    },
    serial: monitor.serial,
    make(step) {
      step.note(stream.ref, { blocks: [...before, use, TEXT] });
      if (monitor.brief?.tools?.includes(name) === false)
        step.see(stream.ref, (seen) => withCall(seen, id, { isWithheld: true }));
      if ([...earlier, use].every((each) => config.tools.get(each.name)?.readOnly))
        step.answer(stream, { type: 'stream.toolCall', index: earlier.length, call: use });
    },
  };
}

function end(
  stream: Actor,
  view: ExchangeView,
  name: keyof typeof ENDINGS,
  answer?: Answer,
  isOneOfMany?: boolean,
): Choice {
  const { stop } = ENDINGS[name];
  const words = ENDINGS[name].words + (isOneOfMany ? ` ${answer?.text}` : '');
  const id = `search_${view.monitor.serial}_${view.context.ledger.llmCalls.length}`;
  const blocks: Block[] =
    name === 'pause' || name === 'serverCall'
      ? [{ type: 'server_tool_use', id, name: 'web_search', input: {} }]
      : answer
        ? [{ type: 'text', text: answer.text }]
        : ENDINGS[name].blocks;
  return {
    move: { type: `api.${name}`, words, blocks, stop },
    serial: view.monitor.serial,
    make(step) {
      const report = reportOf(stream, view, 'completed');
      report.call.stopReason = stop;
      report.blocks = [...report.blocks, ...blocks];
      if (name === 'toolsFillContext') report.contextTokens = view.config.settings.compactAtTokens;
      if (report.call.purpose === 'reply' && (name === 'answer' || stop === 'tool_use'))
        step.see(stream.ref, (monitor) => ({ ...monitor, turns: monitor.turns + 1 }));
      if (report.call.purpose !== 'compaction' && !ASKED_AGAIN.includes(name))
        step.see(stream.ref, (monitor) => (monitor.brief ? { ...monitor, brief: null } : monitor));
      if (view.config.output) step.note(view.ref, { answer: report.call.purpose === 'reply' ? answer : undefined });
      step.answer(stream, { type: 'stream.completed', report });
    },
  };
}

function fail(stream: Actor, view: ExchangeView, name: keyof typeof FAILURES): Choice {
  const { words, http, ...verdict } = FAILURES[name];
  const error = { code: http?.errorCode ?? http?.type ?? name, message: words, status: http?.status };
  const failure: Failure = { ...verdict, error };
  let response = http;
  if (name === 'badBlock') {
    const place = refusedBlock(view.context.ledger.messages);
    failure.complaint = { about: 'content', places: [place] };
    response = { ...BAD_REQUEST, message: `messages.${place[0]}.content.${place[1]}: Input is not allowed here` };
  }
  return {
    move: { type: `api.${name}`, words, response },
    serial: view.monitor.serial,
    isPlayable: name !== 'stall',
    make(step) {
      // The loop then goes back to the agent's own model.
      if (name === 'tooLong' && view.monitor.brief?.model)
        step.see(stream.ref, (monitor) => ({ ...monitor, brief: { ...monitor.brief, model: undefined } }));
      if (name === 'noSystemRole') step.see(stream.ref, (monitor) => ({ ...monitor, refusesSystem: true }));
      step.answer(stream, { type: 'stream.failed', report: { ...reportOf(stream, view, 'failed'), failure } });
    },
  };
}

/** The end of the last reply, or the prompt if there is no reply. */
function refusedBlock(messages: readonly Message[]): [number, number] {
  const index = Math.max(
    0,
    messages.findLastIndex(({ role }) => role === 'assistant'),
  );
  return [index, blocksOf(messages[index]?.content).length - 1];
}

function reportOf(
  { input, notes }: Actor,
  { context }: ExchangeView,
  outcome: LlmCallReport['call']['outcome'],
): LlmCallReport {
  const { llmCallId, purpose, model } = input as LlmCallInput;
  const { exchangeId } = context.ledger;
  const measures = {
    usage: outcome === 'completed' ? REPLY_USAGE : NO_USAGE,
    requestId: null,
    timeToFirstTokenMs: null,
    durationMs: 0,
  };
  return {
    call: { llmCallId, exchangeId, purpose, model, outcome, stopReason: null, ...measures },
    blocks: notes.blocks ?? [],
    briefing: notes.briefing,
    contextTokens: 0,
    endedAt: 0,
    jitter: 0,
  };
}
