import type { APIError } from '@anthropic-ai/sdk';
import type { Failure } from '../../machines/llm-call.ts';
import { messageOf } from '../history/json.ts';
import type { Refused } from '../history/mend.ts';
import { THREAD_ERRORS } from './thread.ts';

/** A response that began well and went wrong. `code` is ours, or the type of an SSE `error` event. */
export class StreamError extends Error {
  override readonly name = 'StreamError';
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

const TRANSIENT_IN_STREAM = /^(broken_stream|(overloaded|api|rate_limit|timeout)_error)$/;
const TRANSIENT_ON_BEDROCK = /^(throttling|internalServer|modelStreamError|serviceUnavailable|modelTimeout)Exception$/;
const OVERFLOW = /prompt is too long|input is too long|exceeds? (the )?context (limit|window)/i;
const ABOUT_MEDIA =
  /(?<![a-z])(images?|documents?|pdf|media|base64|download)(?![a-z])|\bfile(_id)?\b|invalid (request data|tool_result)/i;

export interface FailureRules {
  maxDelayMs: number;
  /** The client gets its tokens from a provider, and drops the cached one on a 401. */
  refreshesTokens: boolean;
  isThreaded: boolean;
  /** The position in the history of the request's first message. */
  firstMessage: number;
}

/** Says what kind of failure an error is. Whether to try again is the chart's decision. */
export function failureOf(thrown: unknown, rules: FailureRules): Failure {
  const message = messageOf(thrown);
  if (thrown instanceof StreamError) {
    const { code } = thrown;
    const isTransient = TRANSIENT_IN_STREAM.test(code) || TRANSIENT_ON_BEDROCK.test(code);
    const kind =
      code === 'stalled' ? 'stall' : isTransient ? 'transient' : OVERFLOW.test(message) ? 'overflow' : 'fatal';
    const isInvalid = kind === 'fatal' && /^(invalid_request_error|request_too_large|validationException)$/.test(code);
    return {
      kind,
      error: { code, message },
      refused: isInvalid ? refusedBy(message, code, rules.firstMessage) : undefined,
    };
  }
  // By shape, since a Bedrock or Vertex client may bring its own copy of the SDK's classes.
  const error = Object(thrown) as Partial<APIError>;
  if (typeof error.status === 'number') return httpFailure(error as APIError<number>, message, rules);
  if (/^(APIConnection(Timeout)?|Retryable)Error$/.test(error.name ?? '')) {
    return { kind: 'transient', error: { code: 'connection_error', message } };
  }
  return {
    kind: 'fatal',
    error: { code: error.name === 'CredentialsError' ? 'no_credentials' : 'request_failed', message },
  };
}

function httpFailure(thrown: APIError<number>, message: string, rules: FailureRules): Failure {
  const { status, headers } = thrown;
  const code = thrown.errorCode ?? thrown.type ?? `http_${status}`;
  const error = { code, message, status };
  if ((rules.isThreaded && THREAD_ERRORS.includes(code)) || (status === 401 && rules.refreshesTokens))
    return { kind: 'resend', error };
  const advice = headers?.get('x-should-retry');
  const isTransient =
    advice === 'true' || (advice !== 'false' && (status === 408 || status === 409 || status === 429 || status >= 500));
  if (isTransient && !message.includes('enforced_spend_limit_reached')) {
    const retryAfterMs = retryAfter(headers);
    if (retryAfterMs !== undefined && retryAfterMs > rules.maxDelayMs) {
      error.message += ` The API asked for a wait of ${duration(retryAfterMs)}, which is more than retry.maxDelayMs.`;
    }
    return { kind: 'transient', error, retryAfterMs };
  }
  if (status === 400 && OVERFLOW.test(message)) return { kind: 'overflow', error };
  if (status !== 400 && status !== 413 && status !== 422) return { kind: 'fatal', error };
  const refused = refusedBy(
    thrown.apiMessage ?? message,
    status === 413 ? 'request_too_large' : code,
    rules.firstMessage,
  );
  return { kind: 'fatal', error, refused };
}

/** Which content an invalid request's error blames, if any. */
function refusedBy(message: string, code: string, firstMessage: number): Refused | undefined {
  const reason = message.slice(0, 500).toWellFormed();
  const path = /messages\.(\d+)\.content\.(\d+)/.exec(reason);
  const tooLarge = code === 'request_too_large';
  const blamesMedia = tooLarge || ABOUT_MEDIA.test(`${reason} ${code}`);
  if (!path && !blamesMedia) return undefined;
  return { reason, blamesMedia, tooLarge, at: path ? [firstMessage + Number(path[1]), Number(path[2])] : undefined };
}

function retryAfter(headers: Headers | undefined): number | undefined {
  const seconds = headers?.get('retry-after') ?? '';
  const candidates = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    seconds ? Number(seconds) * 1000 : Number.NaN,
    Date.parse(seconds) - Date.now(),
  ];
  const delay = candidates.find(Number.isFinite);
  return delay !== undefined && delay >= 0 ? Math.ceil(delay) : undefined;
}

function duration(ms: number): string {
  const seconds = `${Math.ceil(ms / 1000)} s`;
  if (ms < 7_200_000) return seconds;
  return ms < 172_800_000
    ? `${seconds} (${Math.round(ms / 3_600_000)} hours)`
    : `${seconds} (${Math.round(ms / 86_400_000)} days)`;
}
