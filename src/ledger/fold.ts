import { withoutChangesTo } from '../history/briefing.ts';
import { compacted } from '../history/compaction.ts';
import { inputMessage, isBriefingText, nudgeMessage, quotedMessage } from '../history/input.ts';
import { callIdsIn, isToolUse, type ToolResult, textOf } from '../history/message.ts';
import { resultsContent } from '../history/results.ts';
import { applyTailEdit, openServerCalls, withoutThinking } from '../history/tail.ts';
import type { Fact, KeptReply } from './fact.ts';
import { type Attempt, emptyLedger, firstAttempt, type Ledger, noRound } from './ledger.ts';
import { applyMend, trialWith } from './mends.ts';
import { appended } from './own-list.ts';
import { type CallFact, RoundFold } from './round-fold.ts';
import { extendStreak } from './streak.ts';
import { addUsage } from './usage.ts';
import { applyWorkflowFact } from './workflow-fold.ts';

type FactOf<Type> = Extract<Fact, { type: Type }>;

/**
 * Adds facts to a ledger. A running chart and a conversation loaded from a store both go through here.
 *
 * The ledger that it starts from never changes. Its own copy does: each long list is copied the first time that it
 * grows and edited in place from then on, so that a log of any length folds in linear time.
 */
export class LedgerFold {
  readonly ledger: Ledger;
  #ownMessages: unknown;
  #ownLlmCalls: unknown;
  #ownCallIds: unknown;
  #rounds: RoundFold | undefined;

  constructor(ledger: Ledger = emptyLedger()) {
    this.ledger = { ...ledger };
  }

  add(fact: Fact): void {
    const { ledger } = this;
    const { messages, repeats } = ledger;
    switch (fact.type) {
      case 'history_imported':
        ledger.messages = fact.messages;
        ledger.contextTokens = fact.contextTokens;
        ledger.callIds = callIdsIn(fact.messages);
        ledger.refusesSystem = fact.messages.some(({ content }) => isBriefingText(content));
        break;
      case 'thinking_dropped':
        ledger.messages = withoutThinking(messages);
        break;
      case 'exchanges_replaced':
        ledger.messages = applyTailEdit(messages, fact);
        ledger.contextTokens = fact.contextTokens;
        break;
      case 'forked':
        ledger.isGuarded ||= fact.isGuarded;
        break;
      case 'tools_retired':
        ledger.messages = withoutThinking(withoutChangesTo(fact.names, messages));
        break;
      case 'exchange_started': {
        const { exchangeId, kind, content, maxTurns, at: startedAt, container = null } = fact;
        const { callIds, contextTokens, refusesSystem, isGuarded, workflow } = ledger;
        const inbox = [{ source: 'prompt', content }];
        Object.assign(ledger, emptyLedger(), { exchangeId, kind, startedAt, maxTurns, inbox });
        Object.assign(ledger, { messages, callIds, contextTokens, container, refusesSystem, isGuarded, workflow });
        break;
      }
      case 'steering_accepted':
        ledger.inbox = [...ledger.inbox, { source: 'steering', content: fact.content }];
        ledger.steeringIds = ledger.steeringIds.concat(fact.id ?? []);
        break;
      case 'input_delivered': {
        const [input] = ledger.inbox;
        if (!input) throw new Error('there is no input to deliver');
        ledger.inbox = ledger.inbox.slice(1);
        const kind = input.source === 'prompt' ? ledger.kind : 'user';
        this.#addInput(fact.quoted ? quotedMessage(input.content) : inputMessage(input.content, kind));
        ledger.isContinued = false;
        break;
      }
      case 'notified':
        this.#addInput(inputMessage(fact.content, 'notification'));
        break;
      case 'nudged':
        this.#addInput(nudgeMessage(fact.text));
        ledger.objection = null;
        ledger.isContinued &&= fact.reason === 'cut';
        ledger.repeats = { ...repeats, [fact.reason]: repeats[fact.reason] + 1 };
        break;
      case 'briefed':
        // A model that the host names is tried first, whatever has been given up on before.
        if (fact.brief.model !== ledger.brief?.model) ledger.attempt = firstAttempt(0);
        ledger.brief = fact.brief;
        break;
      case 'llm_call_ended':
        this.#addLlmCall(fact);
        break;
      case 'retry_planned':
        ledger.attempt = nextAttempt(ledger.attempt, fact);
        break;
      case 'compaction_ended':
        ledger.repeats = { ...repeats, compaction: 1 };
        ledger.attempt = firstAttempt(ledger.attempt.fallbacks);
        if (fact.summary.length === 0) break;
        ledger.messages = compacted(messages, fact.summary, fact.replaced);
        ledger.phase = 'input';
        ledger.contextTokens = 0;
        ledger.isTooLong = false;
        ledger.trial = null;
        break;
      case 'approval_requested':
      case 'approval_decided':
      case 'result_requested':
      case 'result_judged':
      case 'tool_started':
      case 'tool_parked':
      case 'tool_ended':
        this.#addCallFact(fact);
        break;
      case 'workflow_changed':
      case 'workflow_event_queued':
      case 'workflow_event_refused':
        applyWorkflowFact(ledger, fact);
        break;
      case 'tool_turn_ended': {
        const { calls, states, data = null, isLast } = ledger.round;
        if (states.some((state) => typeof state === 'string')) throw new Error('a tool call has no result');
        const takesText = (): boolean => openServerCalls(messages).ids.size === 0;
        ledger.streak = extendStreak(ledger.streak, calls, states as ToolResult[]);
        this.#addMessage({ role: 'user', content: resultsContent(states as ToolResult[], takesText) });
        ledger.phase = isLast ? 'satisfied' : 'results';
        ledger.lastData = data;
        ledger.round = noRound();
        break;
      }
      case 'answer_reviewed':
        ledger.phase = fact.objection ? 'objected' : 'accepted';
        ledger.objection = fact.objection ?? null;
        break;
      case 'progress_checked':
        if (ledger.phase === 'tools') ledger.round = { ...ledger.round, isLast: true };
        else ledger.phase = fact.stop ? 'satisfied' : 'checked';
        break;
      case 'limit_reached':
        ledger.limit = fact.limit;
        break;
      case 'history_mended':
        ledger.messages = applyTailEdit(messages, fact);
        break;
      case 'history_edited':
        Object.assign(ledger, applyMend(ledger, fact));
        // The trial may now hold the old history, so that must not grow in place.
        this.#ownMessages = undefined;
        break;
      case 'abort_requested':
        ledger.aborted = true;
        break;
      case 'fault_raised':
        ledger.fault = fact.error;
        break;
      case 'exchange_suspended':
        ledger.stopReason = 'suspended';
        break;
      case 'exchange_resumed':
        ledger.stopReason = null;
        break;
      case 'exchange_ended':
        ledger.round = noRound();
        ledger.trial = null;
        ledger.stopReason = fact.stopReason;
        ledger.error = fact.error ?? null;
        break;
      default:
        fact satisfies never;
    }
  }

