import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, callerOf, isBlankText, isServerCall, isThinking } from '../../history/message.ts';
import { digest, essence } from './digest.ts';
import type { FakeRequest } from './script.ts';

/** Remembers what a later request may or must continue: paused replies, and code that waits in a container. */
export class OpenTurns {
  readonly #paused = new Set<string>();
  readonly #containers = new Map<string, string>();

  remember({ content, stop_reason, container }: BetaMessage): void {
    const blocks = content as Block[];
    if (stop_reason === 'pause_turn' || stop_reason === 'compaction') this.#paused.add(endingOf(blocks));
    for (const block of blocks) {
      const caller = callerOf(block);
      if (caller && container) this.#containers.set(caller, container.id);
    }
  }

  findProblem({ history, container, compaction }: FakeRequest): string | undefined {
    const index = history.findLastIndex(({ role }) => role === 'assistant');
    const reply = blocksOf(history[index]?.content ?? []);
    if (index === history.length - 1 && !compaction && !this.#isPaused(reply)) {
      return `messages.${index}: a request ends in an assistant message only to continue a paused turn`;
    }
    const sent = typeof container === 'string' ? container : container?.id;
    for (const block of reply) {
      const caller = block.type === 'tool_use' && callerOf(block);
      if (caller && (!sent || sent !== (this.#containers.get(caller) ?? sent))) {
        return `container: the programmatic call ${block.id} needs the container.id of its reply`;
      }
    }
    return undefined;
  }

  /** A reply that ends in a server call or a summary shows its pause, even if another process made it. */
  #isPaused(reply: Block[]): boolean {
    const last = reply.at(-1);
    return (last && (isServerCall(last) || last.type === 'compaction')) || this.#paused.has(endingOf(reply));
  }
}

/** Identifies a reply by its last block that no client drops. */
function endingOf(reply: Block[]): string {
  return digest(essence(reply.findLast((block) => !isThinking(block) && !isBlankText(block))));
}
