import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import type { Agent, WorkflowEvent } from '../index.ts';
import { printable } from '../printable.ts';
import { messageOf } from '../thrown.ts';
import { CommandError, EXIT, usageError } from './exit.ts';
import { commandBeside } from './installation.ts';
import { relay } from './json-stream/relay.ts';
import { loadAgent } from './load-agent.ts';
import { reserveStdout } from './process.ts';
import { readRunOptions } from './run-options.ts';
import { runAtTerminal } from './terminal/run-exchange.ts';
import { describeState } from './wording.ts';

export async function run(args: string[]): Promise<number> {
  const options = readRunOptions(args);
  // An inspector sees only the agents of its own copy of the library, so the project's copy takes over.
  // It reads the same arguments, and ends the process.
  const theirs = commandBeside(options.module);
  if (theirs) return import(pathToFileURL(theirs).href);
  if (options.isJsonStream) return relay(args);

  const { inspector, resume, takeOver, conversationId, maxTurns, adopt, results, workflowInput, event } = options;
  const prompt = options.prompt === '-' ? await readPrompt() : (options.prompt ?? '');
  reserveStdout();
  const loaded = await loadAgent(options);
  if (event) await sendEvent(loaded, conversationId as string, event);
  if (!prompt && resume === undefined) return EXIT.ok;
  return runAtTerminal({
    agent: loaded,
    inspector,
    start(agent, common) {
      if (resume !== undefined) return agent.resume(resume, { ...common, takeOver, results });
      const exchange = agent.start(prompt, { ...common, conversationId, maxTurns, adopt, workflowInput });
      // A generated id is printed at once, because it is needed to resume after a crash.
      exchange.on('exchange_start', ({ conversationId: id, parentToolCallId }) => {
        if (id && id !== conversationId && !parentToolCallId) process.stderr.write(`[conversation: ${id}]\n`);
      });
      return exchange;
    },
  });
}

async function sendEvent(agent: Agent, conversationId: string, event: WorkflowEvent): Promise<void> {
  let isTaken: boolean;
  try {
    isTaken = await agent.sendEvent(conversationId, event);
  } catch (error) {
    const isUnknown = Object(error).code === 'unknown_conversation';
    const unknown = `the store has no conversation ${JSON.stringify(conversationId)}. Check the id, or begin it with a prompt and no --event.`;
    throw new CommandError(
      isUnknown ? unknown : messageOf(error),
      error instanceof TypeError ? EXIT.usage : EXIT.failed,
    );
  }
  const { workflow } = await agent.load(conversationId);
  const state = describeState(workflow?.value ?? '');
  if (!isTaken)
    throw new CommandError(
      `the workflow is in ${state}, which does not take ${JSON.stringify(event.type)}.`,
      EXIT.unfinished,
    );
  process.stderr.write(printable(`[workflow: ${state}]\n`));
}

async function readPrompt(): Promise<string> {
  const prompt = (await text(process.stdin)).replaceAll('\r\n', '\n').trimEnd();
  if (!prompt) throw usageError('The prompt on stdin is blank.');
  return prompt;
}
