import type { ResultBody, ResultRequest } from '../../../ledger/result.ts';
import type { OutsideTool } from '../../../tools/tool.ts';
import { quote } from '../../quote.ts';
import type { Detour, LiveMove, Wait } from '../moves.ts';
import type { Environment, Process } from '../process.ts';
import { menuOf, type Values } from '../value-menu.ts';
import { TOOL_ERROR } from './tool-waits.ts';

/** One of these breaks nearly any schema. */
const MISFITS = [null, 'x', {}];

/** A call that waits for its result from outside. The checker is whoever gives it. `isAlone` if nothing else can move. */
export function providerWait(
  { toolCallId, name }: ResultRequest,
  isAlone: boolean,
  process: Process,
  { trace, profile }: Environment,
): Wait {
  const { exchange } = process;
  const owner = trace.callOf(toolCallId)?.owner;
  const tool = profile.toolOf(owner, name) as OutsideTool;
  const outputs = profile.outputsOf(owner, name) as Values;
  const [output] = outputs.listed;
  const offer = (result: ResultBody): Promise<boolean> => exchange.provideResult(toolCallId, result).catch(() => false);
  const provide = (result: ResultBody): void => {
    trace.note({ type: 'provided', toolCallId, result });
    void process.pending.track(`the result of ${name}`, () => offer(result));
  };
  const moveFor = (value: unknown): LiveMove => ({
    type: 'tool.succeed',
    words: `${name} is given the result ${quote(value)}.`,
    make: () => provide({ output: value }),
  });
  const menu = menuOf(outputs, profile.model !== undefined);
  const garble = async (): Promise<void> => {
    for (const misfit of MISFITS) {
      const isMisfit = (await tool.parseOutput(misfit)).problem !== undefined;
      if (isMisfit && (await offer({ output: misfit }))) trace.note({ type: 'took', toolCallId, result: 'invalid' });
    }
    provide({ output });
    if (await offer({ error: TOOL_ERROR })) trace.note({ type: 'took', toolCallId, result: 'second' });
  };
  const suspend = async (): Promise<void> => {
    exchange.suspend();
    await exchange.result.catch(() => {});
    trace.note({ type: 'provided', toolCallId, result: { output } });
    await process.handOver({ results: [{ toolCallId, output }] });
  };
  const detours: (Detour | false)[] = [
    { name: 'result', type: 'tool.succeed', menu, moveFor },
    {
      name: 'fail',
      type: 'tool.fail',
      words: `${name} is given an error.`,
      make: () => provide({ error: TOOL_ERROR }),
    },
    {
      name: 'garble',
      type: 'tool.fail',
      words: `${name} is sent an invalid result, then ${quote(output)}, and then an error.`,
      make: () => void process.pending.track(`the results of ${name}`, garble),
    },
    tool.timeoutMs !== undefined && {
      name: 'timeout',
      type: 'tool.timeout',
      words: `No result for ${name} comes in time.`,
      make: () => process.resultWaitOf(toolCallId)?.expire(),
    },
    isAlone && {
      name: 'suspend',
      type: 'process.resume',
      words: `The Exchange is suspended. A new process resumes it with the result ${quote(output)} for ${name}.`,
      make: suspend,
    },
  ];
  return {
    kind: 'provider',
    id: toolCallId,
    moment: `while ${name} awaits its result`,
    ordinary: moveFor(output),
    detours: detours.filter((each) => each !== false),
  };
}
