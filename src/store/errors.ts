/** Why a stored conversation could not be opened or written. An Exchange reports the same `code` in its result. */
export type ConversationErrorCode =
  | 'conversation_busy'
  | 'duplicate_exchange'
  | 'unknown_conversation'
  | 'unknown_exchange'
  | 'unknown_tool_call'
  | 'already_decided'
  | 'invalid_output'
  | 'has_side_effects'
  | 'invalid_result'
  | 'workflow_error'
  | 'owner_lost'
  | 'store_conflict'
  | 'store_failed'
  | 'damaged_record'
  | 'newer_record';

/** What `load`, `fork` and `stop` reject with, and the `cause` of an `ExchangeError` that a store led to. */
export class ConversationError extends Error {
  override readonly name = 'ConversationError';
  readonly code: ConversationErrorCode;

  constructor(code: ConversationErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  /** By name, so that it also holds for one that another copy of the package threw. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return (value as Error | undefined)?.name === 'ConversationError';
  }
}
