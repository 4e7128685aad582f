import * as z from 'zod';
import type { Prefix } from '../../api/request.ts';
import { EXCHANGE_KINDS } from '../../history/input.ts';
import { isObject } from '../../json/is-object.ts';
import type { Fact } from '../../ledger/fact.ts';
import { newId } from '../../new-id.ts';
import { ConversationError } from '../errors.ts';
import type { ConversationStatus, StoredRecord } from '../store.ts';

/** Version 2 only adds types and optional fields, so a record of version 1 is read as it is. */
const FORMAT_VERSION = 2;

/** What a record says. Only release 0.1 wrote `probe` and `alive`, which change nothing. */
export type Entry =
  | Fact
  | ({ type: 'prefix_set' } & Prefix)
  | { type: 'sub_agent'; toolCallId: string; entry: Entry }
  | { type: 'probe' }
  | { type: 'alive' };

export type LogRecord = Entry & { v: number; n: number; time: number; status: ConversationStatus };

/** The records for `entries`, the first of which goes at position `length`. */
export function toRecords(entries: readonly Entry[], length: number): StoredRecord[] {
  const time = Date.now();
  return entries.map((entry, offset) => ({
    v: FORMAT_VERSION,
    n: length + offset,
    time,
    status: statusAfter(entry),
    ...entry,
  }));
}

/** Two processes can write equal records in the same millisecond. A random id lets each tell whose went in. */
export function withWriterId<Record extends object>(record: Record): Record {
  return { ...record, writer: newId().slice(1, 7) };
}

/** Tells this log from a deleted one with the same id, by when it began and with which Exchange. */
export function originOf(records: readonly (LogRecord | StoredRecord)[]): string {
  const first = records.find(({ type }) => type === 'exchange_started') as { time?: number; exchangeId?: string };
  // As JSON, since a host's id may hold what a database cannot.
  return JSON.stringify([first?.time, first?.exchangeId]);
}

export function statusAfter(entry: Entry): ConversationStatus {
  const { type } = entry;
  if (type === 'workflow_changed' && entry.isIdle) return 'idle';
  return type === 'exchange_ended' ? 'idle' : type === 'exchange_suspended' ? 'suspended' : 'running';
}

/** What an entry says, however deep in sub-agents it lies. */
export function innermost(entry: Entry): Entry {
  return entry.type === 'sub_agent' ? innermost(entry.entry) : entry;
}

let schema: z.ZodType | undefined;

/** Checks a loaded record, and returns it untouched: the order of its keys is part of the cached prefix. */
export function readRecord(id: string, record: unknown, position: number): LogRecord {
  if (isObject(record) && typeof record.v === 'number' && record.v > FORMAT_VERSION) {
    const found = `Record ${position} of conversation ${JSON.stringify(id)} has format version ${record.v}`;
    throw new ConversationError(
      'newer_record',
      `${found}, and this turnchart reads up to ${FORMAT_VERSION}. Upgrade turnchart.`,
    );
  }
  if (!isObject(record) || (record.v !== 1 && record.v !== FORMAT_VERSION))
    throw damaged(id, position, 'it has no format version');
  if (record.n !== position)
    throw damaged(id, position, `it says that it is record ${record.n}, so one is missing or doubled`);
  schema ??= entrySchema();
  const { error } = schema.safeParse(record);
  if (error) throw damaged(id, position, z.prettifyError(error).replaceAll(/\s+/g, ' '));
  if (record.status !== statusAfter(record as Entry) || typeof record.time !== 'number') {
    throw damaged(id, position, 'its time is missing, or its status does not follow from its type');
  }
  return record as LogRecord;
}

export function damaged(id: string, position: number, why: string): ConversationError {
  return new ConversationError(
    'damaged_record',
    `Record ${position} of conversation ${JSON.stringify(id)} is damaged: ${why}. Restore the conversation from a backup, or delete it.`,
  );
}

