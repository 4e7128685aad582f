import type { AnyEventObject } from 'xstate';
import { agentBehind } from '../../agent/lookup.ts';
import type { LlmCallInput } from '../../api/report.ts';
import { promptProblem } from '../../history/input.ts';
import { blocksOf, isToolUse, type Message, type ToolUse } from '../../history/message.ts';
import { findViolation } from '../../history/rules.ts';
import { canonical } from '../../json/text.ts';
import type { EventBody } from '../../ledger/events.ts';
import type { Brief } from '../../ledger/fact.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import type { Settlement } from '../../ledger/tool-outcome.ts';
import type { WorkflowEvent, WorkflowState } from '../../ledger/workflow.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import { violate } from './invariants.ts';

/** How every result that a tool itself gave begins, which tells it from one that the loop made up. */
export const TOOL_SAYS = 'The tool says:';

const REPLY: Message = { role: 'assistant', content: 'A reply.' };

interface CallSeen {
  gate?: 'gated' | 'asked' | 'approved' | 'denied';
  /** The inputs that came with the approval, which may only echo the request. */
  inputs?: string[];
  run?: 'started' | 'succeeded' | 'failed';
  /** For a result from outside: `given` means that a valid one has been sent. */
  wait?: 'asked' | 'given' | 'over';
  /** `beforeLlmCall` did not offer its tool. */
  isWithheld?: true;
  /** What its workflow is to be told. */
  ending?: Pick<Settlement, 'output' | 'isUncertain'>;
}

/** What has been seen of one Exchange from outside. The invariants trust this, and not what the chart says of itself. */
export interface Monitor {
  /** The Exchange's place among those on its path, from 1. */
  serial: number;
  maxTurns: number;
  /** The replies that were an answer or asked for tools. */
  turns: number;
  stop: 'abort' | 'suspend' | null;
  /** Steering that was sent and has not been delivered. */
  owed: number;
  /** The calls since the last request. */
  calls: Readonly<Record<string, CallSeen>>;
  /** The turns, LlmCalls and tool calls whose end has yet to be announced. */
  spans: readonly string[];
  /** What `beforeLlmCall` said of the generation in hand. */
  brief: Brief | null;
  refusesSystem: boolean;
  /** `stopWhen` or `beforeLlmCall` has said to stop. */
  isToldToStop: boolean;
  workflow: WorkflowState | undefined;
  /** The governed call that has started and has no result, and the host's events that wait for it. */
  flight: { id: string; input: unknown } | null;
  queued: readonly WorkflowEvent[];
}

export const NEW_MONITOR: Monitor = {
  serial: 0,
  maxTurns: 0,
  turns: 0,
  stop: null,
  owed: 0,
  calls: {},
  spans: [],
  brief: null,
  refusesSystem: false,
  isToldToStop: false,
  workflow: undefined,
  flight: null,
  queued: [],
};

export function withCall(monitor: Monitor, id: string, seen: CallSeen): Monitor {
  return { ...monitor, calls: { ...monitor.calls, [id]: { ...monitor.calls[id], ...seen } } };
}

/** The id of the call for which a sub-agent asks approval. */
export function nestedId(toolCallId: string): string {
  return `sub_${toolCallId}`;
}

/** New listeners have heard nothing begin, and a result that was not judged is gone. */
export function afterRestore(monitor: Monitor): Monitor {
  const given = Object.keys(monitor.calls).filter((id) => monitor.calls[id]?.wait === 'given');
  return given.reduce((seen, id) => withCall(seen, id, { wait: 'asked' }), { ...monitor, spans: [] } as Monitor);
}

export function afterBrief(monitor: Monitor, brief: Brief): Monitor {
  if (monitor.brief) violate('brief', 'It was asked again, and the model had not replied.');
  return { ...monitor, brief };
}

export function afterHostEvent(monitor: Monitor, event: AnyEventObject): Monitor {
  const { type, prompt, toolCallId, input, rawInput } = event;
  if (type === 'abort' || (type === 'suspend' && !monitor.stop)) return { ...monitor, stop: type };
  if (type === 'steer' && !promptProblem(prompt)) return { ...monitor, owed: monitor.owed + 1 };
  if (type === 'workflow' && monitor.flight) return { ...monitor, queued: [...monitor.queued, event.event] };
  if ((type !== 'approve' && type !== 'deny') || monitor.calls[toolCallId]?.gate !== 'asked') return monitor;
  if (type === 'deny') return withCall(monitor, toolCallId, { gate: 'denied' });
  const inputs = [input, rawInput].flatMap((each) => (each === undefined ? [] : canonical(each)));
  return withCall(monitor, toolCallId, { gate: 'approved', inputs });
}

