import { createAgent, createView } from 'turnchart';
import { type Prepare, prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) => {
  const agent = createAgent(optionsFor(world));
  return async (onText) => {
    const exchange = agent.start(prompt);
    const view = createView(exchange.actor);
    const unsubscribe = view.subscribe(view.getSnapshot);
    await exchange.result;
    unsubscribe();
    const last = view.getSnapshot().transcript.at(-1);
    if (last && 'text' in last) onText(last.text);
  };
};
