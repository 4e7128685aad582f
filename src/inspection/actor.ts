import type { AnyActorRef, AnyStateMachine } from 'xstate';
import { optionsOf } from '../agent/lookup.ts';
import { secretsOf } from '../api/redact.ts';
import type { Brief } from '../ledger/fact.ts';
import { attachmentOf } from '../runtime/attachment.ts';
import type { ExchangeLogic } from '../runtime/exchange-logic.ts';
import type { LoopTool } from '../tools/tool.ts';
import type { Governor } from '../workflow/governor.ts';

/** The stored conversation of an Exchange, and whether the Exchange joins one that began earlier. */
export function conversationOf(actor: AnyActorRef): { id: string | undefined; isJoined: boolean } {
  const { conversationId, ledger } = attachmentOf(actor)?.request?.opening ?? {};
  // An Exchange that joins a conversation learns its id only from the store.
  return { id: conversationId ?? undefined, isJoined: !ledger?.exchangeId };
}

export function briefOf(actor: AnyActorRef): Brief | undefined {
  return attachmentOf(actor)?.live?.chart.ledger.brief ?? undefined;
}

/** The tool of a call that is under way. */
export function toolOf(actor: AnyActorRef, toolCallId: string): LoopTool | undefined {
  const live = attachmentOf(actor)?.live;
  const call = live?.chart.ledger.round.calls.find(({ id }) => id === toolCallId);
  return call && live?.config.tools.get(call.name);
}

/** Gives nothing for an Exchange that was refused, since its machine may lack the state that was stored. */
export function governorOf(actor: AnyActorRef): Governor | undefined {
  const live = attachmentOf(actor)?.live;
  return live?.isRefused ? undefined : live?.config.governor;
}

/** The credentials of the agents that an actor runs, or that its machine can invoke, and of their sub-agents. */
export function keysOf(actor: AnyActorRef): string[] {
  const { logic } = actor as { logic?: Partial<AnyStateMachine> };
  const logics = [logic, ...Object.values(logic?.implementations?.actors ?? {})] as (ExchangeLogic | undefined)[];
  const configs = [attachmentOf(actor)?.request?.config, ...logics.map((each) => each?.agentConfig)];
  return configs.flatMap((config) => (config ? keysBelow(config.client, [...config.tools.values()]) : []));
}

function keysBelow(client: object, tools: readonly object[] = []): string[] {
  const subAgents = tools.flatMap((tool) => optionsOf(tool) ?? []);
  return [...secretsOf(client), ...subAgents.flatMap((each) => keysBelow(each.client, each.tools))];
}
