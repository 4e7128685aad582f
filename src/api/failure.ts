import type { APIError } from '@anthropic-ai/sdk';
import type { ErrorInfo } from '../ledger/result.ts';
import { messageOf } from '../thrown.ts';
import { complaintOf, type Request, type Topic } from './complaint.ts';
import { redact, redactInPlace } from './redact.ts';
import type { Failure } from './report.ts';
import { THREAD_ERRORS } from './thread.ts';

/** A response that began well and went wrong. `code` is ours, or the type of an SSE `error` event. */
export class StreamError extends Error {
  override readonly name = 'StreamError';
  readonly code: string;
  /** The `details` of an SSE `error` event. */
  readonly details: unknown;

  constructor(code: string, message: string, options?: ErrorOptions & { details?: unknown }) {
    super(message, options);
    this.code = code;
    this.details = options?.details;
  }
}

/** An error is retried as it is, is final, or has a topic, and is then mended. */
type Verdict = 'retry' | 'final' | Topic;

/** By the API's `error_code`. A code that is not here goes by its status, and then by its words. */
const BY_CODE: [RegExp, Verdict][] = [
  [/^(cmek_context_unavailable|cmek_key_unreachable|storage_not_ready|request_body_timeout)$/, 'retry'],
  [/^(ramp_limit_exceeded|schema_compilation_rate_limit_exceeded)$/, 'retry'],
  [/^(compaction_unavailable|resumption_token_check_unavailable)$/, 'retry'],

  [/^(image_dimensions_too_large|media_download_failed|media_processing_failed|file_expired)$/, 'media'],
  [/^organization_(media_urls|url_fetch)_disabled$/, 'media'],
  [/^document_text_limit_exceeded$/, 'excess_media'],
  [/^(request_too_large|request_body_too_large_after_decoding|request_json_values_limit_exceeded)$/, 'too_large'],
  [/^compaction_(block_ambiguous|block_misplaced|signature_invalid|(content|tool_changes)_mismatch)$/, 'summary'],
  [/^tool_reference_unresolved$/, 'tool_reference'],

  // The account, the workspace, or the form of the request: neither waiting nor another history would help.
  [/spend_limit_reached$|billing|^(cmek|organization|claude_code|inference_geo|sandbox|workspace)_/, 'final'],
  [/^(compaction|resumption|thread|request_body_encoding)_/, 'final'],
];

