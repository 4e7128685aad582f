import { createAgent } from 'turnchart';
import { toUIMessageResponse } from 'turnchart/ui';
import { type Prepare, prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) => {
  const agent = createAgent(optionsFor(world));
  return async (onText) => {
    const body = await toUIMessageResponse(agent.start(prompt)).text();
    // Parsing each event is the browser's work, and should not be charged to the server.
    for (const [, delta = ''] of body.matchAll(/"delta":"([^"]*)"/g)) onText(delta);
  };
};
