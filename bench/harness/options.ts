import { parseArgs } from 'node:util';
import { WARM_UP_SECONDS } from '../cell/meters.ts';

/** A mistake in the command, which is reported without a stack. */
export class UsageError extends Error {}

/** Those of `all` that a comma-separated flag names, or nothing if it was not given. */
export function choose<T extends { id: string }>(flag: string, list: string | undefined, all: T[]): T[] | undefined {
  return list?.split(',').map((id) => {
    const found = all.find((item) => item.id === id);
    if (found) return found;
    throw new UsageError(`${flag} has no "${id}". Choose from ${all.map((item) => item.id).join(', ')}.`);
  });
}

function count(flag: string, value: string): number {
  if (/^[1-9]\d{0,5}$/.test(value)) return Number(value);
  throw new UsageError(`${flag} takes a whole number from 1 to 999999, and got "${value}".`);
}

export const USAGE = `npm run bench -- [suite...] [flags]

Suites
  peers       turnchart beside other agent loops (the default)
  interfaces  each way into turnchart, at two sizes
  limits      memory over time, start-up and bundle size
  stores      stored Exchanges on PostgreSQL, beside LangGraph.js
  scale       SQLite, Temporal, and events for a workflow

Flags
  -w, --rows a,b        only these rows
  -c, --contenders a,b  only these contenders, or these interfaces
  -t, --transport name  only "process" or "http" (peers)
  -r, --rounds n        fresh processes for each cell (1)
      --timeout s       how long a cell of peers or interfaces may take to answer (20)
      --warm-up s       the CPU time for which such a cell runs before it is timed (${WARM_UP_SECONDS})
      --profile         write a CPU profile of one row and one contender or interface, and print its summary
      --no-build        measure dist/ as it stands
      --write           put the results into docs/performance.md`;

export interface Options {
  suite: string;
  rows?: string;
  contenders?: string;
  transport?: string;
  rounds: number;
  timeout: number;
  warmUp: number;
  profile: boolean;
  build: boolean;
  write: boolean;
  help: boolean;
}

export function readOptions(): Options {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    allowNegative: true,
    options: {
      rows: { type: 'string', short: 'w' },
      contenders: { type: 'string', short: 'c' },
      transport: { type: 'string', short: 't' },
      rounds: { type: 'string', short: 'r', default: '1' },
      timeout: { type: 'string', default: '20' },
      'warm-up': { type: 'string' },
      profile: { type: 'boolean', default: false },
      build: { type: 'boolean', default: true },
      write: { type: 'boolean', default: false },
      help: { type: 'boolean', short: 'h', default: false },
    },
  });
  const warmUp = values['warm-up'];
  if (values.write && (values.rows ?? values.contenders ?? values.transport ?? warmUp ?? values.profile) !== false)
    throw new UsageError(
      '--write records a whole suite, by the usual method. Leave out --rows, --contenders, --transport, --warm-up and --profile.',
    );
  return {
    ...values,
    suite: positionals.join(',') || 'peers',
    rounds: count('--rounds', values.rounds),
    timeout: count('--timeout', values.timeout),
    warmUp: warmUp === undefined ? WARM_UP_SECONDS : count('--warm-up', warmUp),
  };
}
