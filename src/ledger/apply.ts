import { compacted } from '../history/compaction.ts';
import { inputMessage, nudgeMessage, quotedMessage } from '../history/input.ts';
import { applyEdit, openServerCalls, withoutThinking } from '../history/mend.ts';
import { isToolUse, type ToolResult, textOf } from '../history/message.ts';
import { resultsContent } from '../history/results.ts';
import type { Fact, KeptReply } from './fact.ts';
import { EMPTY_LEDGER, type Ledger, NO_ROUND, pendingApproval, type Round } from './ledger.ts';
import { applyMend, trialWith } from './mends.ts';
import { extendStreak } from './streak.ts';
import { addUsage } from './usage.ts';

/** The ledger after one more fact. A running chart and a conversation loaded from a store both go through here. */
export function apply(ledger: Ledger, fact: Fact): Ledger {
  const { messages, round, repeats } = ledger;
  switch (fact.type) {
    case 'history_imported':
      return { ...EMPTY_LEDGER, messages: fact.messages, contextTokens: fact.contextTokens };
    case 'thinking_dropped':
      return { ...ledger, messages: withoutThinking(messages) };
    case 'exchange_started': {
      const { exchangeId, kind, content, maxTurns, at, container = null } = fact;
      const { contextTokens } = ledger;
      const inbox = [{ source: 'prompt' as const, content }];
      return { ...EMPTY_LEDGER, exchangeId, kind, startedAt: at, maxTurns, messages, inbox, contextTokens, container };
    }
    case 'steering_accepted':
      return {
        ...ledger,
        inbox: [...ledger.inbox, { source: 'steering', content: fact.content }],
        steeringIds: ledger.steeringIds.concat(fact.id ?? []),
      };
    case 'input_delivered': {
      const [input, ...inbox] = ledger.inbox;
      if (!input) throw new Error('there is no input to deliver');
      const message = fact.quoted
        ? quotedMessage(input.content)
        : inputMessage(input.content, input.source === 'prompt' ? ledger.kind : 'user');
      return {
        ...ledger,
        inbox,
        inputs: ledger.inputs + 1,
        messages: append(messages, message),
        trial: trialWith(ledger.trial, message),
        phase: 'input',
        isContinued: false,
      };
    }
    case 'nudged':
      return {
        ...ledger,
        messages: append(messages, nudgeMessage(fact.text)),
        trial: trialWith(ledger.trial, nudgeMessage(fact.text)),
        phase: 'input',
        inputs: ledger.inputs + 1,
        objection: null,
        isContinued: fact.reason === 'cut' && ledger.isContinued,
        repeats: { ...repeats, [fact.reason]: repeats[fact.reason] + 1 },
      };
    case 'llm_call_ended': {
      const next = { ...ledger, llmCalls: append(ledger.llmCalls, fact.call) };
      next.usage = addUsage(ledger.usage, fact.call.usage);
      if (fact.reply) addReply(next, fact.reply);
      return next;
    }
    case 'compaction_ended': {
      const next = { ...ledger, repeats: { ...repeats, compaction: 1 } };
      if (fact.summary.length === 0) return next;
      return {
        ...next,
        messages: compacted(messages, fact.summary, fact.replaced),
        phase: 'input',
        contextTokens: 0,
        trial: null,
      };
    }
    case 'approval_requested': {
      const { type: _, ...approval } = fact;
      return withRound(ledger, { ...round, approvals: append(round.approvals, approval) });
    }
    case 'approval_decided': {
      const { decision } = fact;
      const decided = pendingApproval(ledger, decision.toolCallId);
      const approvals = round.approvals.map((each) => (each === decided ? { ...each, decision } : each));
      return withRound(ledger, { ...round, approvals });
    }
    case 'tool_started':
      return withRound(ledger, { ...round, states: round.states.with(fact.index, 'started') });
    case 'tool_ended': {
      const approvals = round.approvals.filter(({ index }) => index !== fact.index);
      return withRound(ledger, { ...round, states: round.states.with(fact.index, fact.result), approvals });
    }
    case 'tool_turn_ended': {
      const content = round.states as ToolResult[];
      if (content.some((state) => typeof state === 'string')) throw new Error('a tool call has no result');
      const streak = extendStreak(ledger.streak, round.calls, content);
      return {
        ...ledger,
        messages: append(messages, {
          role: 'user',
          content: resultsContent(content, () => openServerCalls(messages).ids.size === 0),
        }),
        phase: 'results',
        round: NO_ROUND,
        streak,
      };
    }
    case 'answer_reviewed':
      return { ...ledger, phase: fact.objection ? 'objected' : 'accepted', objection: fact.objection ?? null };
    case 'progress_checked':
      return { ...ledger, phase: fact.stop ? 'satisfied' : 'checked' };
    case 'limit_reached':
      return { ...ledger, limit: fact.limit };
    case 'history_mended':
      return { ...ledger, messages: applyEdit(messages, fact) };
    case 'history_edited':
      return applyMend(ledger, fact);
    case 'abort_requested':
      return { ...ledger, aborted: true };
    case 'exchange_suspended':
      return { ...ledger, stopReason: 'suspended' };
    case 'exchange_resumed':
      return { ...ledger, stopReason: null };
    case 'exchange_ended':
      return { ...ledger, round: NO_ROUND, trial: null, stopReason: fact.stopReason, error: fact.error ?? null };
  }
}

/** With an array for its argument, `concat` is one block copy. */
function append<T>(items: T[], item: T): T[] {
  return items.concat([item]);
}

function withRound(ledger: Ledger, round: Round): Ledger {
  return { ...ledger, round };
}

/** Edits `ledger`, which is the caller's own fresh copy. */
function addReply(
  ledger: Ledger,
  { kind, content, contextTokens, container, stopDetails, badInputs }: KeptReply,
): void {
  const { repeats } = ledger;
  const text = textOf(content);
  if (content.length > 0) ledger.messages = append(ledger.messages, { role: 'assistant', content });
  // A reply shows that the API took the history, so the mends before it stay.
  if (content.length > 0 || (kind !== 'partial' && kind !== 'overflow')) ledger.trial = null;
  if (text || kind === 'answer' || kind === 'refused') {
    ledger.text = ledger.isContinued && kind !== 'refused' ? ledger.text + text : text;
  }
  if (kind === 'partial') return;
  ledger.isContinued = (kind === 'paused' || kind === 'cut') && (text !== '' || ledger.isContinued);
  ledger.phase = kind === 'empty' && repeats.empty > 0 ? 'answer' : kind;
  ledger.container = container ?? ledger.container;
  ledger.stopDetails = stopDetails ?? null;
  if (kind === 'overflow') return;
  ledger.contextTokens = contextTokens;
  if (kind === 'tools') {
    const calls = content.filter(isToolUse);
    ledger.round = { calls, states: calls.map(() => 'open'), approvals: [], ...(badInputs && { badInputs }) };
    ledger.toolRounds += 1;
    ledger.toolCalls += calls.length;
  }
  const isUnfinished = kind === 'paused' || (kind === 'cut' && repeats.cut === 0) || ledger.phase === 'empty';
  if (isUnfinished) {
    ledger.repeats = { ...repeats, compaction: 0, pause: repeats.pause + Number(kind === 'paused') };
    return;
  }
  if (kind !== 'final') ledger.turns += 1;
  // A second cut ends the Exchange, and the chart knows it for the second by this count.
  ledger.repeats = { ...repeats, compaction: 0, pause: 0, empty: 0, cut: kind === 'cut' ? repeats.cut : 0 };
}
