import type { Probe } from '../../../visualize/server/probe.ts';
import type { Agent } from '../../agent/agent.ts';
import type { Exchange } from '../../agent/exchange.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import { memoryStore } from '../../store/memory.ts';
import { nodeModule } from '../node-module.ts';
import { ENDS } from './built-in.ts';
import { hostEvents } from './host-events.ts';
import { type Branch, Itinerary } from './itinerary.ts';
import { type Breach, judgeLoop, judgeWorld } from './judge.ts';
import { detoursAt, type Host } from './moves.ts';
import type { CheckOptions } from './options.ts';
import { Process, type Surroundings } from './process.ts';
import type { Repertoire } from './repertoire.ts';
import type { Choice, Route, Taken } from './route.ts';
import { ScriptedModel } from './scripted-model.ts';
import { isCoveredElsewhere, situationOf } from './situation.ts';
import { Trace } from './trace.ts';
import { checkScript } from './vacuity.ts';
import type { WorkflowMap } from './workflow.ts';

/** What one variant did. */
export interface Played {
  path: Itinerary['path'];
  taken: Taken[];
  entries: Trace['entries'];
  /** Missing if the variant broke off before the Exchange ended. */
  result?: ExchangeResult;
  breach?: Breach;
  /** The choices that could have followed its last one. */
  further: Branch[];
  /** The replies that add a call to its last one. */
  wider: Choice[];
  /** The repertoire's, once the variant was over. */
  revision: number;
}

interface How {
  /** `further` is filled in once this many choices have been made. */
  branchesAfter?: number;
  probe?: Probe;
}

/** Plays one variant in a fresh world. */
export type Play = (route: Route, how?: How) => Promise<Played>;

type Options = CheckOptions<unknown>;

const STEERING = 'One more thing: keep it short.';
const MAX_POINTS = 2000;
/** After this many turns of the event loop, a tool is waiting for the outside, and we stop spinning. */
const SPINS = 20;
const WHOLE = { depth: 8, maxArrayLength: null, maxStringLength: null, breakLength: Infinity, customInspect: false };

const modules = Promise.all([nodeModule('node:timers/promises'), nodeModule('node:util')]);

export async function playVariant(
  options: Options,
  repertoire: Repertoire,
  map: WorkflowMap,
  { route, branchesAfter, probe }: How & { route: Route },
): Promise<Played> {
  const [, { inspect }] = await modules;
  const world = await options.world?.();
  const trace = new Trace();
  const itinerary = new Itinerary(route, options, branchesAfter);
  const model = new ScriptedModel(repertoire, trace, () => itinerary.taken.length > 0);
  const describeWorld = (): string => inspect(world, WHOLE);
  const surroundings = { world, describeWorld, repertoire, model, trace, store: memoryStore(), map, probe };
  const variant = new Variant(options, surroundings, itinerary);
  try {
    const ending = await variant.play();
    const { path, taken, further } = itinerary;
    const { revision } = repertoire;
    return { ...ending, path, taken, further, wider: itinerary.wider(trace), entries: trace.entries, revision };
  } finally {
    probe?.stop();
    variant.stop();
    await options.cleanup?.(world);
  }
}

class Variant {
  readonly #options: Options;
  readonly #surroundings: Surroundings;
  readonly #itinerary: Itinerary;
  readonly #processes: Process[] = [];

  constructor(options: Options, surroundings: Surroundings, itinerary: Itinerary) {
    this.#options = options;
    this.#surroundings = surroundings;
    this.#itinerary = itinerary;
  }

  get #process(): Process {
    return this.#processes.at(-1) as Process;
  }

  async play(): Promise<Pick<Played, 'result' | 'breach'>> {
    const { prompt, messages, workflowInput, invariants, stepInvariants } = this.#options;
    const surroundings = this.#surroundings;
    const { model, trace, repertoire } = surroundings;
    await this.#boot((agent) => agent.start(prompt, { messages, workflowInput }));
    const itinerary = this.#itinerary;
    const { workflow } = surroundings;
    for (let point = 1; ; point++) {
      const stuck = point > MAX_POINTS ? `It was still going after ${MAX_POINTS} steps.` : await this.#settle();
      if (model.problem) throw model.problem;
      if (stuck) return { breach: { invariant: ENDS, detail: stuck } };
      itinerary.tell(trace);
      const breach = stepInvariants && (await judgeWorld(surroundings, stepInvariants));
      if (breach) return { breach };
      const { waits, result, ledger } = this.#process;
      if (workflow) workflow.queued = ledger.waitingEvents.map(({ event }) => event);
      const [first, ...others] = waits;
      if (result || !first) break;
      const detours = [
        ...detoursAt(first, others, this.#host),
        ...hostEvents(first, this.#process, surroundings, itinerary.taken),
      ];
      if (itinerary.isBranching && !isCoveredElsewhere(trace, repertoire))
        itinerary.branch(point, detours, repertoire.model && situationOf(trace, waits, workflow, repertoire));
      await itinerary.choose(point, first.ordinary, detours).make();
    }
    const result = this.#process.result as ExchangeResult;
    const builtIn = judgeLoop(surroundings, result, this.#process.ledger.maxTurns);
    if (!builtIn && itinerary.taken.length === 0) checkScript(trace.entries);
    return { result, breach: builtIn ?? (await judgeWorld(surroundings, invariants, result)) };
  }

  stop(): void {
    for (const process of this.#processes) process.stop();
  }

  async #boot(launch: (agent: Agent) => Exchange): Promise<void> {
    const { agent } = this.#options;
    const made = typeof agent === 'function' ? await agent(this.#surroundings.world) : agent;
    const process = new Process(this.#surroundings, (resume) => this.#resume(resume));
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
      this.#surroundings.trace.note({ type: 'steered' });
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
      if (process.holds.busy.size === 0 && (process.result || process.waits.length > 0)) return undefined;
    }
    return `After ${timeoutMs} ms it still waited for ${[...process.holds.busy.values()].join(' and ') || 'something'}.`;
  }
}
