import * as z from 'zod';
import { graphSchema } from '../chart/saved-graph.ts';
import { type EntryBody, type TracedEvent, VERSION } from './trace.ts';

/** Far above any chart that a person could read, and below one whose layout would take minutes. */
const MAX_STATES = 1000;

/** Every field of a trace that the page reads. */
export function traceSchema(): z.ZodType {
  const text = z.string();
  const texts = z.array(text);
  const index = z.int().nonnegative();
  const size = z.number();
  const blocks = z.array(z.object({ type: text, text: text.optional() }));
  const content = z.union([text, blocks]);
  const error = z.object({ code: text, message: text, status: size.optional() });
  const usage = z.object({ inputTokens: size, outputTokens: size, cacheReadTokens: size, cacheWriteTokens: size });
  const path = z.array(z.union([text, index]));
  const changes = z.array(
    z
      .object({ path, drop: index.optional(), keep: index.optional(), add: z.array(z.unknown()).optional() })
      .refine(({ keep, add }) => (keep === undefined) === (add === undefined), '`keep` and `add` go together'),
  );
  const flags = z.record(text, z.boolean());
  const brief = z.object({ tools: texts, governed: flags, guidance: text, model: text }).partial();
  const delta = { llmCallId: text, text };
  const call = { toolCallId: text, name: text };
  const turn = { actor: z.enum(['user', 'system', 'assistant', 'tool']) };
  const events: Record<TracedEvent['type'], z.ZodRawShape> = {
    exchange_start: { kind: text, resumed: z.boolean(), conversationId: text.optional() },
    turn_start: { ...turn, inputId: text.optional(), source: text.optional(), content: content.optional() },
    llm_call_start: { llmCallId: text, model: text, purpose: text },
    text_delta: delta,
    thinking_delta: delta,
    llm_call_end: {
      llmCallId: text,
      model: text,
      outcome: text,
      stopReason: text.nullable(),
      requestId: text.nullable(),
      timeToFirstTokenMs: size.nullable(),
      durationMs: size,
      usage,
      error: error.optional(),
      citations: z.array(z.object({ cited_text: text.optional() })).optional(),
    },
    retry: { attempt: size, delayMs: size, model: text, error },
    tool_call: call,
    approval_request: call,
    approval_resolved: { toolCallId: text, approved: z.boolean(), reason: text.optional(), by: text.optional() },
    tool_start: call,
    result_request: call,
    result_refused: { toolCallId: text, problem: text },
    server_tool_call: { ...call, llmCallId: text },
    server_tool_result: { toolCallId: text, llmCallId: text, isError: z.boolean() },
    workflow_changed: { event: z.object({ type: text }), workflow: z.object({ status: text }), changes },
    tool_progress: call,
    tool_end: { ...call, outcome: text, isError: z.boolean(), content },
    history_mended: { reason: z.string(), change: z.string() },
    compaction: { llmCallId: text },
    turn_end: turn,
    exchange_end: {
      result: z.object({ stopReason: text, text, turns: index, toolCalls: index, usage, error: error.optional() }),
    },
  };
  const entries: Record<EntryBody['type'], z.ZodRawShape> = {
    actor: { name: text, parent: index.optional(), chart: index },
    step: {
      actor: index,
      event: text,
      active: z.array(z.int()),
      taken: z.array(z.int()),
      changes,
      subject: text.optional(),
      status: text.optional(),
      error: text.optional(),
      offer: z.object({ tools: flags, guidance: text }).optional(),
    },
    event: { event: unionOf(events, { exchangeId: text, parentToolCallId: text.optional() }) },
    request: { exchangeId: text, llmCallId: text, changes, shortened: changes.optional(), brief: brief.optional() },
    reply: { llmCallId: text, blocks },
    rerun: { exchangeId: text, of: text.optional(), changed: texts },
    broken: { invariant: text, detail: text.optional() },
    crash: {},
    cut: {},
  };
  const chart = graphSchema.refine(
    ({ states, transitions }) => states.length <= MAX_STATES && transitions.length <= 5 * MAX_STATES,
    `a chart has at most ${MAX_STATES} states and ${5 * MAX_STATES} transitions`,
  );
  return z.object({
    version: z.literal([1, VERSION]),
    charts: z.array(chart),
    tracks: z.array(z.array(unionOf(entries, { time: size }))),
  });
}

function unionOf(shapes: Record<string, z.ZodRawShape>, shared: z.ZodRawShape): z.ZodType {
  const options = Object.entries(shapes).map(([type, own]) => z.object({ ...shared, ...own, type: z.literal(type) }));
  return z.discriminatedUnion('type', options as [(typeof options)[number]]);
}
