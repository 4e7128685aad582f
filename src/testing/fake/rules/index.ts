import type { PastReplies } from '../past-replies.ts';
import { findResumptionProblem } from '../resumption.ts';
import { findBrokenSignature } from '../signatures.ts';
import type { Submission, Verdict } from '../submission.ts';
import { CACHE_RULES } from './cache-marks.ts';
import { CALL_RULES } from './calls.ts';
import { CITATION_RULES } from './citations.ts';
import { findSummaryRequestProblem, SUMMARY_RULES } from './compaction.ts';
import { CONTENT_RULES } from './content.ts';
import { MEDIA_RULES } from './media.ts';
import { findParameterProblem } from './parameters.ts';
import { findStrictProblem } from './strict.ts';
import { SYSTEM_RULES } from './system-messages.ts';
import { findToolProblem } from './tools.ts';
import { TURN_RULES } from './turns.ts';

// Each rule names its source. "Docs" is a page of platform.claude.com/docs, "SDK" a type or file of @anthropic-ai/sdk,
// and "Reported" an error that users of the API have published. An error has the API's own words where those are
// known. The rules share no code with the loop's own check of a history, so that each can show up the other.

/**
 * Every rule that a conversation can come to break, whatever the agent's options. Such a rule would refuse every later
 * prompt too, so the loop is tested to get past each one in this list.
 */
export const HISTORY_RULES = {
  ...CONTENT_RULES,
  ...SUMMARY_RULES,
  ...CALL_RULES,
  ...SYSTEM_RULES,
  ...CACHE_RULES,
  ...MEDIA_RULES,
  ...CITATION_RULES,
  thinkingSignature: findBrokenSignature,
  ...TURN_RULES,
};

/** The rules that only the agent's options can break. */
const OPTION_RULES = [
  findParameterProblem,
  findSummaryRequestProblem,
  findToolProblem,
  findStrictProblem,
  findResumptionProblem,
];

/** What the first broken rule says. */
export function judge(submission: Submission, past: PastReplies): Verdict {
  for (const rule of [...OPTION_RULES, ...Object.values(HISTORY_RULES)]) {
    const verdict = rule(submission, past);
    if (verdict) return verdict;
  }
  return undefined;
}
