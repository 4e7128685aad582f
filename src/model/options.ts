import { checkFields, count, name } from '../fields.ts';
import type { RequestParams } from './request.ts';

/** When the API is to summarise the history, and how. */
export interface CompactionOptions {
  atTokens: number;
  /** Replaces the API's own prompt for the summary. */
  instructions?: string;
}

/** Throws on options that would lead to a request that the API refuses, or to a reply that the loop cannot continue. */
export function checkRequestOptions(params: RequestParams, compaction: CompactionOptions | undefined): void {
  if (params.resumption != null && params.resumption.type !== 'disabled')
    throw new TypeError(
      'createAgent: `params.resumption` cannot be enabled. Remove it: the loop continues a paused or cut turn itself.',
    );
  if (!compaction) return;
  checkFields('createAgent: compaction', compaction, { atTokens: count(1), instructions: name }, ['atTokens']);
  if (params.context_management?.edits?.some(({ type }) => /^compact_/.test(type)))
    throw new TypeError(
      'createAgent: the API cannot combine `compaction` with a compaction edit in `params.context_management`. Use one of the two.',
    );
  if (params.output_config?.task_budget?.remaining != null)
    throw new TypeError(
      'createAgent: the API cannot combine `compaction` with `params.output_config.task_budget.remaining`. Remove `remaining`.',
    );
}
