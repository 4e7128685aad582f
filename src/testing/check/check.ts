import { Breakpoints } from '../../../visualize/server/breakpoints.ts';
import { Log } from '../../../visualize/server/log.ts';
import { Probe } from '../../../visualize/server/probe.ts';
import type { Trace } from '../../../visualize/trace/trace.ts';
import { InvariantError } from '../report/invariant-error.ts';
import { Tally } from '../report/report.ts';
import { AgentProfile } from './agent-profile.ts';
import type { CheckReport } from './check-agent.ts';
import type { Violation } from './invariants.ts';
import type { CheckOptions } from './options.ts';
import { type Play, type Played, playVariant } from './play-variant.ts';
import { walkAtRandom } from './random-walk.ts';
import { type Choice, choicesIn, scheduleOf, variantName } from './schedule.ts';
import { checkFollowed, search } from './search.ts';
import { RunCounts } from './setup-errors.ts';
import { shrink } from './shrink.ts';
import { WorkflowCoverage } from './workflow.ts';

const MORE_PATHS = 'Pass the `events` that the host sends, `inputs` that the guards take, or more `calls`.';

/** One call of `checkAgent`. */
export class Check {
  readonly #options: CheckOptions<unknown>;
  readonly #profile: AgentProfile;
  readonly #tally = new Tally();
  readonly #coverage: WorkflowCoverage;
  readonly #runs = new RunCounts();
  #variants = 0;

  constructor(options: CheckOptions<unknown>) {
    this.#options = options;
    this.#profile = new AgentProfile(options);
    this.#coverage = new WorkflowCoverage(options, this.#tally);
  }

  async run(): Promise<CheckReport> {
    const { only, reaches = [] } = this.#options;
    const { model } = this.#profile;
    if (only !== undefined) {
      await this.#replay(choicesIn(only) as Choice[]);
      return this.#report(false);
    }
    const { depth = 1, maxVariants = model ? 550 : 20_000 } = this.#options;
    const limits = { model, depth, maxVariants };
    const { failed, isComplete } = await search(this.#play, limits);
    const found = failed ?? (model && (await walkAtRandom(this.#play, model, depth)));
    if (found) {
      const least = model ? await shrink(this.#play, found) : found;
      await this.#replay(least.taken, least);
    }
    const { machine } = this.#coverage;
    const advice = isComplete ? MORE_PATHS : `${MORE_PATHS} The search stopped at \`maxVariants\`, so raise that too.`;
    if (machine) this.#tally.checkReaches('checkAgent', [machine], reaches, advice);
    if (model) this.#runs.check(Object.keys(model.inputs));
    return this.#report(isComplete);
  }

  readonly #play: Play = async (schedule, how) => {
    const played = await playVariant(this.#options, this.#profile, this.#coverage, { ...how, schedule });
    this.#variants++;
    this.#runs.add(played.entries);
    if (played.result) this.#tally.ended(played.result.stopReason);
    return played;
  };

  /** Plays one variant under the inspector's recorder, and throws if it fails or is known to. */
  async #replay(choices: readonly Choice[], known?: Played): Promise<void> {
    const log = new Log();
    const probe = new Probe(log, new Breakpoints(() => {}));
    const played = await this.#play(scheduleOf(choices), { probe });
    const failed = known ?? (played.violation && played);
    if (failed) throw failureOf(failed, log.toTrace());
    checkFollowed(played, choices);
  }

  #report(exhaustive: boolean): CheckReport {
    return {
      ...this.#tally.report(this.#coverage.machine, exhaustive),
      variants: this.#variants,
      ran: Object.fromEntries(this.#runs.counts),
      sampled: this.#profile.sampled,
    };
  }
}

/** Tells a variant that broke an invariant step by step, with its disturbances marked. */
function failureOf({ taken, path, result, violation }: Played, recording: Trace): InvariantError {
  const { invariant, detail, cause } = violation as Violation;
  const variant = variantName(taken);
  const ending = result ? [{ words: `The Exchange ends with ${result.stopReason}.`, isMarked: false }] : [];
  const steps = [...path, ...ending];
  const lines = [
    `Broken: ${invariant}`,
    ...(detail ? [detail] : []),
    '',
    ...steps.map(({ words, isMarked }, index) => `${isMarked ? '>' : ' '} ${String(index + 1).padStart(2)}. ${words}`),
    '',
    `To run this variant alone, pass  only: '${variant}'`,
  ];
  const trace = steps.map(({ words }) => words);
  return new InvariantError(lines.join('\n'), { invariant, detail, trace, variant, recording, cause });
}
