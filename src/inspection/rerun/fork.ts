import { type AnyActorRef, createActor, type InspectionEvent } from 'xstate';
import { type Exchange, ExchangeHandle } from '../../agent/exchange.ts';
import { StoredConversation } from '../../agent/stored-conversation.ts';
import type { ResultBody } from '../../ledger/result.ts';
import { newId } from '../../new-id.ts';
import { attachmentOf } from '../../runtime/attachment.ts';
import { sharedLogic } from '../../runtime/exchange-logic.ts';
import { checkPrompt, openingOf, type StartRequest } from '../../runtime/start-request.ts';
import { Connection } from '../../store/connection/connection.ts';
import { forkedRecords, guarded, writeFork } from '../../store/going-back/fork.ts';
import { Log } from '../../store/log/log.ts';
import type { LogRecord } from '../../store/log/record.ts';
import { memoryStore } from '../../store/memory.ts';
import { answerFrom } from './answers.ts';
import type { Original } from './originals.ts';
import { RecordedResults } from './recorded-results.ts';
import { replaying } from './replaying.ts';

/** Where to fork, as the id of a model call or a tool call, and what to change. What is left out stays as it was. */
export interface ForkChange {
  at: string;
  result?: ResultBody;
  prompt?: string;
  system?: string;
}

export interface Fork {
  conversationId: string;
  /** The records before the forked Exchange. */
  earlier: LogRecord[];
  /** The records of that Exchange up to the fork. */
  own: LogRecord[];
  resume(inspect: (event: InspectionEvent) => void): Exchange;
}

/** Forks an Exchange into a store of its own, so that the host's store is never written to. */
export async function forkOf(original: Original, exchangeId: string, change: ForkChange): Promise<Fork> {
  const { at, result, prompt, system } = change;
  if (prompt !== undefined) checkPrompt(prompt);
  const { prefix } = original.config;
  const agent = {
    ...original.config,
    prefix: system === undefined ? prefix : { ...prefix, system: system.trim() ? system : undefined },
  };
  const [past, context] = [await original.records(), original.context()];
  const store = memoryStore();
  const id = `rerun_${newId()}`;
  const point = prompt === undefined ? { at, result } : { at: exchangeId, prompt };
  const forked = forkedRecords(new Log(new Connection(store, exchangeId), past), point, agent, () => false);
  // Whatever the original went on to do, no call that may have effects runs here without approval.
  const records = guarded(id, forked);
  await writeFork(new Connection(store, id), records);
  const recorded = new RecordedResults(exchangeId, past, records);
  const config = replaying(agent, recorded);

  function resume(inspect: (event: InspectionEvent) => void): Exchange {
    const conversation = new StoredConversation(config, store, id);
    const request: StartRequest = {
      config,
      context,
      opening: openingOf([], id),
      open: (live) => conversation.openToJoin('resume', {}, live),
      onApproval: 'wait',
    };
    const actor = createActor(sharedLogic, {
      inspect(event) {
        replayInSubAgent(event, recorded);
        inspect(event);
      },
    });
    const exchange = new ExchangeHandle(actor as Exchange['actor'], request, undefined);
    answerFrom(recorded, exchange, config);
    return exchange;
  }

  const start = records.findLastIndex(({ type }) => type === 'exchange_started');
  return { conversationId: id, earlier: records.slice(0, start), own: records.slice(start), resume };
}

/** A sub-agent's tools must replay too. A host may wrap its tool, so it can be found only when it starts. */
function replayInSubAgent(event: InspectionEvent, recorded: RecordedResults): void {
  const isStart = event.type === '@xstate.event' && event.event.type === 'xstate.init';
  const request = isStart ? attachmentOf(event.actorRef as AnyActorRef)?.request : undefined;
  if (request?.parent) request.config = replaying(request.config, recorded);
}
