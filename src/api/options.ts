import type { Prefix, RequestParams } from './request.ts';

/** When the API is to summarise the history, and how. */
export interface CompactionOptions {
  atTokens: number;
  /** Replaces the API's own prompt for the summary. */
  instructions?: string;
}

/** The Messages fields that `params` may not set, and what to use. */
const OWNED_PARAMS = {
  model: 'the `model` option',
  system: 'the `system` option',
  tools: 'the `tools` option',
  max_tokens: 'the `maxTokens` option',
  thread: 'the `thread` option',
  compaction: 'the `compaction` option',
  output_format: 'the `output` option',
  messages: 'the `messages` option of run() or start()',
  stream: 'run() for the whole result or start() for events',
};

/** Throws on `params` that would lead to a request that the API refuses, or to a reply that the loop cannot continue. */
export function checkParams(
  owner: string,
  params: RequestParams,
  has: { output: boolean; compaction: boolean; prefix: Prefix },
): void {
  const refuse = (why: string): never => {
    throw new TypeError(`${owner}: ${why}`);
  };
  for (const [field, advice] of Object.entries(OWNED_PARAMS))
    if (field in params) refuse(`\`params.${field}\` cannot be set. Use ${advice}.`);
  if (has.output && params.output_config?.format)
    refuse('`output` sets `params.output_config.format`. Use one of the two.');
  if (params.resumption != null && params.resumption.type !== 'disabled')
    refuse('`params.resumption` cannot be enabled. Remove it: the loop continues a paused or cut turn itself.');
  const lifetimes = [has.prefix.tools, has.prefix.system, params].flat().flatMap((part) => {
    const mark = Object(part).cache_control;
    return mark ? (mark.ttl ?? '5m') : [];
  });
  if (lifetimes.length > 4)
    refuse('the API takes four `cache_control` marks in `tools`, `system` and `params`. Remove some.');
  if (lifetimes.join().includes('5m,1h'))
    refuse(
      "a `cache_control` with `ttl: '1h'` cannot follow one of five minutes, in the order `tools`, `system`, `params`. Give the earlier one `ttl: '1h'` too.",
    );
  if (!has.compaction) return;
  if (params.context_management?.edits?.some(({ type }) => /^compact_/.test(type)))
    refuse(
      'the API cannot combine `compaction` with a compaction edit in `params.context_management`. Use one of the two.',
    );
  if (params.output_config?.task_budget?.remaining != null)
    refuse(
      'the API cannot combine `compaction` with `params.output_config.task_budget.remaining`. Remove `remaining`.',
    );
}
