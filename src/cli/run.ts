import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { usageError } from './exit.ts';
import { commandBeside } from './installation.ts';
import { relay } from './json-stream/relay.ts';
import { loadAgent } from './load-agent.ts';
import { reserveStdout } from './process.ts';
import { readRunOptions } from './run-options.ts';
import { attend } from './terminal/attend.ts';

export async function run(args: string[]): Promise<number> {
  const options = readRunOptions(args);
  // An inspector hears only the agents of its own copy of the library, so the project's copy takes over.
  // It reads the same arguments, and ends the process.
  const theirs = commandBeside(options.module);
  if (theirs) return import(pathToFileURL(theirs).href);
  if (options.isJsonStream) return relay(args);

  const { inspector, resume, takeOver, conversationId, maxTurns, adopt } = options;
  const prompt = options.prompt === '-' ? await readPrompt() : (options.prompt ?? '');
  reserveStdout();
  return attend({
    agent: await loadAgent(options),
    inspector,
    launch(agent, common) {
      if (resume !== undefined) return agent.resume(resume, { ...common, takeOver });
      const exchange = agent.start(prompt, { ...common, conversationId, maxTurns, adopt });
      // A made-up id is shown first, since a crash is when it is needed.
      exchange.on('exchange_start', ({ conversationId: id, parentToolCallId }) => {
        if (id && id !== conversationId && !parentToolCallId) process.stderr.write(`[conversation: ${id}]\n`);
      });
      return exchange;
    },
  });
}

async function readPrompt(): Promise<string> {
  const prompt = (await text(process.stdin)).replaceAll('\r\n', '\n').trimEnd();
  if (!prompt) throw usageError('The prompt on stdin is blank.');
  return prompt;
}