export function afterRequest(
  monitor: Monitor,
  { purpose, model, messageCount }: LlmCallInput,
  ledger: Ledger,
  briefing: readonly Message[],
  asksForBrief: boolean,
): Monitor {
  const { maxTurns, turns, brief } = monitor;
  if (purpose === 'reply' && monitor.isToldToStop) violate('stop', `Turn ${turns + 1} began.`);
  if (asksForBrief && purpose !== 'compaction') {
    if (!brief) violate('brief', 'A request went out, and it had not been asked.');
    if (brief.model && ledger.attempt.fallbacks === 0 && model !== brief.model)
      violate('brief', `The request is for ${model}.`);
    const isTold =
      canonical(ledger.brief?.tools) === canonical(brief.tools) &&
      (ledger.brief?.guidance ?? '').endsWith(brief.guidance ?? '');
    if (!isTold) violate('brief', `The request is written from ${JSON.stringify(ledger.brief)}.`);
  }
  if (purpose === 'reply' && maxTurns > 0 && turns >= maxTurns)
    violate('maxTurns', `Turn ${turns + 1} began, and maxTurns is ${maxTurns}.`);
  checkResults(monitor, ledger.messages);
  const messages = ledger.messages.slice(0, messageCount);
  const sent = briefing.length > 0 ? [...messages, ...briefing, REPLY] : messages;
  if (monitor.refusesSystem && sent.some(({ role }) => role === 'system'))
    violate('validRequest', 'It has a system message, which the model has refused.');
  const problem = problemIn(sent);
  if (problem) violate('validRequest', problem);
  if (purpose !== 'compaction' && messages.at(-1)?.role !== 'user' && ledger.phase !== 'paused')
    violate('validRequest', 'The request does not end in a user message.');
  return { ...monitor, calls: {} };
}

export function afterToolStart(monitor: Monitor, call: ToolUse, config: AgentConfig, edit: unknown): Monitor {
  const { id, name, input } = call;
  const tool = config.tools.get(name);
  const { gate, inputs, run, isWithheld } = monitor.calls[id] ?? {};
  if (isWithheld) violate('offer', `${name} (${id}) started, and beforeLlmCall had not offered it.`);
  if (config.governor?.tools.includes(name) && monitor.flight?.id !== id)
    violate('offer', `${name} (${id}) started, and its workflow had not taken it.`);
  const isRepeatable = tool && (tool.readOnly || tool.idempotent || agentBehind(tool.run));
  if (run && !(run === 'started' && isRepeatable)) violate('atMostOnce', `${name} (${id}) started again.`);
  if ((gate || tool?.needsApproval === true) && gate !== 'approved')
    violate('approval', `${name} (${id}) started, and was ${gate === 'denied' ? 'denied' : 'never approved'}.`);
  const approved = inputs?.find((each) => each !== canonical(input)) ?? canonical(input);
  if (canonical(edit ?? input) !== approved)
    violate('approval', `${name} (${id}) started without the input ${approved}.`);
  return withCall(monitor, id, { run: 'started' });
}

export function afterAnnouncement(monitor: Monitor, event: EventBody): Monitor {
  switch (event.type) {
    case 'turn_start': {
      const isSteering = 'source' in event && event.source === 'steering';
      if (isSteering && monitor.owed === 0) violate('steering', 'Steering was delivered a second time.');
      return opened({ ...monitor, owed: monitor.owed - Number(isSteering) }, `the ${event.actor} turn`);
    }
    case 'turn_end':
      return closed(monitor, `the ${event.actor} turn`);
    case 'llm_call_start':
      return opened(monitor, 'an LlmCall');
    case 'llm_call_end':
      return closed(monitor, 'an LlmCall');
    case 'tool_call':
      return opened(monitor, event.toolCallId);
    case 'tool_end':
      if (event.outcome === 'not_run' && monitor.calls[event.toolCallId]?.run)
        violate('oneResult', `${event.name} (${event.toolCallId}) started, and was answered "not run".`);
      return closed(event.outcome === 'suspended' ? monitor : withoutGate(monitor, event.toolCallId), event.toolCallId);
    case 'approval_request':
      return monitor.calls[event.toolCallId]?.gate === 'gated'
        ? withCall(monitor, event.toolCallId, { gate: 'asked' })
        : monitor;
    case 'result_request':
      return monitor.calls[event.toolCallId]?.wait ? monitor : withCall(monitor, event.toolCallId, { wait: 'asked' });
    default:
      return monitor;
  }
}

