import type { AnyActorRef } from 'xstate';
import type { ExchangeContext } from '../../../machines/exchange/context.ts';
import type { StoredExchangeInput } from '../../agent/machine-types.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { ExchangeLogic } from '../../runtime/exchange-logic.ts';
import { type Opening, openFromInput } from '../../runtime/start-request.ts';
import { actorOf } from './actor-tree.ts';
import { OptionError } from './played-values.ts';

// A host sees the same of `agent.storedMachine` as of `agent.machine`, so the one is played as the other.

/** The `agent.machine` inside an `agent.storedMachine`. Any other logic is given back. */
export function withoutStore(logic: unknown): unknown {
  return Object(logic).exchangeLogic ?? logic;
}

/** Turns an actor of `agent.storedMachine` that has yet to start into one of `agent.machine`. */
export function replaceStored(ref: AnyActorRef): void {
  const { logic, options } = actorOf(ref);
  const machine = withoutStore(logic) as ExchangeLogic;
  if (machine === logic) return;
  const { conversationId, exchangeId: _, ...input } = (options.input ?? {}) as StoredExchangeInput;
  if (!conversationId) throw new TypeError('The input of agent.storedMachine has no `conversationId`.');
  const reason =
    input.prompt === undefined ? 'has no prompt, so it resumes' : machine.agentConfig?.governor && 'has a workflow';
  if (reason) {
    throw new OptionError(
      `exploreMachine: the agent.storedMachine ${JSON.stringify(ref.id)} ${reason}, and what it does depends on what ` +
        'the store holds. Explore a copy of your machine that invokes agent.machine, with a prompt, in its place.',
    );
  }
  Object.assign(ref, { logic: machine, options: { ...options, input: { ...input, storedAs: conversationId } } });
}

/** Opens an Exchange from the input of `agent.machine`, or from what `replaceStored` made of another. */
export function openingFrom(config: AgentConfig, given: ExchangeContext['input']): Opening {
  if (!given || !('storedAs' in given)) return openFromInput(config, given);
  const { storedAs, ...input } = given;
  return { ...openFromInput(config, input), conversationId: storedAs as string };
}
