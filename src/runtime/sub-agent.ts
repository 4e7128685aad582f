import { type AnyActorRef, type AnyStateMachine, createActor } from 'xstate';
import type { ToolExecutionEvent } from '../../machines/tool-execution.ts';
import type { Prompt } from '../history/message.ts';
import { apply } from '../ledger/apply.ts';
import type { Fact } from '../ledger/fact.ts';
import type { ExchangeResult } from '../ledger/result.ts';
import { nestedJournal } from '../store/journal.ts';
import { openingOf, startedBy } from './open.ts';
import type { Plan } from './plan.ts';
import { launches, type Opening, type Session } from './session.ts';
import type { Task } from './task.ts';

/** Where a running tool sits in the chart. */
export interface Seat {
  session: Session;
  task: Task;
  actor: AnyActorRef;
  index: number;
  send(event: ToolExecutionEvent): void;
  subAgent?: AnyActorRef;
  hasBegun?: boolean;
  isInterrupted?: boolean;
  isSuspending?: boolean;
  stopTimer?: () => void;
  onLateEnd?: () => void;
}

/** What a sub-agent's call gives when it was suspended, and has no result yet. */
export const PARKED = Symbol('parked');

/** Keyed by a tool's `run`, which survives when a host spreads the tool to change its policy. */
export const subAgents = new WeakMap<object, (input: unknown, seat: Seat, toolCallId: string) => Promise<unknown>>();

/**
 * Runs an Exchange as a child of a tool call. Its facts go into its parent's log, so it is as durable as its parent,
 * and its own log keeps its effects from running twice.
 */
export function runSubAgent(
  plan: Plan,
  machine: AnyStateMachine,
  prompt: Prompt,
  seat: Seat,
  toolCallId: string,
): Promise<unknown> {
  const { session, task, index } = seat;
  const opening = openSubAgent(plan, prompt, seat, toolCallId);
  const actor = createActor(machine, { id: 'subAgent', parent: seat.actor });
  const onFacts = (facts: readonly Fact[]): void => {
    for (const fact of facts) {
      if (fact.type === 'llm_call_ended') session.send({ type: 'subAgent.called', call: fact.call });
      if (fact.type === 'approval_requested') session.send({ type: 'subAgent.asked', index, request: fact.request });
    }
  };
  const context = plan.contextFor(session.chart.scope) ?? session.hostContext;
  launches.set(actor, {
    plan,
    open: () => opening,
    fallback: opening,
    context,
    onApproval: 'wait',
    parentToolCallId: toolCallId,
    siblingIds: siblingIdsOf(session),
    onFacts,
  });
  seat.subAgent = actor;
  task.signal.addEventListener('abort', () => actor.getSnapshot().status === 'active' && actor.send({ type: 'abort' }));
  if (seat.isSuspending) actor.send({ type: 'suspend' });

  return new Promise<ExchangeResult>((resolve, reject) => {
    let wasWaiting = false;
    actor.subscribe({
      next(snapshot) {
        const isWaiting: boolean = snapshot.matches({ running: { toolTurn: 'awaitingApproval' } });
        if (isWaiting || wasWaiting) session.send({ type: 'subAgent.waiting', index, isWaiting });
        wasWaiting = isWaiting;
        if (snapshot.status === 'done') resolve(snapshot.output);
      },
      error: reject,
    });
    actor.start();
  }).then(answerOf);
}

/** By the calls of a tool turn. */
const siblingIds = new WeakMap<object, Set<string>>();

function siblingIdsOf({ launch, chart, plan }: Session): Set<string> {
  const { calls } = chart.ledger.round;
  const canAsk = (name: string): boolean => Boolean(plan.hooks.beforeToolCall || plan.tools.get(name)?.needsApproval);
  const ids =
    launch?.siblingIds ?? siblingIds.get(calls) ?? new Set(calls.flatMap(({ id, name }) => (canAsk(name) ? id : [])));
  siblingIds.set(calls, ids);
  return ids;
}

function openSubAgent(plan: Plan, prompt: Prompt, { session, index }: Seat, toolCallId: string): Opening {
  const { conversationId, ledger } = session.chart;
  const journal = session.journal && nestedJournal(session.journal, toolCallId);
  if (!journal?.past.prefix) {
    const started = startedBy(plan, { prompt });
    journal?.write([{ type: 'prefix_set', ...plan.prefix }, started]);
    return { ...openingOf([started], conversationId), journal };
  }
  const { prefix, ledger: past } = journal.past;
  const facts: Fact[] =
    past.stopReason === null || past.stopReason === 'suspended' ? [{ type: 'exchange_resumed' }] : [];
  const decisions = ledger.round.approvals.flatMap((each) =>
    each.index === index && each.nested && each.decision ? [each.decision] : [],
  );
  journal.write(facts);
  return { ledger: facts.reduce(apply, past), resumed: true, decisions, conversationId, prefix, journal };
}

function answerOf({ stopReason, text, output, error }: ExchangeResult): unknown {
  if (stopReason === 'suspended') return PARKED;
  if (stopReason === 'end_turn') return output ?? text;
  throw new Error(
    `The sub-agent stopped with ${stopReason}. ${error?.message ?? (text && `It had said: ${text}`)}`.trim(),
  );
}
