import type { HookOptions } from './hooks.ts';

/** What host code is given. Its signal costs something, so it is made only if read, and it survives a spread. */
class Options implements HookOptions {
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: Options) {
      return this.#call.signal;
    },
  };
  declare readonly signal: AbortSignal;
  readonly context: unknown;
  readonly #call: HostCall;

  constructor(call: HostCall, context: unknown) {
    this.context = context;
    this.#call = call;
    Object.defineProperty(this, 'signal', Options.#signal);
  }
}

/** One call of a hook or a tool. The chart may move on before it returns, which fires its signal and voids its answer. */
export class HostCall {
  isOver = false;
  #controller: AbortController | undefined;
  #stopped: { reason: unknown } | undefined;

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#stopped) this.#controller.abort(this.#stopped.reason);
    return this.#controller.signal;
  }

  /** Whether the host's code has looked at its signal, and so may have been cut short by it. */
  get heedsSignal(): boolean {
    return this.#controller !== undefined;
  }

  options(context: unknown): HookOptions {
    return new Options(this, context);
  }

  /** Marks the call as answered. False if it had been stopped, and its answer is not wanted. */
  finish(): boolean {
    if (this.isOver) return false;
    this.isOver = true;
    return true;
  }

  /** Fires the signal, unless the call has been answered. */
  stop(reason?: unknown): void {
    if (!this.finish()) return;
    this.#stopped = { reason };
    this.#controller?.abort(reason);
  }
}
