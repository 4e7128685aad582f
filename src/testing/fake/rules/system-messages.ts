import type { BetaSystemMessageParam } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { blocksOf, type Message } from '../../../history/message.ts';
import { changesIn, nameOfTarget, nameOfTool } from '../offer.ts';
import { marksIn } from '../prompt-cache.ts';
import { isTurnScoped } from '../rendering.ts';
import { betasOf, invalid, type Rule, type Submission, type Verdict } from '../submission.ts';
import { type Fields, fieldProblem } from './shape.ts';

const TOOL_CHANGES_BETA = 'mid-conversation-tool-changes-2026-07-01';
const INLINE_TOOLS_BETA = 'inline-tools-2026-09-15';
const CLEAR_AT_BETA = 'mid-conversation-system-clear-at-2026-08-21';

const FIELDS: Fields<BetaSystemMessageParam> = { role: true, content: false, clear_at: false, output_config: false };

/** Docs: mid-conversation-system-messages, unless a rule names another source. */
export const SYSTEM_RULES = {
  // The words are as reported.
  systemRole: ({ input, model }) =>
    !model.takesSystemRole && input.history.some(({ role }) => role === 'system')
      ? "role 'system' is not supported on this model"
      : undefined,

  // SDK: BetaSystemMessageParam. The words about blocks are as reported.
  systemContent: (sent) =>
    findInSystemMessages(sent, (message) => {
      const problem = fieldProblem(message, FIELDS);
      if (problem) return `.${problem}`;
      const isOther = blocksOf(message.content).some(({ type }) => !/^(text|tool_addition|tool_removal)$/.test(type));
      return isOther && ": role 'system' supports text, tool_addition, and tool_removal blocks only";
    }),

  // The words are as reported, except those about a paused turn. Several messages in a row are judged as one, and
  // one with no content may stand anywhere. While a server call is open, `openServerCall` refuses them.
  systemPlace(sent) {
    const { history } = sent.input;
    return findInSystemMessages(sent, (message, index) => {
      const blocks = blocksOf(message.content);
      if (blocks.length === 0) return undefined;
      const [before, after] = [neighbour(history, index, -1), neighbour(history, index, 1)];
      if (!before) return ": use the top-level 'system' parameter for the initial system prompt";
      if (before.role === 'assistant') {
        if (!blocksOf(before.content).at(-1)?.type.endsWith('_tool_result')) {
          return ": role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result";
        }
        if (blocks.some(({ type }) => type !== 'text')) return ': tool changes cannot follow a paused assistant turn';
      }
      return after?.role === 'user' && ": role 'system' must precede an 'assistant' message or end the array";
    });
  },

  turnScopedMessage: (sent) =>
    findInSystemMessages(sent, (message) => {
      if (message.clear_at === undefined) return undefined;
      if (!betasOf(sent.request).includes(CLEAR_AT_BETA)) return '.clear_at: Extra inputs are not permitted';
      if (!isTurnScoped(message)) {
        return (message.clear_at ?? 'never') !== 'never' && ".clear_at: Input should be 'next_user_message' or 'never'";
      }
      const subject = 'a turn-scoped system message';
      const setting = "(clear_at: 'next_user_message')";
      const blocks = blocksOf(message.content);
      if (blocks.some(({ type }) => type !== 'text')) return `: ${subject} supports text blocks only ${setting}`;
      if (message.output_config) return `: output_config is not permitted on ${subject} ${setting}`;
      const marked = blocks.findIndex((block) => marksIn(block).length > 0);
      return marked >= 0 && `.content.${marked}: cache_control is not permitted on ${subject} ${setting}`;
    }),

  // SDK: BetaRequestToolAdditionBlock for a definition. The words are ours.
  toolChangeWithoutBeta(sent) {
    const betas = betasOf(sent.request);
    if (betas.includes(INLINE_TOOLS_BETA)) return undefined;
    return sent.find([...sent.ofType('tool_addition'), ...sent.ofType('tool_removal')], ({ block }) => {
      const needed = block.tool.type === 'tool_definition' ? INLINE_TOOLS_BETA : TOOL_CHANGES_BETA;
      return !betas.includes(needed) && `: \`${block.type}\` requires anthropic-beta: ${needed}`;
    });
  },

  // SDK: ToolReferenceUnresolvedErrorDetails. The words are ours.
  undeclaredToolChange(sent) {
    const tools = sent.input.tools ?? [];
    // The members of a toolset such as the browser's are not listed, so any name may be one.
    const hasUnlisted = tools.some((tool) => !('name' in tool) && tool.type !== 'mcp_toolset');
    const known = new Set(tools.map(nameOfTool));
    const message = sent.find(sent.blocks, ({ block }) => {
      for (const { tool } of changesIn(block)) {
        const name = 'server_name' in tool ? `mcp:${tool.server_name}` : nameOfTarget(tool);
        if (tool.type === 'tool_definition') known.add(name);
        if (known.has(name) || (hasUnlisted && tool.type === 'tool_reference')) continue;
        return `: references '${'server_name' in tool ? tool.server_name : name}', which \`tools\` does not declare`;
      }
      return undefined;
    });
    return message && invalid('tool_reference_unresolved', message);
  },
} satisfies Record<string, Rule>;

function findInSystemMessages(
  sent: Submission,
  problemOf: (message: BetaSystemMessageParam, index: number) => string | false | undefined,
): Verdict {
  for (const [index, message] of sent.input.history.entries()) {
    const problem = message.role === 'system' && problemOf(message, index);
    if (!problem) continue;
    const path = sent.messagePath(index);
    // Docs: message-threads. New messages that the stored conversation cannot take lose the thread.
    return path === 'thread' ? { status: 404, errorCode: 'thread_not_found', message: path + problem } : path + problem;
  }
  return undefined;
}

/** The nearest message in one direction that is not a system message. */
function neighbour(history: Message[], from: number, step: 1 | -1): Message | undefined {
  let index = from;
  while (history[index]?.role === 'system') index += step;
  return history[index];
}
