import { blocksOf, isBlankText, isServerCall, isThinking } from '../../../history/message.ts';
import { findUnsendable } from '../../../json/sendable.ts';
import type { BlockOf, Rule } from '../submission.ts';
import { type Fields, fieldProblem } from './shape.ts';

const MAX_BODY_BYTES = 32_000_000;

type Checked = 'text' | 'image' | 'document' | 'search_result' | 'tool_use' | 'tool_result' | 'tool_reference';
const MARKABLE = { type: true, cache_control: false };

/** The blocks that a client writes or commonly rewrites. The rest come back as the API sent them. */
const FIELDS: { [Type in Checked | 'thinking' | 'redacted_thinking']: Fields<BlockOf<Type>> } = {
  text: { ...MARKABLE, text: true, citations: false },
  image: { ...MARKABLE, source: true, transformations: false },
  document: { ...MARKABLE, source: true, citations: false, context: false, title: false },
  search_result: { ...MARKABLE, content: true, source: true, title: true, citations: false },
  tool_use: { ...MARKABLE, id: true, name: true, input: true, caller: false, toolset_name: false },
  tool_result: { ...MARKABLE, tool_use_id: true, content: false, is_error: false, status: false, toolset_name: false },
  tool_reference: { ...MARKABLE, tool_name: true },
  thinking: { type: true, thinking: true, signature: true },
  redacted_thinking: { type: true, data: true },
};
const FIELDS_BY_TYPE = new Map<string, Record<string, boolean>>(Object.entries(FIELDS));
const MESSAGE_FIELDS = { role: true, content: true };

const IN_RESULT = ['text', 'image', 'document', 'search_result', 'tool_reference', 'browser_state'];
const FROM_USER = ['text', 'tool_result', 'image', 'document', 'search_result', 'container_upload', 'compaction'];
const ONLY_FROM_USER = ['tool_result', 'image', 'search_result'];
const ONLY_FROM_SYSTEM = ['tool_addition', 'tool_removal'];

/** What any message and any block must be. */
export const CONTENT_RULES = {
  // Docs: errors.
  requestSize: ({ bytes }) =>
    bytes > MAX_BODY_BYTES ? { status: 413, message: 'Request exceeds the maximum size' } : undefined,

  // Reported: github.com/anthropics/claude-code/issues/2108.
  loneSurrogate: ({ request }) =>
    findUnsendable(request) && 'The request body is not valid JSON: no low surrogate in string',

  // SDK: BetaContentBlockParam. A reply may hold a type that is newer than this list, so only the user's are checked.
  blockType: (sent) =>
    sent.find(sent.blocks, ({ block, role, parent }) => {
      const { type } = block;
      if (role !== 'system' && ONLY_FROM_SYSTEM.includes(type))
        return `: \`${type}\` blocks can only be in \`system\` messages`;
      if (role === 'assistant')
        return ONLY_FROM_USER.includes(type) && `: \`${type}\` blocks can only be in \`user\` messages`;
      if (role === 'system' || (parent ? IN_RESULT : FROM_USER).includes(type)) return undefined;
      if (type === 'tool_use' || (type !== 'tool_reference' && (isServerCall(block) || isThinking(block)))) {
        return `: \`${type}\` blocks can only be in \`assistant\` messages`;
      }
      return `: Input tag '${type}' found using 'type' does not match any of the expected tags`;
    }),

  // SDK: BetaMessageParam, and the type of each block.
  unknownField(sent) {
    for (const [index, message] of sent.input.history.entries()) {
      if (message.role === 'system') continue;
      // Docs: mid-conversation-system-messages.
      const isScoped = 'clear_at' in message && "clear_at: clear_at is only permitted on role 'system' messages";
      const problem = isScoped || fieldProblem(message, MESSAGE_FIELDS);
      if (problem) return `${sent.messagePath(index)}.${problem}`;
    }
    return sent.find(sent.blocks, ({ block }) => {
      const fields = FIELDS_BY_TYPE.get(block.type);
      const problem = fields && fieldProblem(block, fields);
      return problem && `.${block.type}.${problem}`;
    });
  },

  // Reported: github.com/anthropics/claude-code/issues/1980.
  emptyMessage(sent) {
    const index = sent.input.history.findIndex(
      (message) => !message.content?.length && !(message.role === 'system' && message.output_config),
    );
    if (index < 0) return undefined;
    return `${sent.messagePath(index)}: all messages must have non-empty content except for the optional final assistant message`;
  },

  // Reported. The error names no block.
  emptyText: (sent) =>
    sent.ofType('text').some(({ block }) => !block.text)
      ? 'messages: text content blocks must be non-empty'
      : undefined,

  // Reported. Real replies hold blank text beside other blocks, and those are taken back.
  blankMessage: ({ input }) =>
    input.history.some(({ content }) => content?.length && blocksOf(content).every(isBlankText))
      ? 'messages: text content blocks must contain non-whitespace text'
      : undefined,

  // Reported.
  endsInThinking(sent) {
    const { history } = sent.input;
    const last = [...sent.ofType('thinking'), ...sent.ofType('redacted_thinking')].find(
      ({ message, place }) =>
        place + 1 === history[message]?.content?.length && history[message + 1]?.role !== 'assistant',
    );
    return last && `${sent.messagePath(last.message)}: The final block in an assistant message cannot be \`thinking\`.`;
  },
} satisfies Record<string, Rule>;
