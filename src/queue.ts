/** Does one piece of work at a time, in the order in which they were added. */
export class Queue {
  readonly #failsAll: (error: unknown) => boolean;
  #last: Promise<unknown> = Promise.resolve();
  #failure: unknown;

  /** An error for which `failsAll` holds also rejects the work that was waiting when it was thrown. */
  constructor(failsAll: (error: unknown) => boolean = () => false) {
    this.#failsAll = failsAll;
  }

  /** Resolves once the work that has been added so far is over, however it ends. */
  get settled(): Promise<unknown> {
    return this.#last;
  }

  add<Result>(work: () => Promise<Result>): Promise<Result> {
    const known = this.#failure;
    const done = this.#last.then(() => (this.#failure === known ? work() : Promise.reject(this.#failure)));
    this.#last = done.catch((error: unknown) => {
      if (this.#failsAll(error)) this.#failure = error;
    });
    return done;
  }
}
