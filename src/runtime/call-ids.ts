/** The tool call ids that a conversation has used, and those of the replies that are streaming now. */
export class CallIds {
  readonly #taken: Set<string>;

  constructor(used: readonly string[]) {
    this.#taken = new Set(used);
  }

  /** A call keeps the model's id unless that repeats one. Otherwise a decision on one call could land on another. */
  take(wanted: string): string {
    const taken = this.#taken;
    let id = wanted;
    for (let suffix = taken.size + 1; taken.has(id); suffix++) id = `${wanted}_${suffix}`;
    taken.add(id);
    return id;
  }

  /** For the ids of a reply that was dropped, so that the next attempt is named as if it were the first. */
  release(id: string): void {
    this.#taken.delete(id);
  }
}
