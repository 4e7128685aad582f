import { findUnsendable, isObject } from '../../history/json.ts';
import { blocksOf } from '../../history/message.ts';
import { findViolation } from '../../history/rules.ts';
import { NESTING_FIELDS } from './digest.ts';
import type { FakeRequest } from './script.ts';
import { findBrokenSignature, type ModelInput } from './signatures.ts';

const THREADS_BETA = 'message-threads-2026-08-12';
const COMPACTION_BETA = 'compact-2026-09-04';
const MAX_BREAKPOINTS = 4;

/** The first rule that a request's own fields break, before its thread is looked up. */
export function findFieldProblem(request: FakeRequest): string | undefined {
  const unsendable = findUnsendable({ ...request, messages: null });
  if (unsendable) return `The request ${unsendable}`;
  if (typeof request.model !== 'string' || !request.model) return 'model: a name is required';
  if (!Number.isInteger(request.max_tokens) || request.max_tokens < 0) return 'max_tokens: a whole number is required';
  if (!Array.isArray(request.messages)) return 'messages: an array is required';
  const removed = ['temperature', 'top_p', 'top_k'].find((field) => field in request);
  if (removed) return `${removed}: this version of the API has no such field`;
  if (['any', 'tool'].includes(request.tool_choice?.type ?? '')) return 'tool_choice: a tool cannot be forced';
  if (request.thinking?.type === 'enabled') return 'thinking: a budget is not supported; use adaptive thinking';
  if (Array.isArray(request.system) && request.system.some((block) => !block?.text)) {
    return 'system: has an empty text block';
  }
  if (request.compaction && !hasBeta(request, COMPACTION_BETA)) return `compaction: needs the beta ${COMPACTION_BETA}`;
  if (request.compaction && request.context_management) return 'compaction: cannot be combined with context_management';
  if (request.thread && !hasBeta(request, THREADS_BETA)) return `thread: needs the beta ${THREADS_BETA}`;
  if (request.thread?.type === 'continue' && (request.system !== undefined || request.tools !== undefined)) {
    return 'thread: a continue takes system and tools from the thread, and cannot repeat them';
  }
  return toolsProblem(request.tools ?? []) ?? breakpointsProblem(request);
}

/** The first rule that the conversation breaks, with what its thread holds. */
export function findHistoryProblem(request: FakeRequest, input: ModelInput): string | undefined {
  if (!input.history.length) return 'messages: at least one message is required';
  const violation = findViolation(input.history) ?? findBrokenSignature(input);
  if (violation) return `messages.${violation.index}: ${violation.problem}`;
  for (const [index, { content }] of input.history.entries()) {
    for (const [place, block] of blocksOf(content ?? []).entries()) {
      // Only a summary that was asked for is signed. One from context_management stays where the reply put it.
      if (block.type !== 'compaction' || !block.signature) continue;
      if (index || place) return `messages.${index}: a compaction block comes first, in place of what it summarises`;
      if (!hasBeta(request, COMPACTION_BETA)) return `messages.0: a compaction block needs the beta ${COMPACTION_BETA}`;
    }
  }
  return undefined;
}

function hasBeta(request: FakeRequest, beta: string): boolean {
  return (request.headers['anthropic-beta'] ?? '').split(',').some((name) => name.trim() === beta);
}

function toolsProblem(tools: unknown): string | undefined {
  if (!Array.isArray(tools) || !tools.every(isObject)) return 'tools: an array of objects is required';
  const names = new Set<unknown>();
  for (const [index, { type, name, input_schema: schema }] of tools.entries()) {
    const isCustom = (type ?? 'custom') === 'custom';
    if (!isCustom && name === undefined) continue;
    if (typeof name !== 'string' || !/^[\w-]{1,128}$/.test(name)) {
      return `tools.${index}: the name "${name}" is outside [a-zA-Z0-9_-]{1,128}`;
    }
    if (names.has(name)) return `tools.${index}: the name "${name}" is repeated`;
    names.add(name);
    if (!isCustom) continue;
    if (!isObject(schema) || schema.type !== 'object')
      return `tools.${index}: input_schema must have the type "object"`;
    const union = ['anyOf', 'oneOf', 'allOf'].find((keyword) => keyword in schema);
    if (union) return `tools.${index}: input_schema cannot have ${union} at its top`;
  }
  return undefined;
}

function breakpointsProblem({ cache_control, system, tools, messages }: FakeRequest): string | undefined {
  const count = countBreakpoints([{ cache_control }, system, tools, messages]);
  return count > MAX_BREAKPOINTS
    ? `cache_control: ${count} breakpoints, where ${MAX_BREAKPOINTS} are allowed`
    : undefined;
}

function countBreakpoints(value: unknown): number {
  if (Array.isArray(value)) return value.reduce((sum: number, item) => sum + countBreakpoints(item), 0);
  if (!isObject(value)) return 0;
  return NESTING_FIELDS.reduce((sum, field) => sum + countBreakpoints(value[field]), value.cache_control ? 1 : 0);
}
