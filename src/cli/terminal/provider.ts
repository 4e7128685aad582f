import type { Agent, Exchange, OutsideTool, ResultRequest } from '../../index.ts';
import { spelledOut } from '../../printable.ts';
import { messageOf } from '../../thrown.ts';
import { OutsideTools, outputSchemaOf, suspendWhenWaiting } from '../outside-tools.ts';
import type { Keyboard } from './keyboard.ts';
import type { Screen } from './screen.ts';

interface ProviderOptions {
  agent: Agent;
  exchange: Exchange;
  screen: Screen;
  keyboard: Pick<Keyboard, 'ask'>;
  isInspected: boolean;
}

/** Asks the person for each result that comes from outside. With nobody there, the inspector's page gives it, or the Exchange suspends. */
export function provideResults({ agent, exchange, screen, keyboard, isInspected }: ProviderOptions): void {
  const tools = new OutsideTools(agent, exchange);
  const questions = new Map<string, AbortController>();
  let isSuspending = false;

  /** False if nobody answered. */
  async function askUntilValid({ toolCallId, name, input }: ResultRequest, signal: AbortSignal): Promise<boolean> {
    const tool = tools.of(toolCallId);
    const request = `? ${name} asks for a result for this input:\n${spelledOut(JSON.stringify(input, null, 2))}`;
    for (let preamble = ''; ; ) {
      const line = await keyboard.ask(`${preamble}${request}\n${promptFor(tool)}`, signal);
      if (line === undefined) return signal.aborted;
      try {
        await exchange.provideResult(toolCallId, { output: await outputIn(line, tool) });
        return true;
      } catch (error) {
        preamble = `${messageOf(error)}\n`;
      }
    }
  }

  exchange.on('result_request', async (request) => {
    if (questions.has(request.toolCallId)) return;
    const question = new AbortController();
    questions.set(request.toolCallId, question);
    if ((await askUntilValid(request, question.signal)) || isSuspending) return;
    if (isInspected) return screen.note(`? ${request.name} waits for its result in the inspector.`, 'yellow');
    isSuspending = true;
    suspendWhenWaiting(exchange);
  });
  exchange.on('tool_end', ({ toolCallId }) => {
    questions.get(toolCallId)?.abort();
    questions.delete(toolCallId);
  });
  exchange.on('exchange_end', () => {
    for (const question of questions.values()) question.abort();
  });
}

function promptFor(tool: OutsideTool | undefined): string {
  const schema = tool && JSON.stringify(outputSchemaOf(tool));
  return schema && schema !== '{"type":"string"}' ? `Result, which must fit ${schema}: ` : 'Result: ';
}

/** A line is text if the tool takes it as text, so that "42" can be either. Otherwise it is read as JSON, if it is that. */
async function outputIn(line: string, tool: OutsideTool | undefined): Promise<unknown> {
  if (tool && (await tool.parseOutput(line)).problem === undefined) return line;
  try {
    return JSON.parse(line);
  } catch {
    return line;
  }
}
