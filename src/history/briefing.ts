import { BRIEFING_LABEL, isBriefingText } from './input.ts';
import { type Block, blocksOf, type Message } from './message.ts';

// A briefing is a message in which the host guides the model, or changes the tools on offer, in mid-conversation. It is
// a system message, or labelled user text for a model that takes none.

type ToolChange = Extract<Block, { type: 'tool_addition' | 'tool_removal' }>;

const ADDED = `${BRIEFING_LABEL}You may now call these tools: `;
const REMOVED = `${BRIEFING_LABEL}You may no longer call these tools: `;

export function isBriefing(message: Message | undefined): boolean {
  return message?.role === 'system' || (message?.role === 'user' && isBriefingText(message.content));
}

export function isToolChange(block: Block): block is ToolChange {
  return block.type === 'tool_addition' || block.type === 'tool_removal';
}

/** The tool that a change names. A toolset of the MCP connector goes by its server's name. */
export function changedName({ tool }: ToolChange): string {
  const { name, server_name, definition } = Object(tool);
  return name ?? server_name ?? definition?.name;
}

/** The tools that a block of labelled text put on offer or withdrew. */
export function toolChangesInText(text: string): [name: string, isOffered: boolean][] {
  const label = [ADDED, REMOVED].find((each) => text.startsWith(each));
  const names = label ? text.slice(label.length).split(', ') : [];
  return names.map((name) => [name, label === ADDED]);
}

/** A system message as labelled user text. One that only sets an effort has nothing to say. */
export function asUserText(message: Message): Message[] {
  if (message.role !== 'system') return [message];
  const blocks = blocksOf(message.content);
  const scope = message.clear_at === 'next_user_message' ? 'For your next reply only: ' : 'From now on: ';
  const texts = blocks.flatMap((block) => (block.type === 'text' ? BRIEFING_LABEL + scope + block.text : []));
  for (const [label, type] of [
    [REMOVED, 'tool_removal'],
    [ADDED, 'tool_addition'],
  ]) {
    const changes = blocks.filter(isToolChange).filter((change) => change.type === type);
    if (changes.length > 0) texts.push(label + changes.map(changedName).join(', '));
  }
  return texts.length > 0 ? [{ role: 'user', content: texts.map((text) => ({ type: 'text', text })) }] : [];
}

/** Whether a briefing is out of place: the API takes one only between a user's turn, or a server tool's result, and the reply to it. */
export function isStranded(messages: readonly Message[], index: number): boolean {
  const message = messages[index];
  if (!isBriefing(message) || !message?.content?.length) return false;
  let [before, after] = [index, index];
  while (messages[before]?.role === 'system') before--;
  while (isBriefing(messages[after])) after++;
  const { role, content = [] } = messages[before] ?? {};
  const hasPlace = role === 'user' || 'tool_use_id' in Object(blocksOf(content).at(-1));
  return !hasPlace || messages[after]?.role !== 'assistant';
}

/** Drops each briefing whose reply is gone. If it changed the tools on offer, the next request states that again. */
export function withoutStranded(messages: readonly Message[]): Message[] {
  return messages.filter((_, index) => !isStranded(messages, index));
}

/** The tools that system messages name and that are not declared, for which the API refuses a request. */
export function undeclaredIn(messages: readonly Message[], declared: readonly string[]): string[] {
  const changes = messages.flatMap(({ role, content }) =>
    role === 'system' ? blocksOf(content).filter(isToolChange) : [],
  );
  const isReference = ({ tool }: ToolChange): boolean => /^(tool|mcp_toolset)_reference$/.test(tool?.type);
  const known = new Set([...declared, ...changes.filter((change) => !isReference(change)).map(changedName)]);
  return [...new Set(changes.map(changedName))].filter((name) => !known.has(name));
}

export function withoutChangesTo(names: readonly string[], messages: readonly Message[]): Message[] {
  return messages.flatMap((message): Message[] => {
    if (message.role !== 'system' || !Array.isArray(message.content)) return [message];
    const content = message.content.filter((block) => !isToolChange(block) || !names.includes(changedName(block)));
    return content.length > 0 || message.output_config ? [{ ...message, content }] : [];
  });
}
