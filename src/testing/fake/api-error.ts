import type { ScriptedError } from './script.ts';

const TYPE_BY_STATUS: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** An HTTP error as the API words it. */
export function errorResponse(error: ScriptedError, requestId: string): Response {
  const { status, errorCode, headers } = error;
  const type = error.type ?? TYPE_BY_STATUS[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  const message = error.message ?? `Scripted ${errorCode ?? type}`;
  const details = errorCode ? { error_code: errorCode, ...error.details } : error.details;
  return Response.json(
    { type: 'error', error: { type, message, details }, request_id: requestId },
    { status, headers: { 'request-id': requestId, ...headers } },
  );
}