/** Throws if a call that waits for its result is answered without one, though nothing has stopped it. */
export function checkWaits({ calls, stop, isToldToStop }: Monitor, events: readonly EventBody[]): void {
  for (const event of events) {
    if (event.type !== 'tool_end' || stop === 'abort' || isToldToStop || event.outcome === 'suspended') continue;
    const { wait, run } = calls[event.toolCallId] ?? {};
    if (wait && !run)
      violate('result', `${event.name} (${event.toolCallId}) had no result yet, and ended as ${event.outcome}.`);
  }
}

/** `kept` is the steering that a store holds for the next `resume`. */
export function checkEnd(monitor: Monitor, result: ExchangeResult, kept: number): void {
  const { maxTurns, owed, spans } = monitor;
  const { messages, stopReason, turns, undelivered } = result;
  if (maxTurns > 0 && (turns > maxTurns || (stopReason === 'max_turns' && turns < maxTurns)))
    violate('maxTurns', `It stopped with ${stopReason} after ${turns} turn(s), and maxTurns is ${maxTurns}.`);
  checkResults(monitor, messages);
  const problem = problemIn([...messages, { role: 'user', content: 'Go on.' }]);
  if (problem) violate('continuable', `After ${stopReason}, ${problem}`);
  if (undelivered.length + kept !== owed)
    violate('steering', `${owed} had not been delivered, ${undelivered.length} came back and ${kept} are stored.`);
  // If the last write failed, the log still has the call in flight, and the next process sends its outcome.
  if (monitor.flight && stopReason !== 'suspended' && result.error?.code !== 'store_failed')
    violate('outcome', `The Exchange ended, and ${monitor.flight.id} has sent no outcome.`);
  if (canonical(result.workflow) !== canonical(monitor.workflow))
    violate('workflow', `The result has it in ${JSON.stringify(result.workflow?.value)}.`);
  if (spans.length > 0) violate('events', `The Exchange ended, and ${spans[0]} did not.`);
}

function checkResults({ calls }: Monitor, messages: readonly Message[]): void {
  const blocks = messages.flatMap(({ content }) => blocksOf(content));
  const results = blocks.filter((block) => block.type === 'tool_result');
  for (const { id, name } of blocks.filter(isToolUse)) {
    const own = results.filter((result) => result.tool_use_id === id);
    if (own.length !== 1) violate('oneResult', `${name} (${id}) has ${own.length} results.`);
    const run = calls[id]?.run;
    const { content, is_error = false } = own[0] ?? {};
    if (run !== 'succeeded' && run !== 'failed') continue;
    if (!String(content).startsWith(TOOL_SAYS) || is_error !== (run === 'failed'))
      violate('oneResult', `${name} (${id}) ${run}, and its result is ${JSON.stringify(content)}.`);
  }
}

function problemIn(messages: readonly Message[]): string | undefined {
  const violation = findViolation(messages);
  return violation && `messages[${violation.index}] ${violation.problem}.`;
}

/** A call that has its result waits for nothing, and neither does its sub-agent. */
function withoutGate(monitor: Monitor, id: string): Monitor {
  const { [id]: own, [nestedId(id)]: _, ...others } = monitor.calls;
  return { ...monitor, calls: own?.run ? { ...others, [id]: { run: own.run } } : others };
}

function opened(monitor: Monitor, span: string): Monitor {
  if (monitor.spans.includes(span)) violate('events', `The start of ${span} was announced twice.`);
  return { ...monitor, spans: [...monitor.spans, span].sort() };
}

function closed(monitor: Monitor, span: string): Monitor {
  if (!monitor.spans.includes(span)) violate('events', `The end of ${span} was announced, with no start.`);
  return { ...monitor, spans: monitor.spans.filter((each) => each !== span) };
}
