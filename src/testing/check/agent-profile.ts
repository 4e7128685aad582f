import type { AnyOptions } from '../../agent/options.ts';
import { type Parse, parseWith } from '../../tools/schema.ts';
import type { LoopTool } from '../../tools/tool.ts';
import type { FakeRequest, Script } from '../fake/script.ts';
import { quote } from '../quote.ts';
import { Dictionary } from '../values/dictionary.ts';
import { GuardWatch } from '../values/guards.ts';
import { type AnyModel, isAnyModel } from './any-model.ts';
import type { CheckOptions } from './options.ts';
import { type Callable, ReplyMenu } from './reply-menu.ts';
import type { Owner } from './trace.ts';
import { type Values, valuesOf } from './value-menu.ts';

/** An agent or a sub-agent, as its user made it. */
export interface AgentParts {
  owner: Owner;
  options: AnyOptions;
  tools: LoopTool[];
}

interface Profiled {
  options: AnyOptions;
  dictionary: Dictionary;
  answers?: Values;
  tools: Map<string, { tool: LoopTool; isRead: boolean; inputs?: Values; outputs?: Values }>;
}

/** The values to try on an agent and its sub-agents, and what has been learned of their code. It lasts for the whole check. */
export class AgentProfile {
  readonly model: AnyModel | undefined;
  /** A crash makes a new agent, without what the old one kept in memory. */
  readonly forgets: boolean;
  /** The requests that the fake API has taken, by their JSON. */
  readonly accepted = new Map<string, FakeRequest>();
  /** A hook or a script is shown the history, or an invariant has read it, so any difference in that could matter. */
  seesHistory = false;
  /** Goes up when states that seemed alike turn out not to be. */
  revision = 0;
  readonly #options: CheckOptions<unknown>;
  readonly #agents = new Map<Owner, Profiled>();
  #guards: GuardWatch | undefined;

  constructor(options: CheckOptions<unknown>) {
    this.#options = options;
    this.model = isAnyModel(options.script) ? options.script : undefined;
    this.forgets = typeof options.agent === 'function';
  }

