import type { Agent } from '../../agent/agent.ts';
import type { Exchange } from '../../agent/exchange.ts';
import { messageOf } from '../../history/json.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import { memoryStore } from '../../store/memory.ts';
import { nodeModule } from '../node-module.ts';
import { quote } from '../quote.ts';
import { BUILT_IN } from './built-in.ts';
import { detoursAt, type Host } from './moves.ts';
import type { CheckOptions } from './options.ts';
import { Process, type Surroundings } from './process.ts';
import { ScriptedModel } from './scripted-model.ts';
import { Trace } from './trace.ts';

/** What one variant did. */
export interface Played {
  path: { words: string; isDetour: boolean }[];
  /** Missing if the Exchange never ended. */
  result?: ExchangeResult;
  /** The detours that could have followed its last one. */
  further: string[];
  breach?: { invariant: string; detail?: string; cause?: unknown };
}

type Options = CheckOptions<unknown>;

const ENDS = 'the Exchange comes to an end';
const STEERING = 'One more thing: keep it short.';
const MAX_POINTS = 2000;
/** After this many turns of the event loop, a tool is waiting for the outside, and we stop spinning. */
const SPINS = 20;

/** Runs the script in a fresh world, taking each detour (`point.name`) at its point. */
export async function playVariant(options: Options, detours: readonly string[]): Promise<Played> {
  const world = await options.world?.();
  const variant = new Variant(options, world, detours);
  try {
    return await variant.play();
  } finally {
    variant.stop();
    await options.cleanup?.(world);
  }
}

class Variant {
  readonly #options: Options;
  readonly #world: unknown;
  readonly #detours: readonly string[];
  readonly #surroundings: Surroundings;
  readonly #processes: Process[] = [];

  constructor(options: Options, world: unknown, detours: readonly string[]) {
    this.#options = options;
    this.#world = world;
    this.#detours = detours;
    const model = new ScriptedModel(options, detours.length > 0);
    this.#surroundings = { model, store: memoryStore(), trace: new Trace() };
  }

  get #process(): Process {
    return this.#processes.at(-1) as Process;
  }

  async play(): Promise<Played> {
    const { prompt, messages, skip = [] } = this.#options;
    const played: Played = { path: [], further: [] };
    const left = [...this.#detours];
    await this.#boot((agent) => agent.start(prompt, { messages }));
    for (let point = 1; ; point++) {
      const stuck = point > MAX_POINTS ? `It was still going after ${MAX_POINTS} steps.` : await this.#settle();
      if (this.#surroundings.model.problem) throw this.#surroundings.model.problem;
      if (stuck) return { ...played, breach: { invariant: ENDS, detail: stuck } };
      const [first, ...others] = this.#process.waits;
      if (this.#process.result || !first) break;
      const detours = detoursAt(first, others, this.#host());
      if (left.length === 0) {
        played.further.push(...detours.flatMap(({ name, kind }) => (skip.includes(kind) ? [] : [`${point}.${name}`])));
      }
      const detour = detours.find(({ name }) => `${point}.${name}` === left[0]);
      if (detour) left.shift();
      const { words, make } = detour ?? first.ordinary;
      played.path.push({ words, isDetour: detour !== undefined });
      await make();
    }
    if (left.length > 0) {
      throw new Error(
        `checkAgent: the variant ${this.#detours.join('+')} never came to ${left[0]}. Either the agent or the script has changed, or one run differs from the next. Make all state afresh in \`world\`.`,
      );
    }
    const result = this.#process.result as ExchangeResult;
    const builtIn = this.#judgeLoop(result);
    if (!builtIn && this.#detours.length === 0) this.#checkScript();
    return { ...played, result, breach: builtIn ?? (await this.#judgeWorld(result)) };
  }

  stop(): void {
    for (const process of this.#processes) process.stop();
  }

  async #boot(launch: (agent: Agent) => Exchange): Promise<void> {
    const { agent } = this.#options;
    const made = typeof agent === 'function' ? await agent(this.#world) : agent;
    this.#processes.push(new Process(Object(made), this.#surroundings, launch));
    await this.#process.exchange.accepted;
  }

  #host(): Host {
    const process = this.#process;
    return {
      abort: () => process.abort(),
      steer: () => {
        this.#surroundings.trace.note({ type: 'steered' });
        process.exchange.steer(STEERING);
      },
      crash: () => {
        const { conversationId } = process.exchange.actor.getSnapshot().context;
        process.crash();
        return this.#boot((agent) => agent.resume(conversationId as string, { takeOver: true }));
      },
    };
  }

  /** Waits until nothing more can happen without a move. Says what it is stuck on, if that takes too long. */
  async #settle(): Promise<string | undefined> {
    const { setImmediate, setTimeout } = await nodeModule('node:timers/promises');
    const { timeoutMs = 5000 } = this.#options;
    const process = this.#process;
    const deadline = performance.now() + timeoutMs;
    for (let turn = 0; turn < SPINS || performance.now() < deadline; turn++) {
      await (turn < SPINS ? setImmediate() : setTimeout(1));
      if (process.busy.size === 0 && (process.result || process.waits.length > 0)) return undefined;
    }
    return `After ${timeoutMs} ms it still waited for ${[...process.busy.values()].join(' and ') || 'something'}.`;
  }

  /** A misspelt call in a script, or a tool that cannot run, would let every variant pass with nothing done. */
  #checkScript(): void {
    const started = new Set<string>();
    for (const event of this.#surroundings.trace.entries) {
      if (event.type === 'threw' && (event.error instanceof TypeError || event.error instanceof ReferenceError)) {
        throw new Error(
          `checkAgent: ${quote(event.name)} threw ${quote(String(event.error))} with nothing disturbed, so it would check nothing. If it needs a context, pass agent.with({ context }). If it is meant to fail, throw a plain Error.`,
          { cause: event.error },
        );
      }
      if (event.type === 'tool_start') started.add(event.toolCallId);
      if (event.type === 'tool_end' && event.outcome === 'failed' && !started.has(event.toolCallId)) {
        throw new Error(
          `checkAgent: the script's call of ${quote(event.name)} never reached a tool, so it would check nothing. Mend the script: ${quote(event.content)}`,
        );
      }
    }
  }

  #judgeLoop(result: ExchangeResult): Played['breach'] {
    const { model, trace } = this.#surroundings;
    const { refusals } = model.api;
    const { maxTurns } = this.#process.exchange.actor.getSnapshot().context.ledger;
    for (const [invariant, findFault] of Object.entries(BUILT_IN)) {
      const detail = findFault({ result, entries: trace.entries, refusals, maxTurns });
      if (detail) return { invariant, detail };
    }
    return undefined;
  }

  async #judgeWorld(result: ExchangeResult): Promise<Played['breach']> {
    const { model, trace } = this.#surroundings;
    const outcome = { world: this.#world, result, events: trace.events, requests: model.api.requests };
    for (const [invariant, holds] of Object.entries(this.#options.invariants ?? {})) {
      try {
        const verdict = await holds(outcome);
        if (!verdict && verdict !== undefined) return { invariant };
      } catch (cause) {
        return { invariant, detail: messageOf(cause), cause };
      }
    }
    return undefined;
  }
}
