/** Set together with the runtime, without which no Exchange leaves `opening`. */
export let mender: typeof import('./index.ts');

export function setMender(loaded: typeof mender): void {
  mender = loaded;
}
