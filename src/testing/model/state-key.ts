import type { ExchangeContext } from '../../../machines/exchange/context.ts';
import { summaryLength } from '../../history/compaction.ts';
import { isObject } from '../../history/json.ts';
import { openServerCalls } from '../../history/mend.ts';
import { blocksOf, isToolUse, type Message } from '../../history/message.ts';
import type { Ledger, Round } from '../../ledger/ledger.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import type { Witness } from './witness.ts';
import type { Actor, Model, World } from './world.ts';

/**
 * Two worlds with one key have the same futures. Only what no guard and no invariant reads is left out, field by
 * field, so a field that the charts gain is in the key until someone shows that it need not be.
 */
export function keyOf({ tree, disk, spent, exchanges }: World, { bounds }: Model): string {
  const mayRepeat = Object.keys(bounds.inputs).length > 0;
  const actors = [...tree.values()].map((actor) => `${actor.path}${actorKey(actor, mayRepeat)}`);
  const stored = disk && {
    ...disk,
    log: disk.log && ledgerKey(disk.log, mayRepeat),
    witness: witnessKey(disk.witness),
  };
  return actors.sort().join() + JSON.stringify([stored, Object.entries(spent).sort(), exchanges]);
}

function actorKey({ snapshot, notes, src }: Actor, mayRepeat: boolean): string {
  if (!snapshot) return '';
  const { witness, blocks, job, edit, isWaiting } = notes;
  const { value, status, context, historyValue } = snapshot;
  if (witness && status === 'done') return JSON.stringify([value, context.ledger.stopReason]);
  if (witness) return JSON.stringify([value, witnessKey(witness)]) + exchangeKey(context, mayRepeat);
  if (src === 'llmCall')
    return JSON.stringify([value, job, context.purpose, blocks?.filter(isToolUse).map(({ name }) => name)]);
  // The rest of its context is a copy of what the Exchange knows of the call.
  if (src === 'toolExecution')
    return JSON.stringify([value, job, edit, isWaiting, job !== 'run' && context.hasStartedBefore]);
  const history = Object.values(historyValue).map((nodes) => nodes.map(({ id }) => id));
  return JSON.stringify([value, history, context], inHostContext);
}

function exchangeKey(context: ExchangeContext, mayRepeat: boolean): string {
  const { settings: _, ledger, draft, input, slots, ...rest } = context;
  const opening = input && JSON.stringify(input, inHostContext);
  const parts = [rest, { ...slots, busy: slots.busy.toSorted() }, opening, draft && roundKey(draft, mayRepeat)];
  return JSON.stringify(parts) + ledgerKey(ledger, mayRepeat);
}

/** With `mayRepeat`, which calls failed and how is kept, since the same failure a third time stops an Exchange. */
export function ledgerKey(ledger: Ledger, mayRepeat: boolean): string {
  const { messages, round, llmCalls, streak, trial, callIds, text, usage, inputs, toolRounds, toolCalls, ...rest } =
    ledger;
  const { failures, allFailed, level } = streak;
  const wasCompacting = llmCalls.at(-1)?.purpose === 'compaction';
  const histories = [tailOf(messages), trial?.mends, trial && tailOf(trial.messages)];
  const progress = [mayRepeat && failures, allFailed, level];
  return JSON.stringify([rest, histories, roundKey(round, mayRepeat), progress, wasCompacting]);
}

function roundKey({ calls, states, ...rest }: Round, mayRepeat: boolean): unknown {
  const each = states.map((state, index) => {
    const name = calls[index]?.name;
    if (typeof state === 'string') return [name, state];
    return state.is_error && mayRepeat ? [name, state.content] : state.is_error === true;
  });
  return [each, rest];
}

function witnessKey({ calls, ...rest }: Witness): unknown {
  const seen = Object.entries(calls).flatMap(([id, { gate, inputs = [], run }]) =>
    gate || run ? `${id}:${gate}:${inputs}:${run}` : [],
  );
  return [rest, seen.sort()];
}

/** Of what lies before the last reply, the loop asks only whether a summary could hold it. It was checked when sent. */
function tailOf(messages: readonly Message[]): string {
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const shapes = messages
    .slice(Math.max(0, lastReply))
    .map(({ role, content }) => `${role}:${[...new Set(blocksOf(content).map(({ type }) => type))]}`);
  const isOnlyReply = messages.findIndex(({ role }) => role === 'assistant') === lastReply;
  const hasShorterSummary = summaryLength(messages, true) < messages.length;
  return `${[...new Set(shapes)]} ${openServerCalls(messages).ids.size} ${isOnlyReply} ${hasShorterSummary}`;
}

/** A host's context is kept whole, but for the histories and the results in it. */
function inHostContext(_key: string, value: unknown): unknown {
  if (value instanceof Map || value instanceof Set) return [...value];
  if (Array.isArray(value) && value.length > 0 && value.every(isMessage)) return tailOf(value);
  if (!isObject(value) || !('stopReason' in value && 'llmCalls' in value)) return value;
  const { stopReason, output, error, undelivered, pendingApprovals } = value as unknown as ExchangeResult;
  return [stopReason, output, error?.code, undelivered, pendingApprovals];
}

function isMessage(value: unknown): value is Message {
  if (!isObject(value) || (value.role !== 'user' && value.role !== 'assistant')) return false;
  return Object.keys(value).length === 2 && (typeof value.content === 'string' || Array.isArray(value.content));
}
