import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, type Message, textOf } from '../../history/message.ts';
import { changesIn, foundBy, isDeferred, isSummary, nameOfTarget, nameOfTool } from './offer.ts';
import type { ModelInput } from './submission.ts';

// What of a request reaches the model. Docs: mid-conversation-system-messages, preserved-thinking, tool-search-tool.

export function isTurnScoped(message: Message): boolean {
  return message.role === 'system' && message.clear_at === 'next_user_message';
}

/** A history without the turn-scoped messages that a later user message has cleared. Tool results clear them too. */
function withoutCleared(history: Message[]): Message[] {
  const lastInput = history.findLastIndex(({ role }) => role === 'user');
  return history.filter((message, index) => index > lastInput || !isTurnScoped(message));
}

/** The text of each system message that the model sees. */
export function guidanceIn(history: Message[]): string[] {
  const shown = withoutCleared(history);
  const summary = shown.findLastIndex(({ content }) => blocksOf(content).some(isSummary));
  return shown.slice(summary + 1).flatMap(({ role, content }) => (role === 'system' && textOf(content ?? [])) || []);
}

/** The tools that the model reads first, and the deferred ones that it reads only at a block that loads them. */
export function splitTools({ tools }: ModelInput): {
  upFront: BetaToolUnion[];
  loadedBy(block: Block): BetaToolUnion[];
} {
  const deferred = new Map(tools?.filter(isDeferred).map((tool) => [nameOfTool(tool), tool]));
  return {
    upFront: tools?.filter((tool) => !isDeferred(tool)) ?? [],
    loadedBy(block) {
      if (deferred.size === 0) return [];
      const added = changesIn(block).flatMap(({ type, tool }) => (type === 'tool_addition' ? nameOfTarget(tool) : []));
      return [...added, ...foundBy(block)].flatMap((name) => deferred.get(name) ?? []);
    },
  };
}

/** One place in what the model reads: a tool, or a block with the tools that it loads. */
interface Rendered {
  parts: object[];
  isTurnScoped?: boolean;
}

/** All that the model reads, in order: what comes before the messages, and the messages. */
export function render(input: ModelInput): { head: Rendered[]; body: Rendered[] } {
  const { upFront, loadedBy } = splitTools(input);
  return {
    head: [...upFront, ...blocksOf(input.system || [])].map((part) => ({ parts: [part] })),
    body: withoutCleared(input.history).flatMap((message) =>
      blocksOf(message.content).map((block) => ({
        parts: [block, ...loadedBy(block)],
        isTurnScoped: isTurnScoped(message),
      })),
    ),
  };
}
