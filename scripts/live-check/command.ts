import { parseArgs } from 'node:util';
import type Anthropic from '@anthropic-ai/sdk';
import type { Usage } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { CHECKS, type CheckName } from './checks.ts';
import { add, Probe } from './probe.ts';
import { REHEARSAL } from './rehearsal.ts';

const DEFAULT_MODEL = 'claude-sonnet-5-6';

const USAGE = `Usage: npm run check:live -- (--live | --fake) [--model <name>]

Tries tools, thinking, an abort, caching, threads, compaction, strict schemas, a container, a web search,
guidance and tool changes, and each kind of mend.

  --live    Calls the real API with your credentials, such as ANTHROPIC_API_KEY. It sends some 50 small requests.
  --fake    Runs the same checks against the fake API. It sends nothing.
  --model   ${DEFAULT_MODEL} by default.`;

const FLAGS = {
  live: { type: 'boolean' },
  fake: { type: 'boolean' },
  help: { type: 'boolean' },
  model: { type: 'string', default: DEFAULT_MODEL },
} as const;

interface Host {
  /** Called only for `--live`. */
  connect(): Anthropic;
  print(line: string): void;
}

/** Runs the command, and gives its exit code: 0 if all passed, 1 if a check failed, 2 for wrong flags. */
export async function liveCheck(args: string[], { connect, print }: Host): Promise<number> {
  let flags: { live?: boolean; fake?: boolean; help?: boolean; model: string };
  try {
    flags = parseArgs({ args, options: FLAGS }).values;
    if (!flags.help && flags.live === flags.fake) throw new Error('Pass exactly one of --live and --fake.');
  } catch (error) {
    print(`${(error as Error).message}\n\n${USAGE}`);
    return 2;
  }
  if (flags.help) {
    print(USAGE);
    return 0;
  }
  const live = flags.live ? connect() : undefined;
  print(live ? `Checking ${flags.model} on the real API.` : 'Checking the fake API, whose token counts are estimates.');
  const names = Object.keys(CHECKS) as CheckName[];
  const usages: Usage[] = [];
  let passed = 0;
  for (const name of names) {
    const probe = new Probe(live ?? fakeApi(REHEARSAL[name], { countTokens: true }).client, flags.model);
    const problem = await CHECKS[name](probe).catch((error: Error) => error.message.replaceAll(/\p{Cc}+/gu, ' '));
    print(`${problem === undefined ? 'pass' : 'FAIL'}  ${name.padEnd(24)} ${tokens(probe.usage)}`);
    if (problem === undefined) passed++;
    else print(`      ${problem}`);
    usages.push(probe.usage);
  }
  print(`${`${passed} of ${names.length} passed`.padEnd(30)} ${tokens(usages.reduce(add))}`);
  return passed === names.length ? 0 : 1;
}

function tokens({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }: Usage): string {
  return `${inputTokens + cacheReadTokens + cacheWriteTokens} in (${cacheReadTokens} cached) / ${outputTokens} out`;
}
