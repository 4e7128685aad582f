import type { Report } from '../report/report.ts';
import { type CheckOptions, checkOptions } from './options.ts';

/** What a check that passed has covered. */
export interface CheckReport extends Report {
  /** How many were played, the ordinary one included. */
  variants: number;
  /** How often each tool ran. One that never did is left out. */
  ran: Record<string, number>;
  /** The tools, and the `answer`, whose schemas take too many values to try. `exhaustive` holds for one of each. */
  sampled: string[];
}

/**
 * Runs an agent's real tools and hooks through a script, or through whatever `anyModel` does, and then again with each
 * disturbance at each point. Rejects with an `InvariantError` that has the fewest steps that break an invariant. The
 * clients and stores of the agent and of its sub-agents are never used. Needs Node.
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
  // Loaded late, so that a test which needs only the fake API does not wait for fast-check.
  const { Check } = await import('./check.ts');
  return new Check(options as CheckOptions<unknown>).run();
}
