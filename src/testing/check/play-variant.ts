import type { Probe } from '../../../visualize/server/probe.ts';
import type { Agent } from '../../agent/agent.ts';
import type { Exchange } from '../../agent/exchange.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import { memoryStore } from '../../store/memory.ts';
import { nodeModule } from '../node-module.ts';
import type { AgentProfile } from './agent-profile.ts';
import { ENDS } from './built-in.ts';
import { hostEvents } from './host-events.ts';
import { checkBuiltIn, checkInvariants, type Violation } from './invariants.ts';
import { detoursAt, type Host } from './moves.ts';
import type { CheckOptions } from './options.ts';
import { type Environment, Process } from './process.ts';
import type { Choice, Schedule, Taken } from './schedule.ts';
import { type Branch, Scheduler } from './scheduler.ts';
import { ScriptedModel } from './scripted-model.ts';
import { checkScript } from './setup-errors.ts';
import { isCoveredElsewhere, stateKeysOf } from './state-keys.ts';
import { Trace } from './trace.ts';
import type { WorkflowCoverage } from './workflow.ts';

/** What one variant did. */
export interface Played {
  path: Scheduler['path'];
  taken: Taken[];
  entries: Trace['entries'];
  /** Missing if the variant broke off before the Exchange ended. */
  result?: ExchangeResult;
  violation?: Violation;
  /** The choices that could have followed its last one. */
  further: Branch[];
  /** The replies that add a call to its last one. */
  wider: Choice[];
  /** The profile's, once the variant was over. */
  revision: number;
}

interface PlayOptions {
  /** `further` is filled in once this many choices have been made. */
  branchesAfter?: number;
  probe?: Probe;
}

/** Plays one variant in a fresh world. */
export type Play = (schedule: Schedule, options?: PlayOptions) => Promise<Played>;

type Options = CheckOptions<unknown>;

const STEERING = 'One more thing: keep it short.';
const MAX_POINTS = 2000;
/** After this many turns of the event loop, a tool is waiting for the outside, and we stop spinning. */
const SPINS = 20;
const WHOLE = { depth: 8, maxArrayLength: null, maxStringLength: null, breakLength: Infinity, customInspect: false };

const modules = Promise.all([nodeModule('node:timers/promises'), nodeModule('node:util')]);

export async function playVariant(
  options: Options,
  profile: AgentProfile,
  coverage: WorkflowCoverage,
  { schedule, branchesAfter, probe }: PlayOptions & { schedule: Schedule },
): Promise<Played> {
  const [, { inspect }] = await modules;
  const world = await options.world?.();
  const trace = new Trace();
  const scheduler = new Scheduler(schedule, options, branchesAfter);
  const model = new ScriptedModel(profile, trace, () => scheduler.taken.length > 0);
  const describeWorld = (): string => inspect(world, WHOLE);
  const environment = { world, describeWorld, profile, model, trace, store: memoryStore(), coverage, probe };
  const variant = new Variant(options, environment, scheduler);
  try {
    const ending = await variant.play();
    const { path, taken, further } = scheduler;
    const { revision } = profile;
    return { ...ending, path, taken, further, wider: scheduler.wider(trace), entries: trace.entries, revision };
  } finally {
    probe?.stop();
    variant.stop();
    await options.cleanup?.(world);
  }
}

class Variant {
  readonly #options: Options;
  readonly #environment: Environment;
  readonly #scheduler: Scheduler;
  readonly #processes: Process[] = [];

  constructor(options: Options, environment: Environment, scheduler: Scheduler) {
    this.#options = options;
    this.#environment = environment;
    this.#scheduler = scheduler;
  }

  get #process(): Process {
    return this.#processes.at(-1) as Process;
  }

  async play(): Promise<Pick<Played, 'result' | 'violation'>> {
    const { prompt, messages, workflowInput, invariants, stepInvariants } = this.#options;
    const environment = this.#environment;
    const { model, trace, profile } = environment;
    await this.#boot((agent) => agent.start(prompt, { messages, workflowInput }));
    const scheduler = this.#scheduler;
    const { workflow } = environment;
    for (let point = 1; ; point++) {
      const stuck = point > MAX_POINTS ? `It was still going after ${MAX_POINTS} steps.` : await this.#settle();
      if (model.problem) throw model.problem;
      if (stuck) return { violation: { invariant: ENDS, detail: stuck } };
      scheduler.tell(trace);
      const violation = stepInvariants && (await checkInvariants(environment, stepInvariants));
      if (violation) return { violation };
      const { waits, result, ledger } = this.#process;
      if (workflow) workflow.queued = ledger.waitingEvents.map(({ event }) => event);
      const [first, ...others] = waits;
      if (result || !first) break;
      const detours = [
        ...detoursAt(first, others, this.#host),
        ...hostEvents(first, this.#process, environment, scheduler.taken),
      ];
      if (scheduler.isBranching && !isCoveredElsewhere(trace, profile))
        scheduler.branch(point, detours, profile.model && stateKeysOf(trace, waits, workflow, profile));
      await scheduler.choose(point, first.ordinary, detours).make();
    }
    const result = this.#process.result as ExchangeResult;
    const builtIn = checkBuiltIn(environment, result, this.#process.ledger.maxTurns);
    if (!builtIn && scheduler.taken.length === 0) checkScript(trace.entries);
    return { result, violation: builtIn ?? (await checkInvariants(environment, invariants, result)) };
  }

  stop(): void {
    for (const process of this.#processes) process.stop();
  }

  async #boot(launch: (agent: Agent) => Exchange): Promise<void> {
    const { agent } = this.#options;
    const made = typeof agent === 'function' ? await agent(this.#environment.world) : agent;
    const process = new Process(this.#environment, (resume) => this.#resume(resume));
    this.#processes.push(process);
    await process.start(Object(made), launch);
  }

  #resume(options: Parameters<Agent['resume']>[1]): Promise<void> {
    const { conversationId } = this.#process.exchange.actor.getSnapshot().context;
    this.#process.crash();
    return this.#boot((agent) => agent.resume(conversationId as string, options));
  }

  readonly #host: Host = {
    abort: () => this.#process.abort(),
    steer: () => {
      this.#environment.trace.note({ type: 'steered' });
      this.#process.exchange.steer(STEERING);
    },
    crash: () => this.#resume({ takeOver: true }),
  };

  /** Waits until nothing more can happen without a move. Says what it is stuck on, if that takes too long. */
  async #settle(): Promise<string | undefined> {
    const [{ setImmediate, setTimeout }] = await modules;
    const { timeoutMs = 5000 } = this.#options;
    const process = this.#process;
    const deadline = performance.now() + timeoutMs;
    for (let turn = 0; turn < SPINS || performance.now() < deadline; turn++) {
      await (turn < SPINS ? setImmediate() : setTimeout(1));
      if (process.pending.busy.size === 0 && (process.result || process.waits.length > 0)) return undefined;
    }
    return `After ${timeoutMs} ms it still waited for ${[...process.pending.busy.values()].join(' and ') || 'something'}.`;
  }
}
