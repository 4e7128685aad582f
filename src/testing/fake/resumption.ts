import type { Block } from '../../history/message.ts';
import { digest, essence } from './digest.ts';
import type { FakeRequest } from './script.ts';
import { invalid, type Submission, type Verdict } from './submission.ts';

const PREFIX = 'fake-token.';

/** The `stop_details` of a reply that a token continues. SDK: `resumption` in MessageCreateParamsBase. */
export function resumableStop(submission: Submission, stop: string | null, reply: Block[]): object | undefined {
  if (submission.request.resumption?.type !== 'enabled') return undefined;
  if (stop !== 'pause_turn' && stop !== 'max_tokens' && stop !== 'server_timeout') return undefined;
  return { type: stop, resumption: { type: 'available', token: tokenFor(submission, reply) } };
}

export function tokenOf({ resumption }: FakeRequest): string | undefined {
  return (resumption?.type === 'enabled' && resumption.token) || undefined;
}

/** SDK: the BetaResumption…ErrorDetails types. */
export function findResumptionProblem(submission: Submission): Verdict {
  const { request, input } = submission;
  const token = tokenOf(request);
  if (!token) {
    const continuesTurn = input.history.at(-1)?.role === 'assistant' && !request.compaction;
    if (!continuesTurn || request.resumption?.type !== 'enabled') return undefined;
    return invalid('resumption_token_required', 'resumption.token: only a token can continue this response');
  }
  if (!token.startsWith(PREFIX)) return invalid('resumption_token_invalid', 'resumption.token: is malformed');
  if (token === tokenFor(submission, [])) return undefined;
  return invalid('resumption_request_changed', 'messages: differs from the request that was paused');
}

function tokenFor({ request, input, blocks }: Submission, reply: Block[]): string {
  const history = blocks.flatMap(({ block, parent }) => (parent ? [] : [block]));
  return PREFIX + digest([request.model, essence([input.system, input.tools, ...history, ...reply])]);
}
