import * as z from 'zod';
import { type Agent, type Exchange, type ExchangeEvent, type OutsideTool, optionsOf, type Tool } from '../index.ts';

/** Finds the tool behind each call of an Exchange, through its sub-agents, so that a request can say what it wants. */
export class OutsideTools {
  readonly #agent: Agent;
  readonly #calls = new Map<string, Extract<ExchangeEvent, { type: 'tool_call' }>>();

  constructor(agent: Agent, exchange: Exchange) {
    this.#agent = agent;
    exchange.on('tool_call', (call) => this.#calls.set(call.toolCallId, call));
  }

  /** Gives nothing below a sub-agent that a tool's own code runs. */
  of(toolCallId: string): OutsideTool | undefined {
    const tool = this.#toolOf(toolCallId);
    return tool && 'parseOutput' in tool ? tool : undefined;
  }

  #toolOf(toolCallId: string): Tool | OutsideTool | undefined {
    const { name, parentToolCallId: parent } = this.#calls.get(toolCallId) ?? {};
    const owner = parent === undefined ? this.#agent : this.#toolOf(parent);
    const tools = (owner && optionsOf(owner)?.tools) as (Tool | OutsideTool)[] | undefined;
    return tools?.find((tool) => tool.name === name);
  }
}

/** What a result must fit, as JSON Schema. */
export function outputSchemaOf({ output }: OutsideTool): Record<string, unknown> {
  const options = { io: 'input', unrepresentable: 'any' } as const;
  const { $schema: _, ...schema } = Object(
    output instanceof z.core.$ZodType ? z.toJSONSchema(output, options) : output,
  );
  return schema;
}

/** Suspends an Exchange once it does nothing but wait for results, so that the other calls of its turn finish first. */
export function suspendWhenWaiting(exchange: Exchange): void {
  const check = (): void => {
    const snapshot = exchange.actor.getSnapshot();
    // A follower stays in `opening`. It follows to the end, since the owner may be about to get the result.
    if (snapshot.value === 'opening') return;
    if (snapshot.hasTag('awaitingResult') && !snapshot.hasTag('runningTools')) exchange.suspend();
  };
  exchange.actor.subscribe(check);
  check();
}
