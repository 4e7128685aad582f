import type { StopReason } from '../../ledger/result.ts';
import { failureOf } from './failure.ts';
import { type CheckOptions, checkOptions, ORDINARY } from './options.ts';
import { playVariant } from './variant.ts';

/** What a check that passed has covered. */
export interface CheckReport {
  /** How many ran, the ordinary one included. */
  variants: number;
  /** How many of them ended in each way. */
  stopReasons: Partial<Record<StopReason, number>>;
}

/**
 * Runs an agent's real tools and hooks through a script, and then again with each disturbance at each point. Rejects
 * with an `InvariantError` for the variant with the fewest disturbances that breaks one. The clients and stores of the
 * agent and of its sub-agents are never used. Needs Node.
 *
 * @example
 * await checkAgent({
 *   world: () => new Bank(),
 *   agent: (bank) => supportAgent(bank),
 *   prompt: 'Refund order 7',
 *   script: [[{ tool: 'refund', input: { order: 7 } }], 'Refunded.'],
 *   invariants: { 'a refund is never issued twice': ({ world }) => world.refunds.length <= 1 },
 * });
 */
export async function checkAgent<World = undefined, Output = unknown>(
  options: CheckOptions<World, Output>,
): Promise<CheckReport> {
  checkOptions(options);
  const { only, depth = 1, maxVariants = 20_000 } = options;
  const report: CheckReport = { variants: 0, stopReasons: {} };
  const queue = [only === undefined || only === ORDINARY ? [] : only.split('+')];
  // The queue grows as it is read, which makes the search breadth first.
  for (const detours of queue) {
    const played = await playVariant(options as CheckOptions<unknown>, detours);
    const { breach, result, further } = played;
    if (breach) throw failureOf(detours.join('+') || ORDINARY, played, breach);
    report.variants++;
    if (result) report.stopReasons[result.stopReason] = (report.stopReasons[result.stopReason] ?? 0) + 1;
    if (only === undefined && detours.length < depth) for (const next of further) queue.push([...detours, next]);
    if (queue.length > maxVariants) {
      throw new RangeError(
        `checkAgent: depth ${depth} needs more than ${maxVariants} variants. Shorten the script, lower \`depth\`, \`skip\` a disturbance, or raise \`maxVariants\`.`,
      );
    }
  }
  return report;
}
