import { type AnyMachineSnapshot, Actor as LiveActor } from 'xstate';
import type { ExchangeContext } from '../../../machines/exchange/context.ts';
import { asUserText, isBriefing, toolChangesInText } from '../../history/briefing.ts';
import { summaryLength } from '../../history/compaction.ts';
import { blocksOf, isToolUse, type Message, type ToolUse } from '../../history/message.ts';
import { openServerCalls } from '../../history/tail.ts';
import { isObject } from '../../json/is-object.ts';
import { type Ledger, pendingApprovals, pendingResults, type Round } from '../../ledger/ledger.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import type { Interest } from '../values/dictionary.ts';
import { lookAt } from './actor-tree.ts';
import type { Monitor } from './monitor.ts';
import type { PlayedValues } from './played-values.ts';
import { type Actor, type Model, rootOf, type World } from './world.ts';

/**
 * Two worlds with one key have the same futures. Only what no guard and no invariant reads is left out, field by
 * field, so a field that the charts gain is in the key until someone shows that it need not be.
 */
export function keyOf(world: World, { bounds, values }: Model): string {
  const { mayRepeat } = values;
  const { tree, disk, spent, exchanges } = world;
  lookAt(world);
  const actors = [...tree.values()].map((actor) => `${actor.path}${actorKey(actor, values)}`);
  const counted = Number.isFinite(bounds.exchanges) && exchanges;
  const key =
    actors.sort().join() + JSON.stringify([Object.entries(spent).sort(), counted]) + (disk?.key(mayRepeat) ?? '');
  return rootOf(tree).notes.monitor ? key : renumbered(key);
}

/** What a host can see of an Exchange that is under way. */
export function requestsOf({ context }: AnyMachineSnapshot): unknown {
  const { ledger } = context;
  return [
    pendingApprovals(ledger),
    pendingResults(ledger),
    ledger.workflow,
    ledger.waitingEvents,
    ledger.round.inFlight,
  ];
}

/** Ids hold the number of their Exchange and turn, or of their actor. All that matters of an id is which others it equals. */
function renumbered(key: string): string {
  const numbers = new Map<string, number>();
  return key.replace(
    /(?:ex_|x:|call_\d+_)\d+/g,
    (id) => `#${numbers.get(id) ?? numbers.set(id, numbers.size).size - 1}`,
  );
}

function actorKey({ snapshot, notes, src, timers }: Actor, { mayRepeat, dictionary }: PlayedValues): string {
  if (!snapshot) return notes.paused?.key ?? '';
  const { monitor, blocks, job, edit, isWaiting, answer, offers, provided } = notes;
  const { value, status, context, historyValue } = snapshot;
  if (monitor && status === 'done') return JSON.stringify([value, context.ledger.stopReason]);
  if (monitor) return JSON.stringify([value, monitorKey(monitor), answer?.text]) + exchangeKey(context, mayRepeat);
  if (src === 'llmCall')
    return JSON.stringify([
      value,
      job,
      context.purpose,
      blocks?.filter(isToolUse).map(({ name, input }) => (mayRepeat ? [name, input] : name)),
    ]);
  // The rest of its context is a copy of what the Exchange knows of the call.
  if (src === 'toolExecution')
    return JSON.stringify([value, job, edit, isWaiting, offers, provided, job !== 'run' && context.hasStartedBefore]);
  const history = Object.values(historyValue).map((nodes) => nodes.map(({ id }) => id));
  return JSON.stringify(
    [value, history, context, timers.map(({ delay, event }) => [delay, event])],
    replacerFor(dictionary.interests),
  );
}

function exchangeKey(context: ExchangeContext, mayRepeat: boolean): string {
  const { settings: _, ledger, draft, input, slots, ...rest } = context;
  const opening = input && JSON.stringify(input, replacerFor(new Set()));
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
  const progress = [mayRepeat ? failures : [], allFailed, level];
  return JSON.stringify([rest, histories, roundKey(round, mayRepeat), progress, wasCompacting]);
}

function roundKey({ calls, states, ...rest }: Round, mayRepeat: boolean): unknown {
  const each = states.map((state, index) => {
    const { name, input } = calls[index] as ToolUse;
    if (typeof state === 'string') return [name, state, mayRepeat && input];
    return state.is_error && mayRepeat ? [name, state.content] : state.is_error === true;
  });
  return [each, rest];
}

export function monitorKey({ calls, ...rest }: Monitor): unknown {
  const seen = Object.entries(calls).flatMap(([id, { gate, inputs = [], run, wait, isWithheld }]) =>
    gate || run || wait || isWithheld ? `${id}:${gate}:${inputs}:${run}:${wait}:${isWithheld}` : [],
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
  return `${[...new Set(shapes)]} ${openServerCalls(messages).ids.size} ${isOnlyReply} ${hasShorterSummary}${briefingsOf(messages)}`;
}

/** The tools that the model was last told it has lost, and whether it was told anything in a system message. */
function briefingsOf(messages: readonly Message[]): string {
  const briefings = messages.filter(isBriefing);
  if (briefings.length === 0) return '';
  const changes = briefings
    .flatMap(asUserText)
    .flatMap(({ content }) => blocksOf(content))
    .flatMap((block) => (block.type === 'text' ? toolChangesInText(block.text) : []));
  const withdrawn = [...new Map(changes)].flatMap(([name, isOffered]) => (isOffered ? [] : name));
  return ` ${withdrawn.sort()} ${briefings.some(({ role }) => role === 'system')}`;
}

function replacerFor(
  reads: ReadonlySet<Interest>,
): (this: Record<string, unknown>, key: string, value: unknown) => unknown {
  return function (key, value) {
    return inHostContext(this[key], value, reads);
  };
}

/** A host's context is kept whole, but for the histories and the results in it. `held` is the value before its `toJSON`. */
function inHostContext(held: unknown, value: unknown, reads: ReadonlySet<Interest>): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (held instanceof LiveActor) {
    const { status, output } = held.getSnapshot();
    return [held.id, status, output];
  }
  if (value instanceof Map || value instanceof Set) return [...value];
  if (Array.isArray(value) && value.length > 0 && value.every(isMessage))
    return tailOf(value) + (reads.has('length') ? value.length : '');
  if (!isObject(value) || !('stopReason' in value && 'llmCalls' in value)) return value;
  const result = value as unknown as ExchangeResult;
  const { stopReason, text, output, error, undelivered, pendingApprovals, pendingResults, workflow } = result;
  const read = [
    reads.has('counts') && [result.turns, result.toolCalls],
    reads.has('usage') && result.usage,
    reads.has('length') && result.messages.length,
  ];
  return [
    stopReason,
    stopReason === 'end_turn' && text,
    output,
    error?.code,
    undelivered,
    pendingApprovals,
    pendingResults,
    workflow,
    read,
  ];
}

function isMessage(value: unknown): value is Message {
  if (!isObject(value) || (value.role !== 'user' && value.role !== 'assistant')) return false;
  return Object.keys(value).length === 2 && (typeof value.content === 'string' || Array.isArray(value.content));
}
