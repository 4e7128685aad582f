import { Endpoint } from '../cell/endpoint.ts';
import { scriptOf } from '../cell/workload.ts';
import type { World } from '../cell/world.ts';

const RESULT_CHARS = 2000;

/** Makes a loop on a store, which runs one Exchange under an id. */
export type LoopOn = (world: World) => (conversationId: string) => Promise<unknown>;

/** Opens the store at `url`. */
export type Open = (url: string) => Promise<LoopOn>;

/** Made-up words, since a database would compress a repeated line to nothing. */
function prose(seed: number): string {
  let state = seed + 1;
  let text = '';
  while (text.length < RESULT_CHARS) {
    state = (state * 48_271) % 2_147_483_647;
    text += `${(((state % 2000) + 1) ** 3).toString(36)} `;
  }
  return text.slice(0, RESULT_CHARS);
}

const RESULTS = Array.from({ length: 200 }, (_, seed) => prose(seed));

/** A model and a tool that take no time, for Exchanges of `turns` assistant turns that run one after another. */
export function worldOf(turns: number): World & { calls: number } {
  const { fetch } = new Endpoint(scriptOf({ widths: Array(turns - 1).fill(1) }), undefined);
  const world = {
    fetch,
    thread: false,
    readOnly: false,
    calls: 0,
    runTool: async () => RESULTS[world.calls++ % RESULTS.length] as string,
  };
  return world;
}
