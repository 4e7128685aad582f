import type { StateValue } from 'xstate';
import type { ExchangeEvent, ExchangeResult, ResultRequest, StopReason } from '../index.ts';
import { excerpt } from '../printable.ts';
import { pathsOf } from '../state-paths.ts';

const STOPS: Record<Exclude<StopReason, 'end_turn' | 'error'>, string> = {
  aborted: 'aborted.',
  max_turns: 'stopped at the limit of turns (max_turns). Raise it with --max-turns.',
  max_tokens: "the reply was cut short (max_tokens). Raise the agent's maxTokens.",
  refusal: 'the model declined to answer (refusal).',
  context_overflow:
    "the conversation does not fit the model (context_overflow). Shorten it, or set the agent's compaction.",
  no_progress: 'stopped because the model was getting nowhere (no_progress).',
  stop_condition: "stopped by the agent's stopWhen or beforeLlmCall (stop_condition).",
  suspended: 'suspended. Continue with --resume.',
};

/** Why an Exchange gave no full answer. Where the library's message names a method, this names the flag. */
export function describeStop({
  stopReason,
  error,
  conversationId,
  pendingResults,
}: ExchangeResult): string | undefined {
  if (stopReason === 'suspended' && pendingResults.length > 0) return describeWait(pendingResults, conversationId);
  if (stopReason === 'end_turn') return undefined;
  if (stopReason !== 'error') return STOPS[stopReason];
  const id = JSON.stringify(conversationId);
  if (error.code === 'conversation_busy')
    return `conversation ${id} has an unfinished Exchange. Finish it with --resume, then send this prompt again.`;
  if (error.code === 'unknown_conversation')
    return `the store has no conversation ${id}. Check the id, or begin it with a prompt and no --resume.`;
  if (error.code === 'workflow_error') return error.message.replace('`workflowInput`', '--workflow-input <json>');
  // The same code also covers a profile that cannot be read, whose own message is the better one.
  if (error.code === 'no_credentials' && error.message.startsWith('Could not resolve'))
    return 'no API key. Set ANTHROPIC_API_KEY, or try `turnchart demo`, which needs none.';
  return error.status === 401 ? `the API refused the key. Check ANTHROPIC_API_KEY. (${error.message})` : error.message;
}

function describeWait(requests: readonly ResultRequest[], conversationId: string | undefined): string {
  const calls = requests.map(({ toolCallId, name, input }) => `\n  ${toolCallId}: ${describeCall(name, input)}`);
  const wait = `nobody is there to give a result for:${calls.join('')}`;
  return conversationId === undefined
    ? `${wait}\nAnswer at a terminal, or add --store <file> so that the Exchange can suspend.`
    : `suspended, since ${wait}\nContinue with --resume, at a terminal or with --result <id>=<JSON>.`;
}

export function describeState(value: StateValue): string {
  return pathsOf(value).join(', ');
}

export function describeCall(name: string, input: unknown): string {
  return `${name} ${excerpt(JSON.stringify(input ?? {}))}`;
}

export function describeRetry({ error, attempt, delayMs, model }: Extract<ExchangeEvent, { type: 'retry' }>): string {
  return `${error.code}: attempt ${attempt} on ${model} in ${(delayMs / 1000).toFixed(1)} s`;
}

/** What the model is told of a call that nobody could be asked about. */
export const NOBODY_TO_ASK = 'Nobody is there to approve it.';
