import { writeFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { Session } from 'node:inspector/promises';
import { spend, warmUp } from './meters.ts';

const PROFILE_MS = 4000;
const SHOWN = 40;

/** Writes a CPU profile of warm Exchanges, and prints where their time goes. Gives the CPU time of one. */
export async function profile(run: () => Promise<unknown>, file: string): Promise<number> {
  await warmUp(run);
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.setSamplingInterval', { interval: 250 });
  await session.post('Profiler.start');
  const { runs, fromMs, untilMs } = await spend(run, PROFILE_MS);
  const { profile } = await session.post('Profiler.stop');
  writeFileSync(file, JSON.stringify(profile));
  printShares(
    'package',
    profile,
    ({ url, functionName }) => packageOf(url) ?? (url ? url.split(':')[0] : functionName),
  );
  printShares('function', profile, ({ url, functionName, lineNumber }) => {
    return `${functionName || '(anonymous)'}  ${url.split('node_modules/').at(-1)}:${lineNumber + 1}`;
  });
  return (untilMs - fromMs) / runs;
}

const packageOf = (url: string): string | undefined => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1];

function printShares(
  title: string,
  { nodes }: Profiler.Profile,
  keyOf: (frame: Profiler.ProfileNode['callFrame']) => string | undefined,
): void {
  const hitsIn = (some: Profiler.ProfileNode[]): number => some.reduce((sum, { hitCount = 0 }) => sum + hitCount, 0);
  const busy = nodes.filter(({ callFrame }) => callFrame.functionName !== '(idle)');
  const total = hitsIn(busy);
  const shares = [...Map.groupBy(busy, ({ callFrame }) => keyOf(callFrame))]
    .map(([key, group]) => ({ key, percent: (100 * hitsIn(group)) / total }))
    .filter(({ percent }) => percent >= 0.2)
    .sort((a, b) => b.percent - a.percent);
  console.log(`\nSelf time by ${title}`);
  for (const { key, percent } of shares.slice(0, SHOWN)) console.log(`${percent.toFixed(1).padStart(6)}%  ${key}`);
}
