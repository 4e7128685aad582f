import { type AnyActorRef, createActor, type InspectionEvent } from 'xstate';
import { type Exchange, ExchangeHandle } from '../../../src/agent/exchange.ts';
import { StoredConversation } from '../../../src/agent/stored-conversation.ts';
import { newId } from '../../../src/new-id.ts';
import { attachmentOf } from '../../../src/runtime/attachment.ts';
import type { AgentConfig } from '../../../src/runtime/config.ts';
import { sharedLogic } from '../../../src/runtime/exchange-logic.ts';
import { checkPrompt, openingOf, type StartRequest } from '../../../src/runtime/start-request.ts';
import { observe } from '../../../src/runtime/watch.ts';
import { Connection } from '../../../src/store/connection/connection.ts';
import { forkedRecords, guarded, writeFork } from '../../../src/store/going-back/fork.ts';
import { Log } from '../../../src/store/log/log.ts';
import { memoryStore } from '../../../src/store/memory.ts';
import type { Rerun } from '../../protocol.ts';
import type { Probe } from '../probe.ts';
import { answerFrom } from './answers.ts';
import { RecordedResults } from './recorded-results.ts';
import { replaying } from './replaying.ts';

/** Runs Exchanges again, each in a fork in a store of its own, so that the host's store is never written to. */
export class Reruns {
  readonly #probe: Probe;
  readonly #running = new Set<Exchange>();

  constructor(probe: Probe) {
    this.#probe = probe;
  }

  /** Gives the track of the fork. */
  async start({ track, exchangeId, at, result, prompt, system }: Rerun): Promise<number> {
    const source = this.#probe.track(track);
    const tape = source?.tapes.get(exchangeId);
    if (!tape)
      throw new Error('Only an Exchange that ran in this process, from its start or from a store, can run again.');
    if (prompt !== undefined) checkPrompt(prompt);
    const { prefix } = tape.config;
    const agent = {
      ...tape.config,
      prefix: system === undefined ? prefix : { ...prefix, system: system.trim() ? system : undefined },
    };
    const [original, context] = [await tape.records(), tape.context()];
    const store = memoryStore();
    const id = `rerun_${newId()}`;
    const point = prompt === undefined ? { at, result } : { at: exchangeId, prompt };
    const forked = forkedRecords(new Log(new Connection(store, exchangeId), original), point, agent, () => false);
    // Whatever the original went on to do, no call that may have effects runs here without approval.
    const records = guarded(id, forked);
    await writeFork(new Connection(store, id), records);

    const recorded = new RecordedResults(exchangeId, original, records);
    const config = replaying(agent, recorded);
    const changed = Object.entries({ result, prompt, system }).flatMap(([name, value]) =>
      value === undefined ? [] : name,
    );
    const fork = this.#probe.expect(id, records, { type: 'rerun', exchangeId, of: source?.conversationId, changed });
    const exchange = this.#resume(new StoredConversation(config, store, id), id, config, context, recorded);
    answerFrom(recorded, exchange, config);
    this.#running.add(exchange);
    void exchange.result.catch(() => {}).then(() => this.#running.delete(exchange));
    return fork;
  }

  /** With no page, nobody could answer their requests. */
  async abort(): Promise<void> {
    const running = [...this.#running];
    for (const exchange of running) exchange.abort();
    await Promise.allSettled(running.map(({ result }) => result));
  }

  #resume(
    conversation: StoredConversation,
    id: string,
    config: AgentConfig,
    context: unknown,
    recorded: RecordedResults,
  ): Exchange {
    const inspect = (event: InspectionEvent): void => {
      replayInSubAgent(event, recorded);
      observe((each) => this.#probe.inspect(each), event);
    };
    const request: StartRequest = {
      config,
      context,
      opening: openingOf([], id),
      open: (live) => conversation.openToJoin('resume', {}, live),
      onApproval: 'wait',
    };
    return new ExchangeHandle(createActor(sharedLogic, { inspect }) as Exchange['actor'], request, undefined);
  }
}

/** A sub-agent has tools of its own, and its start is the one moment at which any of them, however wrapped, is seen. */
function replayInSubAgent(event: InspectionEvent, recorded: RecordedResults): void {
  const isStart = event.type === '@xstate.event' && event.event.type === 'xstate.init';
  const request = isStart ? attachmentOf(event.actorRef as AnyActorRef)?.request : undefined;
  if (request?.parent) request.config = replaying(request.config, recorded);
}
