import { type LoopOn, worldOf } from './workload.ts';

const WARM_UP_MS = 3000;
const TIMED_MS = 4000;

/** Exchanges a second once warm, each in a new conversation, and how many were run in all. */
export async function rateOf(
  loopOn: LoopOn,
  turns: number,
  atOnce: number,
): Promise<{ rate: number; exchanges: number }> {
  const worlds = Array.from({ length: atOnce }, () => worldOf(turns));
  const loops = worlds.map(loopOn);
  let exchanges = 0;

  async function rateOver(ms: number): Promise<number> {
    const [before, start] = [exchanges, performance.now()];
    await Promise.all(
      loops.map(async (run) => {
        while (performance.now() - start < ms) await run(`conversation-${exchanges++}`);
      }),
    );
    return (1000 * (exchanges - before)) / (performance.now() - start);
  }

  await rateOver(WARM_UP_MS);
  const rate = await rateOver(TIMED_MS);
  const calls = worlds.reduce((sum, world) => sum + world.calls, 0);
  if (calls !== exchanges * (turns - 1)) throw new Error(`${exchanges} Exchanges made ${calls} tool calls.`);
  return { rate, exchanges };
}
