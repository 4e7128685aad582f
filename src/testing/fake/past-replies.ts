import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, callerOf, isBlankText, isServerCall, isThinking } from '../../history/message.ts';
import { digest, essence } from './digest.ts';
import type { FakeRequest, ScriptedReply } from './script.ts';
import type { Submission } from './submission.ts';

/** Docs: code-execution-tool. A reply's `expires_at` is much sooner, and rolls. */
const CONTAINER_LIFETIME_MS = 30 * 86_400_000;

/** What the server knows from its own replies: the turns that it paused or refused, and its containers. */
export class PastReplies {
  readonly #paused = new Set<string>();
  readonly #containerOfCode = new Map<string, string>();
  readonly #containerBirths = new Map<string, number>();
  #refused: { length: number; digest: string; reply: ScriptedReply }[] = [];

  remember(submission: Submission, { content, stop_reason, stop_details, container }: BetaMessage): void {
    const blocks = content as Block[];
    if (stop_reason === 'pause_turn' || stop_reason === 'compaction') this.#paused.add(endingOf(blocks));
    if (container && !this.#containerBirths.has(container.id)) this.#containerBirths.set(container.id, Date.now());
    for (const block of blocks) {
      const caller = callerOf(block);
      if (caller && container) this.#containerOfCode.set(caller, container.id);
    }
    if (submission.request.compaction || (stop_reason !== 'refusal' && this.#refused.length === 0)) return;
    // A script may answer the very request that it refused before, and then the turn is refused no longer.
    const said = wordsOf(submission);
    const turn = { length: said.length, digest: digest(said) };
    this.#refused = this.#refused.filter((other) => other.digest !== turn.digest);
    const reply = { content: [], stop: 'refusal', stopDetails: stop_details ?? undefined };
    if (stop_reason === 'refusal') this.#refused.push({ ...turn, reply });
  }

  /** A reply that ends in a server call or a summary shows its pause, even if another process made it. */
  isPaused(reply: Block[]): boolean {
    const last = reply.at(-1);
    return (last && (isServerCall(last) || last.type === 'compaction')) || this.#paused.has(endingOf(reply));
  }

  /** The refusal that the same model gave to an earlier part of this history. */
  refusalOf(submission: Submission): ScriptedReply | undefined {
    if (this.#refused.length === 0) return undefined;
    const said = wordsOf(submission);
    return this.#refused.find((turn) => turn.length < said.length && turn.digest === digest(said.slice(0, turn.length)))
      ?.reply;
  }

  /** The container in which a server call's code runs, if this fake began it. */
  containerOf(serverCallId: string): string | undefined {
    return this.#containerOfCode.get(serverCallId);
  }

  hasExpired(containerId: string): boolean {
    return Date.now() - (this.#containerBirths.get(containerId) ?? Date.now()) > CONTAINER_LIFETIME_MS;
  }

  /** The container for code that runs in reply to a request. */
  containerFor(request: FakeRequest): string {
    const { size } = this.#containerBirths;
    return containerIdOf(request) ?? (size ? `container_fake_${size + 1}` : 'container_fake');
  }
}

export function containerIdOf({ container }: FakeRequest): string | undefined {
  return typeof container === 'string' ? container : (container?.id ?? undefined);
}

/** Identifies a reply by its last block that no client drops. */
function endingOf(reply: Block[]): string {
  return digest(essence(reply.findLast((block) => !isThinking(block) && !isBlankText(block))));
}

/** The model, then the history without its thinking and system messages, however it is split into messages. */
function wordsOf({ request, input }: Submission): unknown[] {
  const blocks = input.history.flatMap(({ role, content }) => (role === 'system' ? [] : blocksOf(content)));
  return [request.model, ...blocks.filter((block) => !isThinking(block)).map(essence)];
}