  /** The tools, and the `answer`, whose values were drawn from a schema that takes too many to try them all. */
  get sampled(): string[] {
    const tools = [...this.#agents.values()].flatMap((profiled) => [...profiled.tools]);
    const names = tools.flatMap(([name, { inputs, outputs }]) =>
      inputs?.probes.length || outputs?.probes.length ? name : [],
    );
    const agents = [...this.#agents].flatMap(([owner = 'answer', { answers }]) =>
      answers?.probes.length ? owner : [],
    );
    return [...new Set([...names, ...agents])];
  }

  /** Makes the values to try, at first and again when the agent's guards have shown a new limit. */
  async learn(agents: readonly AgentParts[]): Promise<void> {
    // Each new limit restarts the search, so a limit that depends on another number, as a budget does, is left out.
    const hasNewLimits = this.#agents.get(undefined)?.dictionary.limits.commit({ withMoving: false });
    if (this.#agents.size > 0 && !hasNewLimits) return;
    if (hasNewLimits) this.revision++;
    const tools = agents.flatMap((agent) => agent.tools);
    checkNames('anyModel: `inputs`', this.model?.inputs, tools, 'tool that runs here');
    checkNames(
      'checkAgent: `outputs`',
      this.#options.outputs,
      tools.filter(({ run }) => !run),
      'tool without a `run`',
    );
    for (const agent of agents) this.#agents.set(agent.owner, await this.#profileOf(agent));
  }

  async #profileOf({ owner, options, tools }: AgentParts): Promise<Profiled> {
    const { hooks = {}, stopWhen, output, workflow } = options;
    const script = this.scriptOf(owner);
    const isComputed = [script].flat().some((step) => typeof step === 'function');
    this.seesHistory ||= Boolean(hooks.beforeLlmCall || hooks.beforeFinish || stopWhen || isComputed);
    const model = script ? undefined : this.model;
    const seed = this.model?.seed ?? 0;
    const { invariants, stepInvariants } = this.#options;
    const rules = [hooks.beforeToolCall, tools.map(({ needsApproval }) => needsApproval), invariants, stepInvariants];
    const known = this.#agents.get(owner);
    const dictionary = known?.dictionary ?? new Dictionary(workflow ? [workflow.machine] : [], rules);
    const valuesFor = (option: string, schema: unknown, parse: Parse, given?: readonly unknown[]): Promise<Values> =>
      valuesOf({ option, given, seed, dictionary, parse, schema });
    const answer = owner ? undefined : model?.answer;
    const answers =
      output && !answer
        ? model && (await valuesFor('answer', output, (value) => parseWith(output, value)))
        : await valuesFor('answer', undefined, (value) => ({ value }), [answer ?? 'Done.']);
    const profiled: Profiled = { options, dictionary, answers, tools: new Map() };
    for (const tool of tools) {
      const { name, parse, definition } = tool;
      profiled.tools.set(name, {
        tool,
        isRead: known?.tools.get(name)?.isRead ?? tool.readOnly === true,
        inputs: model && (await valuesFor(`inputs.${name}`, definition.input_schema, parse, own(model.inputs, name))),
        outputs: tool.run
          ? undefined
          : await valuesFor(`outputs.${name}`, tool.output, tool.parseOutput, own(this.#options.outputs, name)),
      });
    }
    return profiled;
  }

  /** Sees the guards of the agent's workflow. */
  get guards(): GuardWatch {
    this.#guards ??= new GuardWatch((this.#agents.get(undefined) as Profiled).dictionary.limits);
    return this.#guards;
  }

  scriptOf(owner: Owner): Script | undefined {
    const { script, subAgents } = this.#options;
    return owner === undefined ? (isAnyModel(script) ? undefined : script) : own(subAgents, owner);
  }

  /** Whether `anyModel` plays this agent's model. */
  isFree(owner: Owner): boolean {
    return this.model !== undefined && !this.scriptOf(owner);
  }

  /** Whether it matters how many replies this agent has had. */
  countsTurns(owner: Owner): boolean {
    const maxTurns = this.#agents.get(owner)?.options.maxTurns || Number.POSITIVE_INFINITY;
    return !this.isFree(owner) || maxTurns <= (this.model?.calls ?? 0);
  }

  /** What `anyModel` can say at the end, and the text of each. */
  answersOf(owner: Owner): [Values, textOf: (value: unknown) => string] {
    const { answers, options } = this.#agents.get(owner) as Profiled;
    const isText = !options.output || (!owner && this.model?.answer);
    return [answers as Values, isText ? String : JSON.stringify];
  }

  repliesOf(owner: Owner, offered: readonly string[], lastRead: () => unknown): ReplyMenu | undefined {
    const tools = [...(this.#agents.get(owner)?.tools ?? [])].map(
      ([name, { inputs }]): Callable => ({
        name,
        inputs: inputs as Values,
        isInert: this.isInert(owner, name),
        takesTurns: this.takesTurns(owner, name),
      }),
    );
    return tools.length > 0 ? new ReplyMenu(tools, offered, lastRead) : undefined;
  }

  /** Whether a tool has no effect, and nothing checks its calls. */
  isInert(owner: Owner, name: string): boolean {
    const { hooks } = this.#agents.get(owner)?.options ?? {};
    const isChecked = hooks?.beforeToolCall || hooks?.afterToolCall || this.toolOf(owner, name)?.needsApproval;
    return this.isRead(owner, name) && !isChecked && !this.isGoverned(owner, name);
  }

  /** Whether calls of this tool do the same in one reply as in several. Governed calls are checked and run one by one. */
  takesTurns(owner: Owner, name: string): boolean {
    return this.isGoverned(owner, name) && !this.countsTurns(owner);
  }

  isGoverned(owner: Owner, name: string): boolean {
    return this.#agents.get(owner)?.options.workflow?.governs.some((each) => each.name === name) ?? false;
  }

  toolOf(owner: Owner, name: string): LoopTool | undefined {
    return this.#agents.get(owner)?.tools.get(name)?.tool;
  }

  outputsOf(owner: Owner, name: string): Values | undefined {
    return this.#agents.get(owner)?.tools.get(name)?.outputs;
  }

  /** Whether a tool is `readOnly`, and has never been seen to change the world. */
  isRead(owner: Owner, name: string): boolean {
    return this.#agents.get(owner)?.tools.get(name)?.isRead ?? false;
  }

  noteEffect(owner: Owner, name: string): void {
    const known = this.#agents.get(owner)?.tools.get(name);
    if (known) known.isRead = false;
    this.revision++;
  }

  noteHistoryRead(): void {
    if (!this.seesHistory) this.revision++;
    this.seesHistory = true;
  }
}

function own<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

function checkNames(option: string, given: object | undefined, tools: readonly LoopTool[], what: string): void {
  const names = tools.map(({ name }) => name);
  const unknown = Object.keys(given ?? {}).find((name) => !names.includes(name));
  if (unknown === undefined) return;
  const advice = names.length > 0 ? `Use one of ${names.join(', ')}` : 'Take it out';
  throw new TypeError(`${option} names ${quote(unknown)}, and the agent has no such ${what}. ${advice}.`);
}
