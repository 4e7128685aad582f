/** A longer delay would make `setTimeout` fire at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** Calls back once the clock passes `deadline()`, which may move later meanwhile. Returns the way to call it off. */
export function atDeadline(deadline: () => number, callback: () => void): () => void {
  let timer: ReturnType<typeof setTimeout>;
  const arm = (): void => {
    timer = setTimeout(
      () => (Date.now() >= deadline() ? callback() : arm()),
      Math.max(0, Math.min(deadline() - Date.now(), MAX_DELAY_MS)),
    );
  };
  arm();
  return () => clearTimeout(timer);
}
