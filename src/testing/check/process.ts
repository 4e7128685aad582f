import type { Agent } from '../../agent/agent.ts';
import type { Exchange } from '../../agent/exchange.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import { pendingApprovals } from '../../ledger/ledger.ts';
import type { ApprovalRequest, ExchangeResult } from '../../ledger/result.ts';
import { intercept, type PendingEffect } from '../../runtime/intercept.ts';
import type { Store } from '../../store/store.ts';
import type { Step } from '../fake/script.ts';
import { quote } from '../quote.ts';
import { type Detour, STATIONS, type Wait } from './moves.ts';
import { rewire, type Wiring } from './rewire.ts';
import type { ScriptedModel } from './scripted-model.ts';
import { SeverableStore } from './severable-store.ts';
import type { Trace } from './trace.ts';

/** What outlives a crash. */
export interface Surroundings {
  model: ScriptedModel;
  store: Store;
  trace: Trace;
}

const TOOL_ERROR = 'The connection was reset.';

/** One life of the user's process, in which every request, reply, tool call, result and approval waits for a move. */
export class Process {
  readonly exchange: Exchange;
  result: ExchangeResult | undefined;
  /** What is at work and will stop without a move, each in plain words. */
  readonly busy = new Map<unknown, string>();
  readonly #model: ScriptedModel;
  readonly #trace: Trace;
  readonly #connection: SeverableStore;
  /** Described only when asked for, since an effect reaches us before the events that say whose it is. */
  readonly #waiting = new Map<string, () => Wait>();
  /** The Exchange of each LlmCall whose reply is held. */
  readonly #streaming = new Map<string, string>();
  readonly #fates = new Map<string, 'fail' | 'interrupt'>();
  readonly #subAgents = new Set<string>();
  #hasCrashed = false;