  #addMessage(message: Ledger['messages'][number]): void {
    this.#ownMessages = this.ledger.messages = appended(this.ledger.messages, [message], this.#ownMessages);
  }

  #addCallIds(ids: string[]): void {
    this.#ownCallIds = this.ledger.callIds = appended(this.ledger.callIds, ids, this.#ownCallIds);
  }

  #addInput(message: Ledger['messages'][number]): void {
    this.#addMessage(message);
    this.ledger.trial = trialWith(this.ledger.trial, message);
    this.ledger.phase = 'input';
    this.ledger.inputs += 1;
  }

  #addCallFact(fact: CallFact): void {
    const { ledger } = this;
    this.#rounds ??= new RoundFold();
    ledger.round = this.#rounds.add(ledger.round, fact);
    // A log of version 1 has no other record of a sub-agent's id.
    if (fact.type === 'approval_requested' && fact.nested && !ledger.callIds.includes(fact.request.toolCallId))
      this.#addCallIds([fact.request.toolCallId]);
  }

  #addLlmCall({ call, reply, failure, callIds }: FactOf<'llm_call_ended'>): void {
    const { ledger } = this;
    this.#ownLlmCalls = ledger.llmCalls = appended(ledger.llmCalls, [call], this.#ownLlmCalls);
    ledger.usage = addUsage(ledger.usage, call.usage);
    if (callIds) this.#addCallIds(callIds);
    if (reply) this.#addReply(reply);
    // A sub-agent's call is no attempt of ours, and a cancelled one is made again as it was.
    if (call.exchangeId !== ledger.exchangeId || call.outcome === 'aborted') return;
    if (reply?.kind === 'overflow') ledger.isTooLong = call.outcome === 'failed';
    ledger.attempt = failure ? { ...ledger.attempt, failure, backoff: null } : firstAttempt(ledger.attempt.fallbacks);
    if (!ledger.brief || !reply || failure || reply.kind === 'overflow') return;
    // The fallbacks were from the model that the host chose, so the agent's own model is tried first again.
    if (ledger.brief.model) ledger.attempt = firstAttempt(0);
    ledger.brief = null;
  }

  #addReply({ kind, content, briefing, contextTokens, container, stopDetails, badInputs }: KeptReply): void {
    const { ledger } = this;
    const { repeats } = ledger;
    const text = textOf(content);
    if (content.length > 0 && briefing) for (const message of briefing) this.#addMessage(message);
    if (content.length > 0) this.#addMessage({ role: 'assistant', content });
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
      // `filter` leaves room to grow, which a waiting Exchange would hold on to.
      const calls = content.filter(isToolUse).slice();
      ledger.round = { calls, states: calls.map(() => 'open'), approvals: [], awaited: [] };
      if (ledger.brief?.tools) ledger.round.offer = ledger.brief.tools;
      if (badInputs) ledger.round.badInputs = badInputs;
      ledger.toolRounds += 1;
      ledger.toolCalls += calls.length;
      this.#addCallIds(calls.map(({ id }) => id));
    }
    const isUnfinished = kind === 'paused' || (kind === 'cut' && repeats.cut === 0) || ledger.phase === 'empty';
    if (isUnfinished) {
      ledger.repeats = { ...repeats, compaction: 0, pause: repeats.pause + Number(kind === 'paused') };
      return;
    }
    if (kind !== 'final') ledger.turns += 1;
    // The count of cuts is kept, so that the chart can end the Exchange at the second.
    ledger.repeats = { ...repeats, compaction: 0, pause: 0, empty: 0, cut: kind === 'cut' ? repeats.cut : 0 };
  }
}

/** The ledger after some more facts. */
export function withFacts(ledger: Ledger, facts: readonly Fact[]): Ledger {
  const fold = new LedgerFold(ledger);
  for (const fact of facts) fold.add(fact);
  return fold.ledger;
}

function nextAttempt(attempt: Attempt, { fallbacks, delayMs, at }: FactOf<'retry_planned'>): Attempt {
  const { failure, number, stalls, resent } = attempt;
  const backoff = { delayMs, until: at + delayMs };
  if (fallbacks !== attempt.fallbacks) return { ...firstAttempt(fallbacks), backoff };
  if (failure?.kind === 'resend')
    return { ...attempt, resent: [...resent, failure.error.code], failure: null, backoff };
  return { ...attempt, number: number + 1, stalls: stalls + Number(failure?.kind === 'stall'), failure: null, backoff };
}
