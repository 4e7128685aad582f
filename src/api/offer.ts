import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { asUserText, changedName, isToolChange, toolChangesInText } from '../history/briefing.ts';
import { isBriefingText } from '../history/input.ts';
import { type Block, blocksOf, type Message } from '../history/message.ts';
import type { Brief } from '../ledger/fact.ts';
import { isDeferred, isServerTool, nameOfTool } from '../tools/definition.ts';
import { CLEAR_AT_BETA, TOOL_CHANGES_BETA, withBeta } from './betas.ts';
import { StreamError } from './failure.ts';

/** With more deferred tools than this to load at once, the model is left to search for them, if it can. */
const MAX_LOADED = 20;

/** What a history has told the model of its tools, and so what is left to tell it before its next reply. */
export class Offer {
  /** The tools that were added, removed or found by a search, and whether the model has each now. */
  #changed: Map<string, boolean> | undefined;
  #betas: string[] | undefined;

  read(message: Message): void {
    const { role, content } = message;
    if (role === 'system') this.#betas = betasFor(message, this.#betas);
    if (!Array.isArray(content)) return;
    const isText = role === 'user' && isBriefingText(content);
    for (const block of content) {
      if (block.type !== 'text') this.#readBlock(block);
      else if (isText) for (const [name, isOffered] of toolChangesInText(block.text)) this.#note(name, isOffered);
    }
  }

  #readBlock(block: Block): void {
    if (isToolChange(block)) this.#note(changedName(block), block.type === 'tool_addition');
    else if (block.type === 'compaction' && block.tool_changes?.length) {
      this.#betas = withBeta(this.#betas, TOOL_CHANGES_BETA);
      for (const change of block.tool_changes) this.#readBlock(change);
    } else if (block.type === 'tool_result' || block.type === 'tool_search_tool_result') {
      const parts = Object(block.content).tool_references ?? block.content;
      if (!Array.isArray(parts)) return;
      for (const part of parts) if (part?.type === 'tool_reference') this.#note(part.tool_name, true);
    }
  }

  #note(name: string, isOffered: boolean): void {
    this.#changed ??= new Map();
    this.#changed.set(name, isOffered);
  }

  /** The betas that the history needs, once `briefing` follows it. */
  betas(briefing: readonly Message[]): string[] | undefined {
    return briefing.reduce((betas: string[] | undefined, message) => betasFor(message, betas), this.#betas);
  }

  /** The messages that give a brief to the model. With none, they only bring back the tools that were withdrawn. */
  briefing(tools: readonly BetaToolUnion[], brief: Brief | null, asText: boolean): Message[] {
    if (!brief && !this.#changed) return [];
    const named = brief?.tools && new Set(brief.tools);
    const governed = new Map(Object.entries(brief?.governed ?? {}));
    const loadsNamed = named !== undefined && !this.#areTooMany(tools.filter((tool) => named.has(nameOfTool(tool))));
    const changes: Block[] = [];
    for (const tool of tools) {
      const name = nameOfTool(tool);
      const isLoaded = !isDeferred(tool);
      const told = this.#changed?.get(name);
      const isWithheld = named?.has(name) === false || governed.get(name) === false;
      if (isWithheld && asText && isServerTool(tool)) throw cannotWithhold(name);
      // A deferred tool that nobody has named is left for the model to search for.
      const isWanted = !isWithheld && (isLoaded || loadsNamed || governed.has(name) || told !== undefined);
      if (isWanted === (told ?? isLoaded)) continue;
      const reference =
        tool.type === 'mcp_toolset'
          ? ({ type: 'mcp_toolset_reference', server_name: name } as const)
          : ({ type: 'tool_reference', name } as const);
      changes.push({ type: isWanted ? 'tool_addition' : 'tool_removal', tool: reference });
    }
    const messages = changes.length > 0 ? [{ role: 'system', content: changes } as Message] : [];
    if (brief?.guidance) messages.push({ role: 'system', content: brief.guidance, clear_at: 'next_user_message' });
    return asText ? messages.flatMap(asUserText) : messages;
  }

  #areTooMany(named: BetaToolUnion[]): boolean {
    const unloaded = named.filter((tool) => isDeferred(tool) && !this.#changed?.has(nameOfTool(tool)));
    return unloaded.length > MAX_LOADED && named.some(({ type }) => type?.startsWith('tool_search'));
  }
}

function betasFor(message: Message, known: string[] | undefined): string[] | undefined {
  if (message.role !== 'system') return known;
  const betas = blocksOf(message.content).some(isToolChange) ? withBeta(known, TOOL_CHANGES_BETA) : known;
  return message.clear_at ? withBeta(betas, CLEAR_AT_BETA) : betas;
}

function cannotWithhold(name: string): StreamError {
  return new StreamError(
    'hook_error',
    `beforeLlmCall left the server tool ${JSON.stringify(name)} out of \`tools\`, but a model of this conversation takes no system messages, so the API would still run it. Name it in \`tools\`, or use a model that takes them.`,
  );
}
