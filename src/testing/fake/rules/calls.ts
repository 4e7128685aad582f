import { type Block, callerOf, type ToolResult, type ToolUse } from '../../../history/message.ts';
import { isObject } from '../../../json/is-object.ts';
import { foundBy } from '../offer.ts';
import type { BlockOf, Located, Rule, Submission } from '../submission.ts';

const MAX_NAME_LENGTH = 200;

/** How tool calls and their results must look and pair up. */
export const CALL_RULES = {
  // Reported.
  callFields: (sent) =>
    sent.find(callsIn(sent), ({ block: { type, id, name, input } }) => {
      if (!/^[\w-]+$/.test(id ?? '')) return `.${type}.id: String should match pattern '^[a-zA-Z0-9_-]+$'`;
      if (!name || name.length > MAX_NAME_LENGTH)
        return `.${type}.name: String should have 1 to ${MAX_NAME_LENGTH} characters`;
      return !isObject(input) && `.${type}.input: Input should be a valid dictionary`;
    }),

  // Reported.
  repeatedId(sent) {
    const ids = new Set<string>();
    return sent.find(
      callsIn(sent),
      ({ block }) => ids.size === ids.add(block.id).size && `: \`${block.type}\` ids must be unique`,
    );
  },

  // Docs: refusals-and-fallback, which gives no error's words.
  beforeFallback(sent) {
    const lastOfTurn = new Map(sent.ofType('fallback').map((each) => [each.turn, each]));
    if (lastOfTurn.size === 0) return undefined;
    return sent.find(sent.blocks, ({ block: { type }, turn, message, place }) => {
      const fallback = lastOfTurn.get(turn);
      const isBefore = fallback && (message - fallback.message || place - fallback.place) < 0;
      return (
        isBefore &&
        /^(tool_use|connector_text)$/.test(type) &&
        `: \`${type}\` cannot come before the final \`fallback\` block`
      );
    });
  },

  // Reported: github.com/anthropics/claude-code/issues/558.
  resultWithoutCall(sent) {
    const turns = new Map<string, number>();
    for (const { block, turn } of sent.ofType('tool_use')) turns.set(block.id, turn);
    return sent.find(sent.ofType('tool_result'), ({ block: { tool_use_id: id }, turn }) => {
      if (turns.get(id) === turn - 1 && turns.delete(id)) return undefined;
      return `: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`;
    });
  },

  // Docs: handle-tool-calls. A result that follows other content does not count.
  callWithoutResult(sent) {
    const answered = new Set<string>();
    let turnOfInput = -1;
    for (const { block, turn, parent } of sent.blocks) {
      if (block.type === 'tool_result' && turn !== turnOfInput) answered.add(block.tool_use_id);
      else if (!parent) turnOfInput = turn;
    }
    const open = sent.ofType('tool_use').filter(({ block }) => !answered.has(block.id));
    const message = open[0]?.message;
    if (message === undefined) return undefined;
    const ids = open.flatMap((call) => (call.message === message ? [call.block.id] : [])).join(', ');
    return `${sent.messagePath(message)}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${ids}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`;
  },

  // Docs: server-tools. Any input but tool results ends the turn, and no server call may be open then.
  openServerCall(sent) {
    const open = new Map<string, Located<BlockOf<'server_tool_use' | 'mcp_tool_use'>>>();
    for (const each of sent.blocks) {
      const { block, role, parent } = each;
      if (block.type === 'server_tool_use' || block.type === 'mcp_tool_use') open.set(block.id, { ...each, block });
      else if (role === 'assistant' && 'tool_use_id' in block) open.delete(block.tool_use_id);
      else if (role !== 'assistant' && !parent && block.type !== 'tool_result') {
        for (const { block: call, message } of open.values()) {
          return `${sent.messagePath(message)}: \`${call.name}\` tool use with id \`${call.id}\` was found without a corresponding \`${call.name}_tool_result\` block`;
        }
      }
    }
    return undefined;
  },

  // Reported. Docs: programmatic-tool-calling for `caller`. A block of a type that is newer than the SDK may be a call.
  unknownServerCall(sent) {
    const ids = new Set<string>();
    for (const each of sent.blocks) {
      if (each.role !== 'assistant') continue;
      const block = each.block as Block;
      const caller = callerOf(block);
      const id = 'id' in block ? block.id : 'tool_use_id' in block && block.tool_use_id;
      if (caller && !ids.has(caller)) return `source tool \`${caller}\` not found for tool use block \`${id}\``;
      if (!id || block.type === 'tool_use') continue;
      if ('id' in block) ids.add(id);
      else if (!ids.has(id))
        return `${sent.path(each)}: unexpected \`tool_use_id\` found in \`${block.type}\` blocks: ${id}.`;
    }
    return undefined;
  },

  // Reported.
  errorResult: (sent) =>
    sent.find(sent.ofType('tool_result'), ({ block }) => {
      if (!block.is_error) return undefined;
      if (!block.content?.length) return '.tool_result: content cannot be empty if `is_error` is true';
      return !isText(block) && '.tool_result: all content must be type `text` if `is_error` is true';
    }),

  // Docs: search-results. Reported for `tool_reference`.
  mixedResult(sent) {
    const mixed = [...sent.ofType('search_result'), ...sent.ofType('tool_reference')].find(
      ({ block, parent }) => parent && !isAllOf(parent.block as ToolResult, block.type),
    );
    if (!mixed?.parent) return undefined;
    if (mixed.block.type === 'tool_reference') {
      return 'Tool definitions/code execution functions cannot be mixed with other content';
    }
    return `${sent.path(mixed.parent)}.tool_result: if any blocks in a tool result are of type \`search_result\`, all blocks must be of that type`;
  },

  // Docs: handle-tool-calls for a toolset's member, and programmatic-tool-calling.
  resultForCall(sent) {
    const special = sent.ofType('tool_use').filter(({ block }) => block.toolset_name || callerOf(block));
    const calls = new Map<string, ToolUse>(special.map(({ block }) => [block.id, block]));
    return sent.find(sent.ofType('tool_result'), ({ block }) => {
      const call = calls.get(block.tool_use_id);
      if ((block.toolset_name ?? null) !== (call?.toolset_name ?? null)) {
        return '.tool_result.toolset_name: must be the `toolset_name` of its `tool_use` block';
      }
      return (
        call && callerOf(call) && !isText(block) && '.tool_result: a programmatic call takes only text as its result'
      );
    });
  },

  // Docs: tool-search-tool.
  unknownToolReference(sent) {
    const unknown = [...sent.ofType('tool_result'), ...sent.ofType('tool_search_tool_result')]
      .flatMap(({ block }) => foundBy(block))
      .find((name) => !sent.input.tools?.some((tool) => !('name' in tool) || tool.name === name));
    return unknown && `Tool reference '${unknown}' not found in available tools`;
  },

  // Docs: web-search-tool. The words are as reported.
  searchResultContent: (sent) =>
    sent.find(sent.ofType('web_search_tool_result'), ({ block: { content } }) => {
      const isBroken = Array.isArray(content) && content.some((result) => !result?.encrypted_content);
      return isBroken && ': Invalid `encrypted_content` in `search_result` block';
    }),
} satisfies Record<string, Rule>;

function callsIn(sent: Submission): Located<BlockOf<'tool_use' | 'server_tool_use' | 'mcp_tool_use'>>[] {
  return [...sent.ofType('tool_use'), ...sent.ofType('server_tool_use'), ...sent.ofType('mcp_tool_use')];
}

function isAllOf({ content }: ToolResult, type: string): boolean {
  return !Array.isArray(content) || content.every((block) => block.type === type);
}

function isText(result: ToolResult): boolean {
  return isAllOf(result, 'text');
}
