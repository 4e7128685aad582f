/** A point in a script at which the fake API waits for the test. */
export interface Gate {
  /** Resolves when a response has sent everything before the gate. */
  readonly reached: Promise<void>;
  /** Lets the response go on. A gate stays open, and may be opened before it is reached. */
  open(): void;
  /** Called by the fake API on arrival. Resolves once the gate is open. */
  pass(): Promise<void>;
}

/**
 * Makes a gate, to hold a response at a chosen point.
 *
 * @example
 * const midText = gate();
 * const api = fakeApi([[{ text: ['Hel', midText, 'lo'] }]]);
 * // Start a request, then:
 * await midText.reached;
 * midText.open();
 */
export function gate(): Gate {
  let arrive!: () => void;
  let open!: () => void;
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return {
    reached,
    open,
    pass() {
      arrive();
      return opened;
    },
  };
}
