import { abortSignal, anything, type Check, checkFields, flag, list, name, object, oneOf } from '../fields.ts';
import { cleanPrompt } from '../history/input.ts';
import { readDecision } from '../runtime/decision.ts';
import { readResult } from '../runtime/provided-result.ts';
import { checkPrompt, INPUT_FIELDS } from '../runtime/start-request.ts';
import type { ForkPoint } from '../store/going-back/fork.ts';
import type { ForkOptions, ResumeOptions, StartOptions } from './agent.ts';
import type { Answers } from './stored-conversation.ts';

// The checks of what an agent's methods take. Each throws at once.

const SHARED_FIELDS: Record<string, Check> = {
  signal: abortSignal,
  context: anything,
  onApproval: (value) =>
    typeof value === 'function' || !oneOf(['wait', 'suspend'])(value) ? undefined : "'wait', 'suspend' or a function",
};
const START_FIELDS = {
  ...INPUT_FIELDS,
  ...SHARED_FIELDS,
  conversationId: name,
  exchangeId: name,
  supersede: flag,
  adopt: flag,
  replace: name,
  pastEffects: flag,
};
const RESUME_FIELDS = { ...SHARED_FIELDS, decisions: list, results: list, takeOver: flag };

export function checkStartOptions(method: string, options: StartOptions): void {
  checkFields(method, options, START_FIELDS);
  const { messages, workflow, conversationId, replace, pastEffects } = options;
  if ((messages || workflow) && conversationId !== undefined)
    throw new TypeError(
      `${method}: \`conversationId\` loads the history, so it cannot be combined with \`${messages ? 'messages' : 'workflow'}\`. Pass one of the two.`,
    );
  if (replace === undefined ? pastEffects !== undefined : conversationId === undefined)
    throw new TypeError(`${method}: \`replace\` needs a \`conversationId\`, and \`pastEffects\` needs \`replace\`.`);
}

/** The first of these options that makes no sense without a store, as an error names it. */
export function storeNeedIn({ conversationId, supersede, adopt }: StartOptions): string | undefined {
  if (conversationId !== undefined) return '`conversationId`';
  return supersede ? '`supersede`' : adopt === false ? '`adopt: false`' : undefined;
}

export function readAnswers(options: ResumeOptions): Answers {
  checkFields('resume', options, RESUME_FIELDS);
  return {
    decisions: options.decisions?.map((decision) => readDecision('resume: a decision', decision)),
    results: options.results?.map((result) => readResult('resume: a result', result)),
  };
}

export function readForkPoint(options: ForkOptions): ForkPoint {
  checkFields('fork', options, { at: name, to: name, result: object, prompt: anything });
  const { at, result, prompt } = options;
  if (prompt !== undefined) checkPrompt(prompt);
  return {
    at,
    result: result && readResult('fork: result', { ...result, toolCallId: '' }),
    prompt: prompt && cleanPrompt(prompt),
  };
}