/** By the words of an invalid request's error, since most have no code. The first that matches wins. */
const BY_WORDS: [RegExp, Verdict][] = [
  [/(prompt|input) is too long|exceeds? (the )?context (limit|window)|maximum context length/i, 'too_long'],
  [
    /role\W+system\W+(is )?not supported|unexpected role\W+system|role: Input should be 'user' or 'assistant'/i,
    'system_role',
  ],
  [
    /(tool_addition|tool_removal|clear_at|mid-conversation).*not supported|clear_at: Extra inputs|Input tag 'tool_(addition|removal)'/i,
    'system_role',
  ],
  [
    /^container(_id)?\b|\bcontainer\b.*(expired|not found|not exist|only be)|(expired|invalid|unknown) container/i,
    'container',
  ],
  [/tool.reference.*not (found|defined)/i, 'tool_reference'],
  [/^Tool definitions.*cannot be mixed/i, 'mixed_result'],
  [/text content blocks must|surrogate in string/i, 'bad_text'],
  [/combined with a signed .?compaction/i, 'summary'],
  [/Citations (must|cannot) be|for citation index/i, 'citations'],
  [/source tool .* not found/i, 'caller'],
  // It begins with the path of another field of the request, so it is about an option.
  [/^(?!messages)[a-z_]+(\.[\w.$-]+)?: /, 'final'],
  [/thinking.*(signature|modified|block.*bound)|signature.*thinking|invalid.*redacted_thinking/i, 'thinking'],
  [/too (many|much) (image|document|media)|maximum of \d+ (image|PDF|document)/i, 'excess_media'],
  [
    /(?<![a-z])(images?|documents?|pdf|media|base64|download)(?![a-z])|\bfile(_id)?\b|invalid (request data|tool_result)/i,
    'media',
  ],
  [/messages[.[]\d/, 'content'],
];

/** A stream has no status, so these go by their type. The exceptions are Bedrock's. */
const RETRIED_IN_STREAM =
  /^(broken_stream|(overloaded|api|rate_limit|timeout)_error|(throttling|internalServer|modelStreamError|serviceUnavailable|modelTimeout)Exception)$/;
const INVALID_IN_STREAM = /^(invalid_request_error|validationException)$/;
const MAX_MESSAGE_LENGTH = 2_000;

export interface FailureRules {
  maxDelayMs: number;
  /** The client gets its tokens from a provider, and drops the cached one on a 401. */
  refreshesTokens: boolean;
  /** What no error may repeat. */
  secrets: readonly string[];
  /** The request with the history as it is kept, and the kind of thread that it was sent on. */
  request: Request;
  thread: 'create' | 'continue' | undefined;
}

/**
 * Says what kind of failure an error is, as bounded JSON that holds no credential, whatever a server sent. Whether to
 * try again is the chart's decision.
 */
export function failureOf(thrown: unknown, rules: FailureRules): Failure {
  const clean = (text: string): string => redact(text, rules.secrets).slice(0, MAX_MESSAGE_LENGTH).toWellFormed();
  const message = clean(messageOf(thrown));
  redactInPlace(thrown, rules.secrets);
  // By shape, since a Bedrock or Vertex client may bring its own copy of the SDK's classes.
  const { name, status, type, headers, apiMessage, details } = Object(thrown) as Partial<APIError>;
  const isStream = thrown instanceof StreamError;
  if (!isStream && typeof status !== 'number') {
    if (/^(APIConnection(Timeout)?|Retryable)Error$/.test(String(name)))
      return { kind: 'transient', error: { code: 'connection_error', message } };
    return {
      kind: 'fatal',
      error: { code: name === 'CredentialsError' ? 'no_credentials' : 'request_failed', message },
    };
  }
  const { error_code, paths } = Object(details);
  const streamType = isStream ? (isCode(thrown.code) ? thrown.code : 'api_error') : '';
  const code = [error_code, type, streamType].find(isCode) ?? `http_${status}`;
  const error: ErrorInfo = isStream ? { code, message } : { code, message, status };
  if (streamType === 'stalled') return { kind: 'stall', error };
  if ((rules.thread && THREAD_ERRORS.includes(code)) || (status === 401 && rules.refreshesTokens))
    return { kind: 'resend', error };

  const words = typeof apiMessage === 'string' ? clean(apiMessage) : message;
  const verdict = verdictOf(code, words, status, streamType, headers?.get('x-should-retry'));
  if (verdict === 'final') return { kind: 'fatal', error };
  if (verdict === 'retry') {
    const retryAfterMs = retryAfter(headers);
    if (retryAfterMs !== undefined && retryAfterMs > rules.maxDelayMs) {
      error.message += ` The API asked for a wait of ${duration(retryAfterMs)}, which is more than retry.maxDelayMs.`;
    }
    return { kind: 'transient', error, retryAfterMs };
  }
  // A path may count from the start of the thread or of the request. On a whole history, both are the same.
  if (rules.thread === 'continue' && /media|content/.test(verdict)) return { kind: 'resend', error };
  const complaint = complaintOf(verdict, words, paths, rules.request);
  return { kind: verdict === 'too_long' ? 'overflow' : 'fatal', error, complaint };
}

function isCode(value: unknown): value is string {
  return typeof value === 'string' && /^[\w.:-]{1,100}$/.test(value);
}

function verdictOf(code: string, words: string, status = 0, streamType: string, advice?: string | null): Verdict {
  const byCode = lookUp(BY_CODE, code);
  // A gateway may pass on a spend limit's words without its code.
  if (/spend_limit_reached/.test(code + words)) return 'final';
  const isTransient = [408, 409, 429].includes(status) || status >= 500 || RETRIED_IN_STREAM.test(streamType);
  if (advice === 'true' || (byCode ? byCode === 'retry' : isTransient)) return advice === 'false' ? 'final' : 'retry';
  const byWords = lookUp(BY_WORDS, words);
  if (status === 413) return byWords === 'too_long' ? byWords : 'too_large';
  const isInvalid = status === 400 || status === 422 || INVALID_IN_STREAM.test(streamType);
  // A 404 is about the history only if what is missing is a file or a container.
  const isMissing = status === 404 && /^(container|file)\b/i.test(words);
  return byCode ?? (isInvalid || isMissing || (streamType && byWords === 'too_long') ? byWords : undefined) ?? 'final';
}

function lookUp(table: [RegExp, Verdict][], text: string): Verdict | undefined {
  return table.find(([pattern]) => pattern.test(text))?.[1];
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
