import { createAgent } from 'turnchart';
import { toUIMessageResponse } from 'turnchart/ui';
import { type Prepare, prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';

/** Parsing each event is the browser's work, and should not be charged to the server. */
export async function readText(response: Response, onText: (text: string) => void): Promise<void> {
  for (const [, delta = ''] of (await response.text()).matchAll(/"delta":"([^"]*)"/g)) onText(delta);
}

export const prepare: Prepare = (world) => {
  const agent = createAgent(optionsFor(world));
  return (onText) => readText(toUIMessageResponse(agent.start(prompt)), onText);
};
