import type { ToolUse } from '../../src/history/message.ts';
import type { Round } from '../../src/ledger/ledger.ts';
import { type ExchangeContext, isProceeding, type Slot, type ToolPolicy } from './context.ts';

const UNKNOWN_TOOL: ToolPolicy = { early: false, exclusive: false, repeatable: false };

/**
 * The lowest number that no live ToolExecution has. A machine remembers every actor id that it has seen, and copies its
 * children at each spawn and stop: few ids keep the first small, and bare numbers make the second a block copy.
 */
export function freeActorId(slots: readonly Slot[]): string {
  const isTaken: boolean[] = [];
  for (const { id } of slots) isTaken[Number(id)] = true;
  let seat = 0;
  while (isTaken[seat]) seat++;
  return String(seat);
}

/** The calls in hand: those begun early while a reply streams, and the reply's own after that. */
export function roundOf(context: ExchangeContext): Round {
  return context.isCalling ? context.draft : context.ledger.round;
}

export function callAt(context: ExchangeContext, index: number): ToolUse {
  return roundOf(context).calls[index] as ToolUse;
}

export function policyOf({ settings }: ExchangeContext, { name }: ToolUse): ToolPolicy {
  return Object.hasOwn(settings.tools, name) ? (settings.tools[name] as ToolPolicy) : UNKNOWN_TOOL;
}

/** The slot that a ToolExecution's event is about. Positions are reused, so a dropped call's event matches none. */
export function slotOf(context: ExchangeContext, index: number, toolCallId: string): Slot | undefined {
  return roundOf(context).calls[index]?.id === toolCallId
    ? context.slots.find((slot) => slot.index === index)
    : undefined;
}

export function updateSlot(context: ExchangeContext, slot: Slot, change: Partial<Slot>): void {
  context.slots = context.slots.with(context.slots.indexOf(slot), { ...slot, ...change });
}

/** The first call with neither a result nor a ToolExecution. */
export function nextCall(context: ExchangeContext): number | undefined {
  const { states } = roundOf(context);
  for (let index = context.admitted; index < states.length; index++)
    if (typeof states[index] === 'string') return index;
  return undefined;
}

/** A call that was running when its process died, and that must not run twice. A snapshot vouches for no tool. */
export function isCutOff(context: ExchangeContext): boolean {
  const index = nextCall(context);
  if (index === undefined || roundOf(context).states[index] !== 'started') return false;
  return context.conversationId === null || !policyOf(context, callAt(context, index)).repeatable;
}

export function canAdmitCall(context: ExchangeContext): boolean {
  const index = nextCall(context);
  if (index === undefined || !isProceeding(context)) return false;
  const [first] = context.slots;
  if (!first) return true;
  // An exclusive call is only ever admitted alone, so it can only be the first.
  if (
    policyOf(context, callAt(context, index)).exclusive ||
    policyOf(context, callAt(context, first.index)).exclusive
  ) {
    return false;
  }
  return count(context.slots, holdsPlace) < context.settings.maxConcurrentTools;
}

/** The next call to run. While the reply streams, a call may not pass one that could still need approval. */
export function startableCall(context: ExchangeContext): Slot | undefined {
  const { slots, isCalling } = context;
  const slot = slots.find((each) => (isCalling ? !isRunning(each) : each.status === 'queued'));
  if (slot?.status !== 'queued' || !isProceeding(context)) return undefined;
  return count(slots, ({ status }) => status === 'running') < context.settings.maxConcurrentTools ? slot : undefined;
}

export function isRunning({ status }: Slot): boolean {
  return status === 'running' || status === 'delegating';
}

function holdsPlace({ status }: Slot): boolean {
  return status !== 'asking' && status !== 'delegating';
}

function count(slots: readonly Slot[], test: (slot: Slot) => boolean): number {
  let total = 0;
  for (const slot of slots) if (test(slot)) total++;
  return total;
}
