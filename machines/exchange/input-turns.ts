import { cleanPrompt, imitatesLoop, promptProblem } from '../../src/history/input.ts';
import { openServerCalls } from '../../src/history/mend.ts';
import type { Prompt } from '../../src/history/message.ts';
import { inputTurnEvents } from '../../src/ledger/announce.ts';
import type { NudgeReason } from '../../src/ledger/fact.ts';
import type { Ledger } from '../../src/ledger/ledger.ts';
import { mendOf } from '../../src/ledger/summary.ts';
import type { ExchangeContext } from './context.ts';
import type { Step } from './step.ts';

const NUDGES = {
  cut:
    'Your reply reached the output limit and was cut off, and no tool call in it was run. Continue exactly where the ' +
    'text stops, without repeating it. Make any tool call again, with a smaller input if need be.',
  empty: 'Your last reply was empty. Give your answer, or call a tool.',
  warning:
    'Your tool calls keep failing. Change your approach, or explain what is in the way: ' +
    'if they fail like this again, the exchange will be stopped.',
  wrap_up:
    'A limit was reached, and no more tools can be used. Give your best answer now, and say what is left undone.',
} as const;

/** What the loop has to say to the model before its next reply, if anything. */
export function dueNudge(ledger: Ledger): { reason: NudgeReason; text: string } | null {
  const { phase, limit, streak, objection } = ledger;
  if (limit !== null) return nudge('wrap_up');
  if (phase === 'cut' || phase === 'empty') return nudge(phase);
  if (phase === 'objected') return objection;
  const isAfterTools = phase === 'results' || phase === 'checked';
  return isAfterTools && streak.level === 'warn' && allowsInput(ledger) ? nudge('warning') : null;
}

function nudge(reason: keyof typeof NUDGES): { reason: NudgeReason; text: string } {
  return { reason, text: NUDGES[reason] };
}

/** The API takes no input in a paused turn, or beside the results of a server call's tools. */
export function allowsInput({ phase, messages }: Ledger): boolean {
  return phase !== 'paused' && openServerCalls(messages).ids.size === 0;
}

export function mendHistory(step: Step): void {
  const edit = mendOf(step.context.ledger);
  if (edit) step.commit({ type: 'history_mended', ...edit });
}

export function hasPrompt({ ledger }: ExchangeContext): boolean {
  return ledger.inbox[0]?.source === 'prompt';
}

export function acceptSteering(step: Step, { prompt, id }: { prompt: Prompt; id?: string }): void {
  if (promptProblem(prompt) || (id !== undefined && step.context.ledger.steeringIds.includes(id))) return;
  step.commit({ type: 'steering_accepted', content: cleanPrompt(prompt), id });
}

export function keepUndelivered({ context }: Step, { prompt }: { prompt: Prompt }): void {
  if (!promptProblem(prompt)) context.late = [...context.late, cleanPrompt(prompt)];
}

function deliverInput(step: Step, actor: 'user' | 'system'): void {
  const [input] = step.context.ledger.inbox;
  if (!input) return;
  step.announce(...inputTurnEvents(step.context.ledger, actor, input.source, input.content));
  step.commit(
    actor === 'user' && imitatesLoop(input.content)
      ? { type: 'input_delivered', quoted: true }
      : { type: 'input_delivered' },
  );
}

export function takeUserTurn(step: Step): void {
  const { phase } = step.context.ledger;
  if (phase !== 'opened' && phase !== 'input') mendHistory(step);
  deliverInput(step, 'user');
}

export function takeSystemTurn(step: Step): void {
  const due = dueNudge(step.context.ledger);
  if (!due) {
    deliverInput(step, 'system');
    return;
  }
  mendHistory(step);
  step.announce(...inputTurnEvents(step.context.ledger, 'system', 'nudge', due.text));
  step.commit({ type: 'nudged', ...due });
}
