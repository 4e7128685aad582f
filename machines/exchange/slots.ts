import type { ToolUse } from '../../src/history/message.ts';
import { isHalting, type Round } from '../../src/ledger/ledger.ts';
import { appended, replaced } from '../../src/ledger/own-list.ts';
import type { ToolExecutionEvent } from '../tool-execution.ts';
import type { ExchangeContext, ToolTraits } from './context.ts';

/** Which calls of a turn have a ToolExecution, and which hold one of the `maxConcurrentTools` places. */
export interface Slots {
  /** The calls before this position have been given a ToolExecution. */
  next: number;
  /**
   * The position of each ToolExecution's call, by the actor's id. Ids are small numbers that are used again, because a
   * machine remembers every id that it has seen, and copies its children at each spawn.
   */
  actors: readonly number[];
  /** The calls that hold a place: those being checked, and those that run. */
  busy: readonly number[];
  /** What waits for a place: approved calls, and sub-agents, each with the event that will wake it. */
  queued: readonly { index: number; event: ToolExecutionEvent }[];
}

/** In `actors`: no actor has this id. */
const FREE = -1;
/** In `actors`: the call was dropped with its reply, and its actor is about to end. */
export const DROPPED = -2;

const UNKNOWN_TOOL: ToolTraits = { early: false, exclusive: false, repeatable: false, governed: false };

/** The calls in hand: those begun early while a reply streams, and the reply's own after that. */
export function roundOf({ draft, ledger }: ExchangeContext): Round {
  return draft ?? ledger.round;
}

export function callAt(context: ExchangeContext, index: number): ToolUse {
  return roundOf(context).calls[index] as ToolUse;
}

export function traitsOf({ settings: { tools } }: ExchangeContext, { name, toolset_name }: ToolUse): ToolTraits {
  return !toolset_name && Object.hasOwn(tools, name) ? (tools[name] as ToolTraits) : UNKNOWN_TOOL;
}

/** The first call with neither a result nor a ToolExecution. */
export function nextCall(context: ExchangeContext): number | undefined {
  const { states } = roundOf(context);
  for (let index = context.slots.next; index < states.length; index++)
    if (typeof states[index] === 'string') return index;
  return undefined;
}

/**
 * A call that was running when its process died, and that must not run twice. Without a store that holds for every
 * tool, since a snapshot may be older than the tool's effect. A sub-agent that was only waiting goes on.
 */
export function isCutOff(context: ExchangeContext, index: number | undefined): boolean {
  if (index === undefined || index < context.slots.next) return false;
  const state = roundOf(context).states[index];
  if (state !== 'started' && state !== 'parked') return false;
  // Nothing runs here for a call whose result comes from outside, so it goes on waiting.
  if (context.ledger.round.awaited.some((each) => each.index === index && !each.nested)) return false;
  if (context.conversationId === null && !context.ledger.round.savedSubAgents?.[index]) return true;
  return state === 'started' && !traitsOf(context, callAt(context, index)).repeatable;
}

/** Whether another call may run now. None may once `stopWhen` has said to stop. */
export function hasPlace({ slots, settings, ledger }: ExchangeContext): boolean {
  return slots.busy.length < settings.maxConcurrentTools && !ledger.round.isLast;
}

/** The call that may be given a ToolExecution now. */
export function admissibleCall(context: ExchangeContext): number | undefined {
  const index = nextCall(context);
  if (index === undefined || !hasPlace(context) || isCutOff(context, index) || isHalting(context.ledger))
    return undefined;
  // While the reply streams, a call may not pass one that could still need approval.
  if (context.draft) return context.draft.states[index - 1] === 'open' ? undefined : index;
  const [first] = context.slots.actors;
  if (first === undefined) return index;
  // An exclusive call is only ever admitted alone, so it can only have the first id.
  const isBlocked = isExclusive(context, index) || (first >= 0 && isExclusive(context, first));
  return isBlocked || waitsItsTurn(context, index) ? undefined : index;
}

/** Governed calls go one at a time, since each moves the workflow that judges the next. */
function waitsItsTurn(context: ExchangeContext, index: number): boolean {
  const isGoverned = (at: number): boolean => at >= 0 && traitsOf(context, callAt(context, at)).governed;
  return context.ledger.workflow !== null && isGoverned(index) && context.slots.actors.some(isGoverned);
}

export function canAdmitCall(context: ExchangeContext): boolean {
  return (context.slots.queued.length > 0 && hasPlace(context)) || admissibleCall(context) !== undefined;
}

/** Gives a call the lowest id that is free. `shared` is the list as earlier snapshots have it, which must not change. */
export function takeActorId(slots: Slots, index: number, shared: Slots['actors']): number {
  const actors = slots.actors as number[];
  const own = actors === shared ? undefined : actors;
  const free = actors.indexOf(FREE);
  const id = free < 0 ? actors.length : free;
  slots.actors = free < 0 ? appended(actors, [index], own) : replaced(actors, id, index, own);
  return id;
}

export function freeActorId(slots: Slots, id: number): void {
  const actors = slots.actors.slice();
  actors[id] = FREE;
  while (actors.at(-1) === FREE) actors.pop();
  slots.actors = actors;
}

export function takePlace(slots: Slots, index: number): void {
  if (!slots.busy.includes(index)) slots.busy = slots.busy.concat(index);
}

export function leavePlace(slots: Slots, index: number): void {
  const at = slots.busy.indexOf(index);
  if (at >= 0) slots.busy = slots.busy.toSpliced(at, 1);
}

function isExclusive(context: ExchangeContext, index: number): boolean {
  return traitsOf(context, callAt(context, index)).exclusive;
}
