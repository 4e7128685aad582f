import { createAgent } from 'turnchart';
import { type Prepare, prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) => {
  const agent = createAgent(optionsFor(world));
  return async (onText) => {
    for await (const event of agent.start(prompt)) if (event.type === 'text_delta') onText(event.text);
  };
};
