import type { AnyEventObject } from 'xstate';
import { canonical } from '../../../json/text.ts';
import { answeredByLoop } from '../../../ledger/tool-outcome.ts';
import { isGoverned } from '../../../runtime/config.ts';
import type { LoopTool } from '../../../tools/tool.ts';
import type { MoveType } from '../../report/move.ts';
import { gateOf } from '../../values/approval.ts';
import { withCall } from '../monitor.ts';
import type { Actor, ExchangeView } from '../world.ts';
import type { Choice } from '../world-step.ts';
import { choice, failure, inputOf, settled, threw } from './calls.ts';

/** How a check of a call may end. It has one way, and so takes no move, unless host code has a say in it. */
export function checkMoves(actor: Actor, { config, values }: ExchangeView): Choice[] {
  const { ref, notes } = actor;
  const { call } = inputOf(actor);
  const tool = config.tools.get(call.name) as LoopTool;
  const parsed = values.parsed(tool, call.input);
  const needsApproval = gateOf(tool, parsed);
  const { beforeToolCall } = config.hooks;
  const isFirst = notes.job === 'check';
  const end = (type: MoveType, words: string, event?: AnyEventObject): Choice =>
    choice(call, type, words, (step) => {
      const gate = type === 'check.ask' ? 'gated' : undefined;
      if (isFirst) step.see(ref, (monitor) => withCall(monitor, call.id, { gate }));
      const input = notes.edit ?? parsed;
      const wait = tool.timeoutMs === undefined ? {} : { deadline: tool.timeoutMs };
      const found = tool.run ? isGoverned(config, call.name) && { input } : { input, wait };
      step.note(ref, event ? { job: undefined } : { job: 'checked', found: found || undefined });
      if (event) step.send(ref, event);
    });
  const mayPass = !isFirst || needsApproval !== true;
  const mayThrow = beforeToolCall || (isFirst && needsApproval === undefined);
  const mayAsk = isFirst && (mayThrow || needsApproval);
  const proposal =
    canonical(parsed) === canonical(call.input) ? { input: call.input } : { input: parsed, rawInput: call.input };
  const choices = [
    mayPass && end('check.pass', isFirst ? 'passes its check' : 'passes its second check'),
    mayAsk && end('check.ask', 'needs approval', { type: 'gated', proposal }),
    beforeToolCall && end('check.deny', 'is denied by a hook', settled(answeredByLoop(call, 'denied'))),
    notes.edit !== undefined && end('check.invalid', 'has an invalid input', settled(failure(call, 'Invalid input.'))),
    mayThrow && end('check.throw', 'has its check throw', threw(failure(call, 'Its check threw.'))),
  ];
  return choices.filter((each) => !!each).map((each, at) => ({ ...each, isAutomatic: at === 0 }));
}
