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

/** What `load` and `fork` reject with, and the `cause` of an `ExchangeError` that a store led to. */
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

/** Whether another writer came first. It goes by name, since a store may be built on another copy of this package. */
export function isConflict(error: unknown): boolean {
  const { name, code } = Object(error);
  return name === 'StoreConflictError' || code === 'store_conflict';
}

/** Gives the result of a write, or nothing if another writer came first. */
export function unlessConflict<Result>(write: Promise<Result>): Promise<Result | undefined> {
  return write.catch((error: unknown) => (isConflict(error) ? undefined : Promise.reject(error)));
}

export function unknownConversation(id: string): ConversationError {
  const message = `The store has no conversation ${JSON.stringify(id)}. Begin one with start().`;
  return new ConversationError('unknown_conversation', message);
}

export function invalidResult(toolCallId: string, problem: string): ConversationError {
  const message = `The result does not fit its tool's \`output\`, so call ${JSON.stringify(toolCallId)} goes on waiting.\n${problem}`;
  return new ConversationError('invalid_result', message);
}
