import type { AnyActorRef, InspectionEvent } from 'xstate';
import type { Probe } from '../../../visualize/server/probe.ts';
import type { Agent, ResumeOptions } from '../../agent/agent.ts';
import type { Exchange } from '../../agent/exchange.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import { type Ledger, pendingApprovals, pendingResults } from '../../ledger/ledger.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import { attachmentOf } from '../../runtime/attachment.ts';
import { intercept } from '../../runtime/intercept.ts';
import type { ResultWait } from '../../runtime/result-wait.ts';
import type { Store } from '../../store/store.ts';
import type { AgentParts, AgentProfile } from './agent-profile.ts';
import { WAIT_KINDS, type Wait } from './moves.ts';
import { rewire, type Wiring } from './rewire.ts';
import type { ScriptedModel } from './scripted-model.ts';
import { SeverableStore } from './severable-store.ts';
import type { Trace } from './trace.ts';
import { ModelWaits } from './waits/model-waits.ts';
import { PendingWork } from './waits/pending-work.ts';
import { providerWait } from './waits/provider-waits.ts';
import { ToolWaits } from './waits/tool-waits.ts';
import { WatchedWorkflow, type WorkflowCoverage } from './workflow.ts';

/** What outlives a crash. */
export interface Environment {
  world: unknown;
  /** As much of the world as can be seen from outside it. */
  describeWorld(): string;
  profile: AgentProfile;
  model: ScriptedModel;
  store: Store;
  trace: Trace;
  coverage: WorkflowCoverage;
  workflow?: WatchedWorkflow;
  probe?: Probe;
}

/** One life of the user's process, in which every request, reply, tool call, result and approval waits for a move. */
export class Process {
  exchange!: Exchange;
  result: ExchangeResult | undefined;
  readonly pending = new PendingWork();
  /** Ends this process, and has a new one resume the Exchange. */
  readonly handOver: (options: ResumeOptions) => Promise<void>;
  readonly #environment: Environment;
  readonly #connection: SeverableStore;
  readonly #model: ModelWaits;
  readonly #tools: ToolWaits;
  readonly #actors: AnyActorRef[] = [];
  #hasCrashed = false;

  constructor(environment: Environment, handOver: Process['handOver']) {
    this.#environment = environment;
    this.handOver = handOver;
    this.#connection = new SeverableStore(environment.store);
    this.#model = new ModelWaits(this.pending, environment);
    this.#tools = new ToolWaits(this, this.pending, environment);
  }

  async start(agent: object, launch: (agent: Agent) => Exchange): Promise<void> {
    const environment = this.#environment;
    const agents: AgentParts[] = [];
    const rewired = rewire(agent, this.#wiring(agents));
    environment.coverage.meet(agents.find(({ owner }) => owner === undefined)?.options.workflow?.machine);
    await environment.profile.learn(agents);
    this.exchange = launch(rewired);
    const { actor } = this.exchange;
    const governor = attachmentOf(actor)?.request?.config.governor;
    if (governor) environment.workflow ??= new WatchedWorkflow(environment.coverage, environment.profile.guards);
    if (governor) environment.workflow?.attach(governor);
    this.exchange.on('*', (event) => this.#hasCrashed || this.#hear(event));
    intercept(actor, (effect) =>
      effect.type === 'tool' ? this.#tools.holdCall(effect) : this.#model.holdRequest(effect),
    );
    await this.exchange.accepted;
  }

  get ledger(): Ledger {
    return this.exchange.actor.getSnapshot().context.ledger as Ledger;
  }

  /** What waits for a move, the ordinary run's next first. */
  get waits(): Wait[] {
    const { trace } = this.#environment;
    const { ledger } = this;
    const held = this.pending.waits;
    const placeOf = ({ id }: Wait): number => trace.callOf(id)?.place ?? 0;
    return [
      ...held,
      ...pendingApprovals(ledger).map((each) => this.#tools.approval(each)),
      ...pendingResults(ledger)
        .filter(({ toolCallId }) => this.resultWaitOf(toolCallId))
        .map((each) => providerWait(each, held.length === 0, this, this.#environment)),
    ].sort((a, b) => WAIT_KINDS.indexOf(a.kind) - WAIT_KINDS.indexOf(b.kind) || placeOf(a) - placeOf(b));
  }

  abort(): void {
    this.#environment.trace.note({ type: 'aborted' });
    this.exchange.abort();
  }

  /** A call's wait for its result, in whichever agent it is. After a restart, a sub-agent's has none until that runs. */
  resultWaitOf(toolCallId: string): ResultWait | undefined {
    const runs = this.#actors.flatMap((actor) => attachmentOf(actor)?.live?.toolRuns ?? []);
    return runs.find((run) => run?.input.call.id === toolCallId)?.resultWait;
  }

  /** Leaves the Exchange frozen. To stop it would fire its signals, which a real crash does not. */
  crash(): void {
    this.#hasCrashed = true;
    this.#environment.trace.note({ type: 'crashed' });
    this.#environment.probe?.noteCrash(this.#actors);
    this.#connection.sever();
    this.#model.crash();
  }

  stop(): void {
    this.#hasCrashed = true;
    this.#connection.dispose();
    this.exchange?.actor.stop();
  }

  #wiring(agents: AgentParts[]): Wiring {
    const { model, trace, profile, coverage, probe } = this.#environment;
    const tools = this.#tools;
    return {
      client: model.client,
      store: this.#connection.store,
      isThreaded: !profile.model,
      inspect: (event: InspectionEvent) => {
        if (event.type === '@xstate.actor') this.#actors.push(event.actorRef as AnyActorRef);
        coverage.tally.inspect(event);
        if (!this.#hasCrashed) probe?.inspect(event);
      },
      meet: (agent) => agents.push(agent),
      track: (what, work) => this.pending.track(what, work),
      noteHook: (hook, toolCallId, isError) => trace.note({ type: 'hooked', hook, toolCallId, isError }),
      timesOutNext: () => tools.timesOutNext,
      run: (owner, tool, input, options) => tools.run(owner, tool, input, options),
      holdResult: (result) => tools.holdResult(result),
      holdBriefing: coverage.events.length > 0 ? () => this.#model.holdBriefing() : undefined,
    };
  }

  #hear(event: ExchangeEvent): void {
    const { trace, workflow } = this.#environment;
    trace.hear(event);
    workflow?.hear(event);
    this.#model.hear(event);
    if (event.type === 'tool_end') this.pending.drop(event.toolCallId);
    if (event.type === 'exchange_end' && event.parentToolCallId === undefined) this.result = event.result;
  }
}
