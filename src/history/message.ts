import type {
  BetaContentBlockParam,
  BetaMessageParam,
  BetaToolResultBlockParam,
  BetaToolUseBlockParam,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';

/** One message of a history, as the Messages API takes it. */
export type Message = BetaMessageParam;
export type Block = BetaContentBlockParam;
export type ToolUse = BetaToolUseBlockParam;
export type ToolResult = BetaToolResultBlockParam;

/** What an Exchange, or steering, takes as input: a string or content blocks. */
export type Prompt = string | Block[];

export function blocksOf(content: Message['content']): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
}

/** The text in a prompt, a message or a tool's result, whether that is a string or blocks. */
export function textOf(content: string | readonly { type: string; text?: string }[]): string {
  if (typeof content === 'string') return content;
  let text = '';
  for (const block of content) if (block.type === 'text') text += block.text;
  return text;
}

/** By identity: a message that is changed is always a new object. */
export function startsWith(messages: readonly Message[], prefix: readonly Message[]): boolean {
  return prefix.every((message, index) => message === messages[index]);
}

export function isToolUse(block: Block): block is ToolUse {
  return block.type === 'tool_use';
}

export function isThinking(block: Block): boolean {
  return block.type === 'thinking' || block.type === 'redacted_thinking';
}

export function isBlankText(block: Block): boolean {
  return block.type === 'text' && !/\S/.test(block.text);
}

/** A call that the API runs itself, and answers in the same reply or a later one. */
export function isServerCall(block: Block): block is Block & { id: string } {
  return block.type === 'server_tool_use' || block.type === 'mcp_tool_use';
}

/** The id of the server call whose code made this call, if the model did not make it directly. */
export function callerOf(block: Block): string | undefined {
  return 'caller' in block && block.caller && 'tool_id' in block.caller ? block.caller.tool_id : undefined;
}

export function callIdsIn(messages: readonly Message[]): string[] {
  return messages.flatMap(({ content }) => blocksOf(content).filter(isToolUse)).map(({ id }) => id);
}
