import type { HookOptions } from './hooks.ts';
import type { Session } from './session.ts';

/** What host code is given. Its signal costs something, so it is made only if read, and it survives a spread. */
class Options implements HookOptions {
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: Options) {
      return this.#task.signal;
    },
  };
  declare readonly signal: AbortSignal;
  readonly context: unknown;
  readonly #task: Task;

  constructor(task: Task, context: unknown) {
    this.context = context;
    this.#task = task;
    Object.defineProperty(this, 'signal', Options.#signal);
  }
}

/** A stretch of host code that its actor may outlive. */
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
    return new Options(this, this.#session.hostContext);
  }

  /** Sends the outcome of `work` to the chart, unless the chart has moved on. */
  report<Event>(
    work: Promise<Event | undefined>,
    send: (event: Event) => void,
    onThrow: (error: unknown) => Event,
  ): void {
    const finish = (event: Event | undefined): void => {
      if (this.isOver || !event) return;
      this.isOver = true;
      send(event);
    };
    work.then(finish, (error: unknown) => this.isOver || finish(onThrow(error)));
  }

  /** Fires the signal, unless the work is over. */
  stop(reason?: unknown): void {
    if (this.isOver) return;
    this.isOver = true;
    this.#stopped = { reason };
    this.#controller?.abort(reason);
  }
}
