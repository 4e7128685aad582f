import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Agent, optionsOf } from '../index.ts';
import { messageOf } from '../thrown.ts';
import { CommandError, usageError } from './exit.ts';
import { mustBeFile, openStore } from './files.ts';
import type { RunOptions } from './run-options.ts';
import { enableTypeScript, isTypeScript } from './typescript.ts';

const INSTALL_TSX = 'TypeScript needs tsx, which is not installed. Run: npm install --save-dev tsx';

/** The module's agent, with the store that the flags name. */
export async function loadAgent(options: RunOptions): Promise<Agent> {
  const { module, store, conversationId, resume, workflowInput, event } = options;
  if (store !== undefined && resume !== undefined) mustBeFile(store, 'store');
  const agent = agentIn(await importModule(module), module);
  if ((event || workflowInput !== undefined) && !optionsOf(agent)?.workflow)
    throw usageError(`${event ? '--event' : '--workflow-input'} needs a workflow, and the agent has none.`);
  if (store !== undefined) return agent.with({ store: await openStore(store) });
  if (conversationId !== undefined && !optionsOf(agent)?.store)
    throw usageError('--conversation needs a store. Add --store <file>, or give the agent one.');
  return agent;
}

async function importModule(path: string): Promise<unknown> {
  mustBeFile(path, 'agent module');
  // A JavaScript module gets tsx too, where it is installed, since it may import TypeScript.
  const hasTsx = await enableTypeScript();
  if (!hasTsx && isTypeScript(path)) throw new CommandError(`could not load ${path}. ${INSTALL_TSX}`);
  try {
    return await import(pathToFileURL(resolve(path)).href);
  } catch (error) {
    const advice = !hasTsx && Object(error).code === 'ERR_UNKNOWN_FILE_EXTENSION' ? `\n${INSTALL_TSX}` : '';
    throw new CommandError(`could not load ${path}: ${describeFailure(error)}${advice}`);
  }
}

/** The message, and the frames that are in the user's own files. */
function describeFailure(error: unknown): string {
  const message = messageOf(error).replace(/\nRequire stack:.*/s, '');
  if (message.includes('Top-level await'))
    return 'CommonJS has no top-level await. Name the file .mts, or set "type": "module" in package.json.';
  const frames = String(Object(error).stack).match(/^ {4}at .*:\d+\)?$/gm) ?? [];
  return [message, ...frames.filter((frame) => !/node:|node_modules/.test(frame))].join('\n');
}

function agentIn(namespace: unknown, path: string): Agent {
  // The default export of a CommonJS module is its `exports`, which holds what its source exported by default.
  const { default: exported } = Object(namespace);
  const agent = [exported, exported?.default].find(
    (each) => typeof each?.start === 'function' && typeof each.with === 'function',
  );
  if (agent) return agent;
  throw new CommandError(
    `the default export of ${path} is not an agent. End it with: export default createAgent({ ... });`,
  );
}
