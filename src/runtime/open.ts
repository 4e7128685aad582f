import type { ExchangeInput } from '../../machines/exchange/context.ts';
import { anything, type Check, checkFields, count, list, oneOf } from '../fields.ts';
import { adoptHistory } from '../history/adopt.ts';
import { estimateTokens } from '../history/compaction.ts';
import { cleanPrompt, EXCHANGE_KINDS, promptProblem } from '../history/input.ts';
import type { Message } from '../history/message.ts';
import { apply } from '../ledger/apply.ts';
import type { Fact } from '../ledger/fact.ts';
import { EMPTY_LEDGER } from '../ledger/ledger.ts';
import type { Plan } from './plan.ts';
import type { Opening } from './session.ts';

export type Started = Extract<Fact, { type: 'exchange_started' }>;

export const INPUT_FIELDS: Record<string, Check> = {
  messages: list,
  kind: oneOf(EXCHANGE_KINDS),
  maxTurns: count(0, ' (0 means no limit)'),
};

/** Throws the `TypeError` that `start` and `steer` would, for a host that accepts a prompt now and runs it later. */
export function checkPrompt(prompt: unknown): void {
  const problem = promptProblem(prompt);
  if (problem) throw new TypeError(`The prompt ${problem}.`);
}

const entropy = new Uint32Array(3 * 128);
let entropyUsed = entropy.length;

/** 96 random bits. `crypto.randomUUID` is missing on pages that are not served over HTTPS. */
export function newId(): string {
  if (entropyUsed === entropy.length) {
    crypto.getRandomValues(entropy);
    entropyUsed = 0;
  }
  let id = '';
  for (const end = entropyUsed + 3; entropyUsed < end; entropyUsed++)
    id += (entropy[entropyUsed] as number).toString(36).padStart(7, '0');
  return id;
}

/** The first fact of an Exchange. Throws on a prompt that the API would refuse. */
export function startedBy(
  plan: Plan,
  { prompt, kind = 'user', maxTurns = plan.maxTurns }: ExchangeInput,
  exchangeId = `ex_${newId()}`,
): Started {
  checkPrompt(prompt);
  const limit = Number.isFinite(maxTurns) ? maxTurns : 0;
  return { type: 'exchange_started', exchangeId, kind, content: cleanPrompt(prompt), maxTurns: limit, at: Date.now() };
}

/** The fact that brings in a host's history, if it has one. Throws on one that the API would refuse. */
export function imported(plan: Plan, history: readonly Message[] | undefined): Fact[] {
  if (!history?.length) return [];
  const messages = adoptHistory(history);
  return [
    {
      type: 'history_imported',
      messages,
      contextTokens: plan.settings.compactAtTokens > 0 ? estimateTokens(messages) : 0,
    },
  ];
}

export function openingOf(facts: readonly Fact[], conversationId: string | null = null): Opening {
  return { ledger: facts.reduce(apply, EMPTY_LEDGER), resumed: false, decisions: [], conversationId };
}

/** Opens an Exchange that a host's machine invoked. */
export function openFromInput(plan: Plan, input: ExchangeInput | null): Opening {
  checkFields('The input of agent.machine', input, { ...INPUT_FIELDS, prompt: anything, scope: anything });
  const checked = input as ExchangeInput;
  return openingOf([...imported(plan, checked.messages), startedBy(plan, checked)]);
}
