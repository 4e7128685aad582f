import { digest, essence } from '../digest.ts';
import { changesIn, type ToolChange } from '../offer.ts';
import { betasOf, invalid, type Rule, type Submission, type Verdict } from '../submission.ts';
import { forcesTool } from './parameters.ts';

// Docs: compaction-on-demand. The codes are the SDK's. The docs quote few of these errors, so most words are ours.

const BETA = 'compact-2026-09-04';
const MAX_INSTRUCTION_CHARS = 16_384;
const PREFIX = 'fake.';

export function signSummary(content: string, changes: ToolChange[] = []): string {
  return PREFIX + digest(content) + (changes.length > 0 ? `.${digest(essence(changes))}` : '');
}

/** A request for a summary gets no reply, so it may not have the fields that shape one. */
export function findSummaryRequestProblem(sent: Submission): Verdict {
  const { request, blocks } = sent;
  const { compaction, output_config, fallbacks } = request;
  if (!compaction) return undefined;
  const forbidden = {
    context_management: request.context_management,
    stop_sequences: request.stop_sequences?.length,
    tool_choice: forcesTool(request),
    'output_config.format': output_config?.format ?? request.output_format,
    'output_config.task_budget.remaining': output_config?.task_budget?.remaining != null,
    // SDK: withoutCompactionIncompatibleParams in lib/tools/BetaToolRunner.ts.
    'fallbacks.output_config.format': Array.isArray(fallbacks) && fallbacks.some((each) => each.output_config?.format),
  };
  const [field] = Object.entries(forbidden).find(([, isSet]) => isSet) ?? [];
  if (field) return `${field}: cannot be combined with compaction`;
  if ((compaction.instructions?.length ?? 0) > MAX_INSTRUCTION_CHARS) {
    return `compaction.instructions: String should have at most ${MAX_INSTRUCTION_CHARS} characters`;
  }
  const last = blocks.findLast(({ role }) => role !== 'system');
  if (!last) return invalid('compaction_nothing_to_summarize', 'messages: there is nothing to summarize');
  const isOpen = /tool_use$/.test(last.block.type);
  return isOpen
    ? invalid('compaction_incomplete_turn', 'messages: the last assistant turn is not finished')
    : undefined;
}

/** Only a summary that was asked for is signed. One from `context_management` stays where the reply put it. */
export const SUMMARY_RULES = {
  // The error does not mention the header.
  summaryWithoutBeta: (sent) =>
    sent.find(sent.ofType('compaction'), ({ block }) => {
      if (!block.signature || betasOf(sent.request).includes(BETA)) return undefined;
      return ": Input tag 'compaction' found using 'type' does not match any of the expected tags";
    }),

  summaryPlace(sent) {
    const summaries = sent.ofType('compaction').filter(({ block }) => block.content);
    const signed = summaries.find(({ block }) => block.signature);
    if (!signed) return undefined;
    if (summaries.length > 1)
      return invalid('compaction_block_ambiguous', 'messages: send exactly one `compaction` block');
    if (signed === sent.blocks[0]) return undefined;
    return invalid('compaction_block_misplaced', `${sent.path(signed)}: the \`compaction\` block must come first`);
  },

  summaryEdited(sent) {
    for (const each of sent.ofType('compaction')) {
      const { signature } = each.block;
      const content = each.block.content ?? '';
      if (!signature?.startsWith(PREFIX) || signature === signSummary(content, changesIn(each.block))) continue;
      const field = signature.startsWith(signSummary(content)) ? 'tool_changes' : 'content';
      const message = `${sent.path(each)}: \`${field}\` differs from what \`signature\` recorded`;
      return invalid(`compaction_${field}_mismatch`, message);
    }
    return undefined;
  },

  summaryWithOtherBudgets(sent) {
    if (!sent.ofType('compaction').some(({ block }) => block.signature)) return undefined;
    const { context_management, output_config } = sent.request;
    const problem = 'cannot be combined with a signed `compaction` block';
    if (context_management?.edits?.some(({ type }) => type === 'compact_20260112'))
      return `context_management: ${problem}`;
    return output_config?.task_budget?.remaining == null
      ? undefined
      : `output_config.task_budget.remaining: ${problem}`;
  },
} satisfies Record<string, Rule>;
