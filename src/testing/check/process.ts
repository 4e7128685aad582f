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
import { Holds } from './holds.ts';
import { ModelWaits } from './model-waits.ts';
import { STATIONS, type Wait } from './moves.ts';
import { providerWait } from './provider-waits.ts';
import type { Member, Repertoire } from './repertoire.ts';
import { rewire, type Wiring } from './rewire.ts';
import type { ScriptedModel } from './scripted-model.ts';
import { SeverableStore } from './severable-store.ts';
import { ToolWaits } from './tool-waits.ts';
import type { Trace } from './trace.ts';
import { WatchedWorkflow, type WorkflowMap } from './workflow.ts';

/** What outlives a crash. */
export interface Surroundings {
  world: unknown;
  /** As much of the world as can be seen from outside it. */
  describeWorld(): string;
  repertoire: Repertoire;
  model: ScriptedModel;
  store: Store;
  trace: Trace;
  map: WorkflowMap;
  workflow?: WatchedWorkflow;
  probe?: Probe;
}

/** One life of the user's process, in which every request, reply, tool call, result and approval waits for a move. */
export class Process {
  exchange!: Exchange;
  result: ExchangeResult | undefined;
  readonly holds = new Holds();
  /** Ends this process, and has a new one resume the Exchange. */
  readonly handOver: (options: ResumeOptions) => Promise<void>;
  readonly #surroundings: Surroundings;
  readonly #connection: SeverableStore;
  readonly #model: ModelWaits;
  readonly #tools: ToolWaits;
  readonly #actors: AnyActorRef[] = [];
  #hasCrashed = false;

  constructor(surroundings: Surroundings, handOver: Process['handOver']) {
    this.#surroundings = surroundings;
    this.handOver = handOver;
    this.#connection = new SeverableStore(surroundings.store);
    this.#model = new ModelWaits(this.holds, surroundings);
    this.#tools = new ToolWaits(this, this.holds, surroundings);
  }

  async start(agent: object, launch: (agent: Agent) => Exchange): Promise<void> {
    const surroundings = this.#surroundings;
    const members: Member[] = [];
    const rewired = rewire(agent, this.#wiring(members));
    surroundings.map.meet(members.find(({ owner }) => owner === undefined)?.options.workflow?.machine);
    await surroundings.repertoire.learn(members);
    this.exchange = launch(rewired);
    const { actor } = this.exchange;
    const governor = attachmentOf(actor)?.request?.config.governor;
    if (governor) surroundings.workflow ??= new WatchedWorkflow(surroundings.map);
    if (governor) surroundings.workflow?.attach(governor);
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
    const { trace } = this.#surroundings;
    const { ledger } = this;
    const held = this.holds.waits;
    const placeOf = ({ id }: Wait): number => trace.callOf(id)?.place ?? 0;
    return [
      ...held,
      ...pendingApprovals(ledger).map((each) => this.#tools.approval(each)),
      ...pendingResults(ledger)
        .filter(({ toolCallId }) => this.resultWaitOf(toolCallId))
        .map((each) => providerWait(each, held.length === 0, this, this.#surroundings)),
    ].sort((a, b) => STATIONS.indexOf(a.station) - STATIONS.indexOf(b.station) || placeOf(a) - placeOf(b));
  }

  abort(): void {
    this.#surroundings.trace.note({ type: 'aborted' });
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
    this.#surroundings.trace.note({ type: 'crashed' });
    this.#connection.sever();
    this.#model.crash();
  }

  stop(): void {
    this.#hasCrashed = true;
    this.#connection.dispose();
    this.exchange?.actor.stop();
  }

  #wiring(members: Member[]): Wiring {
    const { model, trace, repertoire, map, probe } = this.#surroundings;
    const tools = this.#tools;
    return {
      client: model.client,
      store: this.#connection.store,
      isThreaded: !repertoire.model,
      inspect: (event: InspectionEvent) => {
        if (event.type === '@xstate.actor') this.#actors.push(event.actorRef as AnyActorRef);
        map.tally.inspect(event);
        probe?.inspect(event);
      },
      meet: (member) => members.push(member),
      track: (what, work) => this.holds.track(what, work),
      noteHook: (hook, toolCallId, isError) => trace.note({ type: 'hooked', hook, toolCallId, isError }),
      isHurried: () => tools.isHurried,
      run: (owner, tool, input, options) => tools.run(owner, tool, input, options),
      holdResult: (result) => tools.holdResult(result),
      holdBriefing: map.events.length > 0 ? () => this.#model.holdBriefing() : undefined,
    };
  }

  #hear(event: ExchangeEvent): void {
    const { trace, workflow } = this.#surroundings;
    trace.hear(event);
    workflow?.hear(event);
    this.#model.hear(event);
    if (event.type === 'tool_end') this.holds.drop(event.toolCallId);
    if (event.type === 'exchange_end' && event.parentToolCallId === undefined) this.result = event.result;
  }
}
