import type { HookOptions } from './hooks.ts';
import type { Session } from './session.ts';

/** A stretch of host code that its actor may outlive. The signal costs something, so it is made only if read. */
export class Task {
  isOver = false;
  readonly #session: Session;
  #controller: AbortController | undefined;
  #stopped: { reason: unknown } | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#stopped) this.#controller.abort(this.#stopped.reason);
    return this.#controller.signal;
  }

  options(): HookOptions {
    const task = this;
    return {
      context: this.#session.hostContext,
      get signal() {
        return task.signal;
      },
    };
  }

  /** Fires the signal, unless the work is over. */
  stop(reason?: unknown): void {
    if (this.isOver) return;
    this.isOver = true;
    this.#stopped = { reason };
    this.#controller?.abort(reason);
  }
}
