import type { MessageCreateParamsBase } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { blocksOf } from '../../../history/message.ts';
import type { FakeRequest } from '../script.ts';
import { betasOf, type Submission } from '../submission.ts';
import { type Fields, fieldProblem } from './shape.ts';

/** The SDK sends the omitted ones as headers. `temperature`, `top_p` and `top_k` are gone from this version. */
const FIELDS: Fields<Omit<MessageCreateParamsBase, 'betas' | 'user_profile_id' | 'workspace_id'>> = {
  model: true,
  max_tokens: true,
  messages: true,
  billing_policy: false,
  cache_control: false,
  compaction: false,
  container: false,
  context_management: false,
  diagnostics: false,
  fallback_credit_token: false,
  fallbacks: false,
  inference_geo: false,
  mcp_servers: false,
  metadata: false,
  output_config: false,
  output_format: false,
  resumption: false,
  server_timeout_minutes: false,
  service_tier: false,
  speed: false,
  stop_sequences: false,
  stream: false,
  system: false,
  thinking: false,
  thread: false,
  tool_choice: false,
  tools: false,
};

/** Docs: compaction-on-demand, context-editing, refusals-and-fallback and message-threads. SDK: AnthropicBeta. */
const BETAS = {
  compaction: ['compact-2026-09-04'],
  context_management: ['context-management-2025-06-27', 'compact-2026-01-12'],
  fallbacks: ['server-side-fallback-2026-07-01', 'server-side-fallback-2026-06-01'],
  resumption: ['resumption-2026-10-08'],
  thread: ['message-threads-2026-08-12'],
};

const MIN_THINKING_BUDGET = 1024;

export function findParameterProblem(submission: Submission): string | undefined {
  const { request, model } = submission;
  const { max_tokens, system } = request;
  const betas = betasOf(request);
  for (const [field, names] of Object.entries(BETAS)) {
    const isMissing = request[field as keyof typeof BETAS] && !names.some((name) => betas.includes(name));
    if (isMissing) return `${field}: requires anthropic-beta: ${names[0]}`;
  }
  // Docs: context-windows, and prompt-caching for a request that only warms the cache.
  if (max_tokens > model.maxOutputTokens) {
    return `max_tokens: ${max_tokens} > ${model.maxOutputTokens}, which is the maximum allowed number of output tokens for ${request.model}`;
  }
  if (max_tokens === 0 && request.stream) return 'max_tokens: 0 cannot be combined with stream';
  // Reported.
  if (blocksOf(system || []).some((block) => block.type !== 'text' || !block.text?.trim())) {
    return 'system: text content blocks must contain non-whitespace text';
  }
  return fieldProblem(request, FIELDS) ?? thinkingProblem(submission) ?? toolChoiceProblem(submission);
}

export function forcesTool({ tool_choice }: FakeRequest): boolean {
  return tool_choice?.type === 'any' || tool_choice?.type === 'tool';
}

/** Docs: errors, and extended-thinking for the budget. */
function thinkingProblem({ request, model }: Submission): string | undefined {
  const { thinking, output_config } = request;
  if (!thinking) return undefined;
  const { type } = thinking;
  const betas = betasOf(request);
  if (model.refusedThinking.includes(type)) {
    if (type === 'adaptive') return 'adaptive thinking is not supported on this model';
    return `"thinking.type.${type}" is not supported for this model.`;
  }
  if ('block_binding' in thinking && !betas.includes('thinking-binding-controls-2026-08-01')) {
    return `thinking.${type}.block_binding: Extra inputs are not permitted`;
  }
  const effort = output_config?.effort;
  if (model.bindsThinking && type !== 'adaptive' && (effort === 'xhigh' || effort === 'max')) {
    return `output_config.effort '${effort}' is not supported when thinking is disabled on this model.`;
  }
  if (type !== 'enabled') return undefined;
  if (!(thinking.budget_tokens >= MIN_THINKING_BUDGET)) {
    return `thinking.enabled.budget_tokens: Input should be greater than or equal to ${MIN_THINKING_BUDGET}`;
  }
  const fits = thinking.budget_tokens < request.max_tokens || betas.includes('interleaved-thinking-2025-05-14');
  return fits ? undefined : '`max_tokens` must be greater than `thinking.budget_tokens`.';
}

/** Docs: errors, define-tools and programmatic-tool-calling. */
function toolChoiceProblem({ request, input, model }: Submission): string | undefined {
  if (!forcesTool(request)) return undefined;
  if (!model.takesForcedTool) return 'tool_choice: type "tool" and "any" are not supported for this model.';
  if (request.thinking?.type === 'enabled') return 'Thinking may not be enabled when tool_choice forces tool use.';
  if (!input.tools?.length) return 'tool_choice: a tool can be forced only while providing tools';
  if (request.tool_choice?.type !== 'tool') return undefined;
  const { name } = request.tool_choice;
  const tool = input.tools.find((each) => 'name' in each && each.name === name);
  if (!tool) return `Tool '${name}' not found in provided tools`;
  const isDirect = !('allowed_callers' in tool) || tool.allowed_callers?.includes('direct');
  return isDirect ? undefined : `tool_choice: the allowed_callers of '${name}' do not include "direct"`;
}
