import { install } from './harness/install.ts';
import { timeInterfaces } from './harness/interfaces.ts';
import { checkLimits } from './harness/limits.ts';
import { choose, readOptions, USAGE, UsageError } from './harness/options.ts';
import { comparePeers } from './harness/peers.ts';
import { record } from './harness/record.ts';
import { compareStores, measureScale } from './harness/stores.ts';

const OLDEST_NODE = 24;

const suites = [
  { id: 'peers', run: comparePeers },
  { id: 'interfaces', run: timeInterfaces },
  { id: 'limits', run: checkLimits },
  { id: 'stores', run: compareStores },
  { id: 'scale', run: measureScale },
];

async function main(): Promise<void> {
  if (Number.parseInt(process.versions.node, 10) < OLDEST_NODE)
    throw new UsageError(
      `The benchmark needs Node ${OLDEST_NODE} or later, and this is ${process.version}. Put a newer one first on PATH.`,
    );
  const options = readOptions();
  if (options.help) return console.log(USAGE);
  const chosen = choose('The list of suites', options.suite, suites) ?? [];
  install(options);
  for (const { id, run } of chosen) {
    const tables = await run(options);
    console.log(`\n${tables}`);
    if (options.write) record(id, tables, options.rounds);
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = error instanceof UsageError ? 2 : 1;
});