  constructor(agent: object, { model, store, trace }: Surroundings, launch: (agent: Agent) => Exchange) {
    this.#model = model;
    this.#connection = new SeverableStore(store);
    this.#trace = trace;
    this.exchange = launch(rewire(agent, this.#wiring()));
    this.exchange.on('*', (event) => this.#hasCrashed || this.#hear(event));
    intercept(this.exchange.actor, (effect) =>
      effect.type === 'tool' ? this.#holdCall(effect) : this.#holdRequest(effect),
    );
  }

  /** What waits for a move, the ordinary run's next first. */
  get waits(): Wait[] {
    const approvals = pendingApprovals(this.exchange.actor.getSnapshot().context.ledger);
    return [
      ...[...this.#waiting.values()].map((wait) => wait()),
      ...approvals.map((each) => this.#approval(each)),
    ].sort(
      (a, b) =>
        STATIONS.indexOf(a.station) - STATIONS.indexOf(b.station) ||
        this.#trace.placeOf(a.id) - this.#trace.placeOf(b.id),
    );
  }

  abort(): void {
    this.#trace.note({ type: 'aborted' });
    this.exchange.abort();
  }

  /** Leaves the Exchange frozen. To stop it would fire its signals, which a real crash does not. */
  crash(): void {
    this.#hasCrashed = true;
    this.#connection.sever();
    for (const exchangeId of this.#streaming.values()) this.#model.rewind(exchangeId);
  }

  stop(): void {
    this.#connection.dispose();
    this.exchange.actor.stop();
  }

  #wiring(): Wiring {
    const track: Wiring['track'] = async (what, work) => {
      this.busy.set(work, what);
      try {
        return await work();
      } finally {
        this.busy.delete(work);
      }
    };
    return {
      client: this.#model.api.client,
      store: this.#connection.store,
      track,
      noteSubAgent: (owner, name) => this.#subAgents.add(`${owner}/${name}`),
      holdResult: (result) => this.#holdResult(result),
      run: (tool, input, options) => {
        const { toolCallId } = options;
        const fate = this.#fates.get(toolCallId);
        if (fate === 'fail') throw new Error(TOOL_ERROR);
        this.#trace.note({ type: 'ran', toolCallId, tool });
        const running = track(`the tool ${tool.name}`, () => tool.run(input, options));
        running.catch((error: unknown) => this.#trace.note({ type: 'threw', name: tool.name, error }));
        if (fate === 'interrupt') this.abort();
        return running;
      },
    };
  }

  #hear(event: ExchangeEvent): void {
    this.#trace.hear(event);
    const { exchangeId } = event;
    if (event.type === 'retry') this.busy.set(exchangeId, 'a retry');
    if (event.type === 'llm_call_start' || event.type === 'exchange_end') this.busy.delete(exchangeId);
    if (event.type === 'tool_end') this.#waiting.delete(event.toolCallId);
    if (event.type === 'llm_call_end') {
      for (const map of [this.#waiting, this.#streaming, this.busy]) map.delete(event.llmCallId);
    }
    if (event.type === 'exchange_end' && event.parentToolCallId === undefined) this.result = event.result;
  }

  /** Waits for a move, which calls `go`. */
  #hold<Value = void>(id: string, describe: (go: (value: Value) => void) => Omit<Wait, 'id'>): Promise<Value> {
    return new Promise((resolve) => {
      const go = (value: Value): void => {
        this.#waiting.delete(id);
        resolve(value);
      };
      this.#waiting.set(id, () => ({ id, ...describe(go) }));
    });
  }

  #holdRequest({ llmCallId, exchangeId }: Extract<PendingEffect, { type: 'llm_call' }>): Promise<void> {
    return this.#hold(llmCallId, (go) => {
      const subAgent = this.#trace.subAgentOf(exchangeId);
      const who = subAgent ? `model of ${subAgent}` : 'model';
      const send = (failure?: Step): void => {
        const hold = (gist: string): Promise<void> => this.#holdReply(llmCallId, exchangeId, who, gist);
        this.#model.expected = { exchangeId, subAgent, failure, hold };
        this.#trace.note({ type: 'requested' });
        this.busy.set(llmCallId, `the ${who}`);
        go();
      };
      const kind = 'modelFailure';
      return {
        station: 'request',
        moment: `before the ${who} is asked`,
        ordinary: { words: `The ${who} is asked.`, make: () => send() },
        failures: [
          { name: 'overload', kind, words: `The ${who} is overloaded (529).`, make: () => send({ status: 529 }) },
          { name: 'reject', kind, words: `The ${who} fails for good (403).`, make: () => send({ status: 403 }) },
        ],
      };
    });
  }

  async #holdReply(llmCallId: string, exchangeId: string, who: string, gist: string): Promise<void> {
    this.busy.delete(llmCallId);
    this.#streaming.set(llmCallId, exchangeId);
    const isWhole = await this.#hold<boolean>(llmCallId, (go) => ({
      station: 'reply',
      moment: `while the ${who} replies`,
      ordinary: { words: `The ${who} ${gist}`, make: () => go(true) },
      failures: [
        { name: 'break', kind: 'modelFailure', words: `The reply of the ${who} breaks off.`, make: () => go(false) },
      ],
    }));
    this.busy.set(llmCallId, `the ${who}`);
    if (isWhole) return;
    this.#model.rewind(exchangeId);
    throw new TypeError('terminated');
  }

  #holdCall({ exchangeId, toolCallId, name, input }: Extract<PendingEffect, { type: 'tool' }>): Promise<void> {
    const call = `${name}(${quote(input)})`;
    return this.#hold(toolCallId, (go) => {
      const meet = (fate: 'fail' | 'interrupt') => (): void => {
        this.#fates.set(toolCallId, fate);
        go();
      };
      const interrupted = `${call} starts, and the Exchange is aborted while it runs.`;
      const failures: Detour[] = [
        { name: 'fail', kind: 'toolFailure', words: `${call} fails, and has no effect.`, make: meet('fail') },
        { name: 'interrupt', kind: 'abort', words: interrupted, make: meet('interrupt') },
      ];
      return {
        station: 'call',
        moment: `just before ${name} runs`,
        ordinary: { words: `${call} runs.`, make: () => go() },
        // A sub-agent fails, and is aborted, at the points inside it.
        failures: this.#subAgents.has(`${this.#trace.subAgentOf(exchangeId)}/${name}`) ? [] : failures,
      };
    });
  }

  async #holdResult(result: Parameters<Wiring['holdResult']>[0]): Promise<string | undefined> {
    const { toolCallId, name, content, isError } = result;
    if (this.#fates.has(toolCallId)) return undefined;
    const words = `${name} has done its work, and then fails.`;
    return this.#hold<string | undefined>(toolCallId, (go) => ({
      station: 'result',
      moment: `after ${name} ran, before its result is stored`,
      ordinary: { words: `${name} ${isError ? 'throws' : 'returns'} ${quote(content)}.`, make: () => go(undefined) },
      failures: isError ? [] : [{ name: 'lose', kind: 'toolFailure', words, make: () => go(TOOL_ERROR) }],
    }));
  }

  #approval({ toolCallId, name }: ApprovalRequest): Wait {
    const approve = (): void => {
      this.#trace.note({ type: 'approved', toolCallId });
      this.exchange.approve(toolCallId);
    };
    const deny = (): void => void this.exchange.deny(toolCallId);
    return {
      station: 'approval',
      id: toolCallId,
      moment: `while ${name} awaits approval`,
      ordinary: { words: `${name} is approved.`, make: approve },
      failures: [{ name: 'deny', kind: 'denial', words: `${name} is denied.`, make: deny }],
    };
  }
}
