import type { DebugState, EffectType, Hold } from '../protocol.ts';

/** Holds requests and tool calls for the page, until it says to go on. */
export class Breakpoints {
  readonly #onChange: () => void;
  readonly #holds = new Map<Hold, () => void>();
  /** The tracks that stop at their next effect, whatever its type. */
  readonly #stepping = new Set<number>();
  #breakpoints: DebugState['breakpoints'] = { llm_call: false, tool: false };
  /** The first effect of all is held, whatever its type. */
  #isPaused: boolean;

  constructor(onChange: () => void, isPaused = false) {
    this.#onChange = onChange;
    this.#isPaused = isPaused;
  }

  get state(): DebugState {
    return { breakpoints: this.#breakpoints, holds: [...this.#holds.keys()] };
  }

  set(before: EffectType, isSet: boolean): void {
    this.#breakpoints = { ...this.#breakpoints, [before]: isSet };
    this.#onChange();
  }

  /** A promise to wait for, if the effect must stop here. */
  reach(hold: Hold): Promise<void> | undefined {
    if (this.#isPaused) this.#stepping.add(hold.track);
    this.#isPaused = false;
    if (!this.#breakpoints[hold.type] && !this.#stepping.has(hold.track)) return undefined;
    return new Promise((resolve) => {
      this.#holds.set(hold, resolve);
      this.#onChange();
    });
  }

  step(track: number): void {
    const first = this.state.holds.find((hold) => hold.track === track);
    this.#stepping.add(track);
    this.release((hold) => hold === first);
  }

  continue(track: number): void {
    this.#stepping.delete(track);
    this.release((hold) => hold.track === track);
  }

  /** Lets everything go on, for when no page is left to release it. */
  clear(): void {
    this.#breakpoints = { llm_call: false, tool: false };
    this.#isPaused = false;
    this.#stepping.clear();
    this.release(() => true);
  }

  release(matches: (hold: Hold) => boolean): void {
    for (const [hold, resolve] of this.#holds) {
      if (!matches(hold)) continue;
      this.#holds.delete(hold);
      resolve();
      this.#onChange();
    }
  }
}
