import { cleanPrompt, imitatesLoop, promptProblem } from '../../src/history/input.ts';
import type { Prompt } from '../../src/history/message.ts';
import { openServerCalls } from '../../src/history/tail.ts';
import { mendOf } from '../../src/ledger/ending.ts';
import type { NudgeReason } from '../../src/ledger/fact.ts';
import type { Ledger } from '../../src/ledger/ledger.ts';
import type { ExchangeContext, Notice } from './context.ts';
import type { Step } from './step.ts';

const NUDGES = {
  cut:
    'Your reply reached the output limit and was cut off, and no tool call in it was run. Continue exactly where the ' +
    'text stops, without repeating it. Make any tool call again, with a smaller input if need be.',
  empty: 'Your last reply was empty. Give your answer, or call a tool.',
  failing:
    'Your tool calls keep failing. Change your approach, or explain what is in the way: ' +
    'if they fail like this again, the exchange will be stopped.',
  repeating:
    'You keep making the same tool calls and getting the same results. Change your approach, or explain what is in ' +
    'the way: if this goes on, the exchange will be stopped.',
  wrap_up:
    'A limit was reached, and no more tools can be used. Give your best answer now, and say what is left undone.',
} as const;

/** What the loop has to say to the model before its next reply, if anything. */
export function dueNudge(ledger: Ledger): { reason: NudgeReason; text: string } | null {
  const { phase, limit, objection } = ledger;
  const { level } = ledger.streak;
  if (limit !== null) return { reason: 'wrap_up', text: NUDGES.wrap_up };
  if (phase === 'cut' || phase === 'empty') return { reason: phase, text: NUDGES[phase] };
  if (phase === 'objected') return objection;
  const isWarned = (phase === 'results' || phase === 'checked') && (level === 'failing' || level === 'repeating');
  return isWarned && allowsInput(ledger) ? { reason: 'warning', text: NUDGES[level] } : null;
}

/** The API takes no input in a paused turn, or beside the results of a server call's tools. */
function allowsInput({ phase, messages }: Ledger): boolean {
  return phase !== 'paused' && openServerCalls(messages).ids.size === 0;
}

export function hasPrompt({ inbox }: Ledger): boolean {
  return inbox[0]?.source === 'prompt';
}

/** Steering waits while a cut reply is being continued, and is handed back after a limit. */
export function hasSteering(ledger: Ledger): boolean {
  return ledger.inbox.length > 0 && ledger.limit === null && !ledger.isContinued && allowsInput(ledger);
}

/** A late result goes in wherever the model is about to be asked for a new reply. It never makes the Exchange longer. */
export function hasNotice({ notices, ledger }: ExchangeContext): boolean {
  return notices.length > 0 && !ledger.isContinued && allowsInput(ledger);
}

export function keepNotice({ context }: Step, notice: Notice): void {
  context.notices = [...context.notices, notice];
}

function deliverNotices(step: Step): void {
  if (!hasNotice(step.context)) return;
  for (const { id, content } of step.context.notices) step.commit({ type: 'notified', id, content });
  step.context.notices = [];
}

/** Closes what a reply left open, so that input can follow it. */
function mendTail(step: Step): void {
  const edit = mendOf(step.context.ledger);
  if (edit) step.commit({ type: 'history_mended', ...edit });
}

/** Moves the oldest input into the history. A person's words that look like the loop's are marked as a person's. */
export function deliverInput(step: Step): void {
  const { inbox, kind } = step.context.ledger;
  const [input] = inbox;
  const isQuoted = input && (input.source === 'steering' || kind === 'user') && imitatesLoop(input.content);
  step.commit(isQuoted ? { type: 'input_delivered', quoted: true } : { type: 'input_delivered' });
}

export function acceptSteering(step: Step, { prompt, id }: { prompt: Prompt; id?: string }): void {
  if (promptProblem(prompt) || (id !== undefined && step.context.ledger.steeringIds.includes(id))) return;
  step.commit({ type: 'steering_accepted', content: cleanPrompt(prompt), id });
}

export function keepUndelivered({ context }: Step, { prompt }: { prompt: Prompt }): void {
  if (!promptProblem(prompt)) context.late = [...context.late, cleanPrompt(prompt)];
}

export function takeUserTurn(step: Step): void {
  const { phase } = step.context.ledger;
  if (phase !== 'opened' && phase !== 'input') mendTail(step);
  deliverNotices(step);
  while (step.context.ledger.inbox.length > 0) deliverInput(step);
}

export function takeSystemTurn(step: Step): void {
  const due = dueNudge(step.context.ledger);
  if (due) mendTail(step);
  deliverNotices(step);
  if (due) step.commit({ type: 'nudged', ...due });
  else if (hasPrompt(step.context.ledger)) deliverInput(step);
}
