import { type Agent, createAgent } from '../../index.ts';
import { type FakeApi, fakeApi, type Script } from '../../testing/index.ts';
import { copySample } from './project.ts';
import type { Scenario } from './scenarios.ts';
import { fileTools } from './tools.ts';

export { changesIn } from './project.ts';
export { type Scenario, scenarios } from './scenarios.ts';

/** Every scenario ends with this many replies. The steps before those are failures. */
const TURNS = 3;

/** A scenario that is ready to run once. */
export interface Demo {
  agent: Agent;
  api: FakeApi;
  prompt: string;
  /** The scratch copy that the tools work on. */
  folder: string;
}

/**
 * Sets a scenario up on a new copy of the sample project.
 *
 * @example
 * const { agent, prompt } = await createDemo({ ...scenarios.paced, paceMs: 0 });
 */
export async function createDemo({ prompt, script, paceMs, needsApproval }: Scenario): Promise<Demo> {
  const folder = await copySample();
  const api = fakeApi(byTurn(script), { deltaMs: paceMs });
  const agent = createAgent<unknown, unknown>({
    client: api.client,
    model: 'scripted-model',
    system: 'You maintain a small JavaScript project. Read before you edit, and keep each change small.',
    tools: fileTools(folder, { delayMs: paceMs * 15, needsApproval }),
    retry: { baseDelayMs: paceMs * 25 },
  });
  return { agent, api, prompt, folder };
}

/** Picks a reply by the history and not by the count of requests, so that the inspector can run the demo again. */
function byTurn(steps: Scenario['script']): Script {
  const failures = steps.length - TURNS;
  return (request, index) => {
    const turn = request.history.filter(({ role }) => role === 'assistant').length;
    const step = steps[index < failures ? index : failures + turn] ?? 'That is all that this scripted model can say.';
    return typeof step === 'function' ? step(request, index) : step;
  };
}
