/** The exit codes. A signal gives 128 plus its number, as in a shell. */
export const EXIT = { ok: 0, failed: 1, usage: 2, unfinished: 3 } as const;

/** A failure that the user can fix. It is printed as one message, with no stack. */
export class CommandError extends Error {
  override readonly name = 'CommandError';
  readonly exitCode: number;

  constructor(message: string, exitCode: number = EXIT.failed) {
    super(message);
    this.exitCode = exitCode;
  }
}

export function usageError(message: string): CommandError {
  return new CommandError(message, EXIT.usage);
}
