import { isObject } from '../../../json/is-object.ts';
import type { FakeRequest } from '../script.ts';

const TARGET_FIELDS = new Map([
  ['tool_reference', ['name']],
  ['mcp_toolset_reference', ['server_name']],
  ['mcp_tool_reference', ['server_name', 'name']],
]);

/** Why a body is not a request at all, so that no rule can read it. SDK: MessageCreateParamsBase. */
export function findMalformed({ model, max_tokens, system, tools, messages }: FakeRequest): string | undefined {
  if (typeof model !== 'string' || !model) return 'model: Field required';
  if (!Number.isInteger(max_tokens) || max_tokens < 0) return 'max_tokens: Input should be a valid integer';
  if (tools != null && !(Array.isArray(tools) && tools.every(isObject))) return 'tools: Input should be a valid list';
  if (!Array.isArray(messages)) return 'messages: Input should be a valid list';
  for (const [index, message] of messages.entries()) {
    if (!isObject(message)) return `messages.${index}: Input should be a valid dictionary`;
    const { role, content } = message;
    if (role !== 'user' && role !== 'assistant' && role !== 'system') {
      return `messages.${index}.role: Input should be 'user', 'assistant' or 'system'`;
    }
    const problem = contentProblem(role === 'system' ? (content ?? []) : content);
    if (problem) return `messages.${index}.content${problem}`;
  }
  const problem = contentProblem(system ?? []);
  return problem && `system${problem}`;
}

function contentProblem(content: unknown): string | undefined {
  if (typeof content === 'string') return undefined;
  if (!Array.isArray(content)) return ': Input should be a valid list';
  for (const [place, block] of content.entries()) {
    if (!isObject(block) || typeof block.type !== 'string') return `.${place}.type: Field required`;
    if (block.caller && !isObject(block.caller)) return `.${place}.caller: Input should be a valid dictionary`;
    if (!hasTargets(block)) return `.${place}.tool: Input should be a reference to a tool, or a definition`;
    const problem = block.type === 'tool_result' && contentProblem(block.content ?? []);
    if (problem) return `.${place}.tool_result.content${problem}`;
  }
  return undefined;
}

/** Whether each tool change in a block says which tool it is about. SDK: BetaRequestToolAdditionBlock. */
function hasTargets({ type, tool, tool_changes: changes }: Record<string, unknown>): boolean {
  if (type === 'compaction' && changes) return Array.isArray(changes) && changes.map(Object).every(hasTargets);
  if (type !== 'tool_addition' && type !== 'tool_removal') return true;
  const target = Object(tool);
  if (target.type === 'tool_definition') return type === 'tool_addition' && isObject(target.definition);
  return TARGET_FIELDS.get(target.type)?.every((field) => typeof target[field] === 'string') ?? false;
}

/** The fields of an SDK type, and whether each is required. The compiler keeps such a list in step with the SDK. */
export type Fields<Type> = Record<keyof Type, boolean>;

/** The API refuses a field that it does not know, as well as one that is missing. */
export function fieldProblem(value: object, fields: Record<string, boolean>): string | undefined {
  for (const key in value) if (!Object.hasOwn(fields, key)) return `${key}: Extra inputs are not permitted`;
  for (const key in fields) {
    if (fields[key] && (value as Record<string, unknown>)[key] == null) return `${key}: Field required`;
  }
  return undefined;
}
