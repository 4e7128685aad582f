import type { ExchangeContext, ExchangeInput, HostEvent, Opened } from '../../machines/exchange/context.ts';
import { retiredToolFacts } from '../api/prefix.ts';
import type { Prefix } from '../api/request.ts';
import { anything, type Check, checkFields, count, list, oneOf } from '../fields.ts';
import { adoptHistory } from '../history/adopt.ts';
import { estimateTokens } from '../history/compaction.ts';
import { cleanPrompt, EXCHANGE_KINDS, promptProblem } from '../history/input.ts';
import type { Message } from '../history/message.ts';
import type { Fact } from '../ledger/fact.ts';
import { LedgerFold, withFacts } from '../ledger/fold.ts';
import { newId } from '../new-id.ts';
import type { Journal, OwnerJournal } from '../store/owner/journal.ts';
import type { TranscriptEntry } from '../view/transcript.ts';
import { importedWorkflow, workflowFacts } from '../workflow/opening.ts';
import type { AgentConfig } from './config.ts';
import type { OnApproval } from './hooks.ts';
import type { LiveExchange } from './live-exchange.ts';
import type { SubAgentCall } from './sub-agent.ts';

/** The state that an Exchange begins in. */
export interface Opening extends Omit<Opened, 'type' | 'settings' | 'approver' | 'provider'> {
  prefix?: Prefix;
  /** The stored transcript so far. */
  past?: () => TranscriptEntry[];
  /** A sub-agent's is part of its parent's, which alone holds the lease and reads the inbox. */
  journal?: Journal | OwnerJournal;
}

/** How an Exchange is to be run: all that `start`, `resume` or a parent agent gives it and that is not JSON. */
export interface StartRequest {
  config: AgentConfig;
  /** The opening, or what is known of it if `open` has to find out the rest. It is reported if that fails. */
  opening: Opening;
  open?(exchange: LiveExchange): Promise<Opening>;
  context?: unknown;
  onApproval: OnApproval | 'refuse';
  /** The method's default for `onApproval`. It applies to results from outside if `onApproval` is a function. */
  byDefault?: Extract<StartRequest['onApproval'], string>;
  /** Set for a sub-agent. */
  parent?: SubAgentCall;
  /** Is told of the facts of each transition. */
  observer?: { hear(facts: readonly Fact[]): void };
}

/** The abort that a `signal` sends. A follower tells it from `abort()`, since a signal only ends its following. */
export const SIGNAL_ABORT: HostEvent = { type: 'abort' };

export type Started = Extract<Fact, { type: 'exchange_started' }>;

export const INPUT_FIELDS: Record<string, Check> = {
  messages: list,
  workflow: anything,
  workflowInput: anything,
  kind: oneOf(EXCHANGE_KINDS),
  maxTurns: count(0, ' (0 means no limit)'),
};

const MACHINE_FIELDS = { ...INPUT_FIELDS, prompt: anything, scope: anything };

/** Throws the `TypeError` that `start` and `steer` would, for a host that accepts a prompt now and runs it later. */
export function checkPrompt(prompt: unknown): void {
  const problem = promptProblem(prompt);
  if (problem) throw new TypeError(`The prompt ${problem}.`);
}

/** The first fact of an Exchange. Throws on a prompt that the API would refuse. */
export function startedBy(
  config: AgentConfig,
  { prompt, kind = 'user', maxTurns = config.maxTurns }: ExchangeInput,
  exchangeId = `ex_${newId()}`,
): Started {
  checkPrompt(prompt);
  const limit = Number.isFinite(maxTurns) ? maxTurns : 0;
  return { type: 'exchange_started', exchangeId, kind, content: cleanPrompt(prompt), maxTurns: limit, at: Date.now() };
}

/** The facts that bring in a host's history and workflow, if it has them. Throws on a history that the API would refuse. */
export function importFacts(
  config: AgentConfig,
  {
    messages: history,
    workflow,
    workflowInput,
  }: Partial<Pick<ExchangeInput, 'workflow' | 'workflowInput'>> & { messages?: readonly Message[] },
): Fact[] {
  if (workflowInput !== undefined && !config.governor)
    throw new TypeError('`workflowInput` needs a workflow. Pass one to createAgent.');
  const facts = importedWorkflow(workflow);
  if (!history?.length) return facts;
  const messages = adoptHistory(history);
  const contextTokens = config.settings.compactAtTokens > 0 ? estimateTokens(messages) : 0;
  return [
    { type: 'history_imported', messages, contextTokens },
    ...retiredToolFacts(messages, config.prefix),
    ...facts,
  ];
}

/** An opening with no store, once its workflow has begun. Throws if the agent and the conversation do not fit. */
export function withWorkflow({ governor }: AgentConfig, opening: Opening, input?: unknown): Opening {
  const { ledger, resumed } = opening;
  const facts = workflowFacts(governor, ledger.workflow, input, resumed ? [] : ledger.messages);
  return { ...opening, ledger: withFacts(ledger, facts) };
}

export function openingOf(facts: readonly Fact[], conversationId: string | null = null): Opening {
  const fold = new LedgerFold();
  for (const fact of facts) fold.add(fact);
  return { ledger: fold.ledger, resumed: false, decisions: [], conversationId };
}

/** Opens an Exchange that a host's machine invoked. Throws on input that is wrong. */
export function openFromInput(config: AgentConfig, given: ExchangeContext['input']): Opening {
  const { carried, ...input } = given ?? ({} as NonNullable<typeof given>);
  checkFields('The input of agent.machine', given && input, MACHINE_FIELDS);
  const opening = openingOf([...importFacts(config, input), startedBy(config, input)]);
  Object.assign(opening.ledger, carried);
  return withWorkflow(config, opening, input.workflowInput);
}

/** The request of an Exchange that is a machine's child, or a root of the host's: it has only its context to go by. */
export function requestFrom(config: AgentConfig, { input, ledger, late, output }: ExchangeContext): StartRequest {
  if (ledger.exchangeId) {
    // The snapshot is all that is left of the process that saved it, so this Exchange has no store.
    const opening = { ledger, resumed: true, decisions: [], conversationId: null, late, output };
    const isGoverned = ledger.stopReason === null && (config.governor || ledger.workflow);
    return {
      config,
      opening,
      open: isGoverned ? async () => withWorkflow(config, opening) : undefined,
      onApproval: 'wait',
    };
  }
  return { config, opening: openingOf([]), open: async () => openFromInput(config, input), onApproval: 'wait' };
}