function entrySchema(): z.ZodType {
  const text = z.string();
  const size = z.number().nonnegative();
  const blocks = z.array(z.object({ type: text }));
  const content = z.union([text, blocks]);
  const messages = z.array(z.object({ role: z.enum(['user', 'assistant', 'system']), content: content.optional() }));
  const error = z.object({ code: text, message: text }).optional();
  const limits = ['max_turns', 'no_progress', 'stop_condition'] as const;
  const usage = z.object({ inputTokens: size, outputTokens: size, cacheReadTokens: size, cacheWriteTokens: size });
  const at = z.array(size).min(1);
  const edit = z.union(
    [{ note: text, to: size.optional() }, { keep: size }, { omit: text }].map((how) => z.object({ at, ...how })),
  );
  const patch: z.ZodType = z.union([
    z.object({ keys: z.array(z.tuple([text, z.lazy(() => patch).optional()])) }),
    z.object({ items: z.array(z.tuple([size, z.union([size, z.lazy(() => patch)])])) }),
    z.object({ append: text }),
    z.object({ set: z.unknown().refine((value) => value !== undefined) }),
  ]);
  const event = z.object({ type: text });
  const fields: Record<Entry['type'], z.ZodRawShape> = {
    prefix_set: { system: content.optional(), tools: z.array(z.object({})) },
    sub_agent: { toolCallId: text, entry: z.lazy(() => entry) },
    probe: {},
    alive: {},
    history_imported: { messages, contextTokens: size },
    thinking_dropped: {},
    exchanges_replaced: { exchangeIds: z.array(text), keep: size, tail: messages, contextTokens: size },
    forked: { isGuarded: z.boolean() },
    tools_retired: { names: z.array(text) },
    exchange_started: {
      exchangeId: text,
      kind: z.enum(EXCHANGE_KINDS),
      content,
      maxTurns: size,
      at: size,
      container: text.optional(),
    },
    steering_accepted: { content, id: text.optional() },
    input_delivered: { quoted: z.literal(true).optional() },
    notified: { id: text, content },
    nudged: { reason: z.enum(['cut', 'empty', 'invalid_output', 'feedback', 'warning', 'wrap_up']), text },
    briefed: {
      brief: z.object({ tools: z.array(text).optional(), guidance: text.optional(), model: text.optional() }),
    },
    llm_call_ended: {
      call: z.object({
        llmCallId: text,
        exchangeId: text,
        model: text,
        outcome: z.enum(['completed', 'failed', 'aborted']),
        usage,
        error,
      }),
      reply: z
        .object({
          kind: z.enum(['answer', 'tools', 'empty', 'paused', 'cut', 'refused', 'overflow', 'partial', 'final']),
          content: blocks,
          briefing: messages.optional(),
          contextTokens: size,
        })
        .optional(),
      failure: z.object({ kind: text, error: error.unwrap() }).optional(),
      callIds: z.array(text).optional(),
    },
    retry_planned: { fallbacks: size, model: text, delayMs: size, at: size },
    compaction_ended: { summary: blocks, replaced: size },
    approval_requested: { index: size, request: z.object({ toolCallId: text, name: text }) },
    approval_decided: { decision: z.object({ toolCallId: text, approved: z.boolean() }) },
    tool_started: { index: size },
    tool_parked: { index: size },
    result_requested: { index: size, request: z.object({ toolCallId: text, name: text, deadline: size.optional() }) },
    result_judged: { toolCallId: text, verdict: z.enum(['taken', 'invalid', 'unwanted', 'withdrawn']) },
    workflow_changed: { event, patch, index: size.optional() },
    workflow_event_queued: { event },
    workflow_event_refused: {},
    tool_ended: {
      index: size,
      outcome: text,
      result: z.object({ type: z.literal('tool_result'), tool_use_id: text, content }),
    },
    tool_turn_ended: {},
    answer_reviewed: { objection: z.object({ reason: z.enum(['invalid_output', 'feedback']), text }).optional() },
    progress_checked: { stop: z.boolean() },
    limit_reached: { limit: z.enum(limits) },
    history_mended: { keep: size, tail: messages },
    history_edited: { reason: text, change: text, edits: z.array(edit), isTrial: z.boolean() },
    abort_requested: {},
    fault_raised: { error: error.unwrap() },
    exchange_suspended: {},
    exchange_resumed: {},
    exchange_ended: {
      stopReason: z.enum([...limits, 'end_turn', 'aborted', 'max_tokens', 'refusal', 'context_overflow', 'error']),
      error,
    },
  };
  const options = Object.entries(fields).map(([type, shape]) => z.object({ type: z.literal(type), ...shape }));
  const entry: z.ZodType = z.discriminatedUnion('type', options as [(typeof options)[number]]);
  return entry;
}
