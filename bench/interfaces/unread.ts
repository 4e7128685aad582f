import { createAgent, type ExchangeEvent } from 'turnchart';
import { type Prepare, prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';

/** Iterators that are never read and never let go. */
export const abandoned: AsyncIterator<ExchangeEvent>[] = [];

export const prepare: Prepare = (world) => {
  const agent = createAgent(optionsFor(world));
  return async (onText) => {
    const exchange = agent.start(prompt);
    abandoned.push(exchange[Symbol.asyncIterator]());
    onText((await exchange.result).text);
  };
};
