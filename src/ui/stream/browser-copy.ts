import type { DynamicToolUIPart } from 'ai';
import { callMetadataOf, isWaiting } from '../messages/call-status.ts';
import type { Part } from '../messages/parts.ts';
import type { Untrusted } from '../server/request.ts';
import { type Approval, type Chunk, callChunks, chunksFor, isSameCall, markDiscarded, RESET_STEP } from './chunks.ts';

/** What a browser has of one assistant message, and the chunks that keep it current. */
export class BrowserCopy {
  readonly #parts = new Map<string, Part>();
  readonly #approvals = new Map<string, Approval>();

  /** After an answer, `useChat` adds to the message that it sent. So only what that message lacks may be sent back. */
  static of(sent: readonly Untrusted[], current: ReadonlyMap<string, Part>): BrowserCopy {
    const copy = new BrowserCopy();
    const sentByKey = new Map<string, Untrusted[]>();
    for (const part of sent) sentByKey.get(keyOf(part))?.push(part) ?? sentByKey.set(keyOf(part), [part]);
    for (const [id, part] of current) {
      const theirs = sentByKey.get(keyOf(part))?.pop();
      if (theirs && part.type === 'dynamic-tool') copy.#addCall(id, theirs, part);
      else if (theirs) copy.#parts.set(id, part);
    }
    return copy;
  }

  /** `canRemoveParts` holds with `ai` 7. `isLast` says that nothing more will be sent. */
  update(current: ReadonlyMap<string, Part>, canRemoveParts: boolean, isLast: boolean): Chunk[] {
    const chunks: Chunk[] = [];
    for (const [id, sent] of this.#parts) {
      if (continues(sent, current.get(id))) continue;
      if (canRemoveParts) return this.#rewrite(current, isLast);
      chunks.push(...markDiscarded(id, sent));
      this.#parts.delete(id);
    }
    for (const [id, part] of current) {
      const sent = this.#parts.get(id);
      if (part.type === 'dynamic-tool') {
        const approval = this.#approvals.get(id);
        // `approval-responded` is the AI SDK's state for a call that was approved and runs.
        const isAnswered = approval === 'approved' || approval === 'denied';
        if (isAnswered && callMetadataOf(part).status === 'running' && !isLast) continue;
        if (sent && isSameCall(sent as DynamicToolUIPart, part)) continue;
        if (canRemoveParts && !isValidWith(approval, part)) return this.#rewrite(current, isLast);
        chunks.push(...callChunks(part, approval, canRemoveParts));
        if (part.state === 'approval-requested') this.#approvals.set(id, 'asked');
      } else chunks.push(...chunksFor(id, sent, part));
      this.#parts.set(id, part);
    }
    return chunks;
  }

  #rewrite(current: ReadonlyMap<string, Part>, isLast: boolean): Chunk[] {
    this.#parts.clear();
    this.#approvals.clear();
    return [RESET_STEP, ...this.update(current, true, isLast)];
  }

  #addCall(id: string, theirs: Untrusted, part: DynamicToolUIPart): void {
    const { approved } = Object(theirs.approval);
    if (theirs.approval) this.#approvals.set(id, approved === undefined ? 'asked' : approved ? 'approved' : 'denied');
    // An answer that is on its way to the owner leaves the call waiting for a moment, and must not be asked for again.
    const isCurrent = isWaiting(callMetadataOf(part).status)
      ? callMetadataOf(part).status === callMetadataOf(theirs).status
      : theirs.state === part.state && theirs.providerExecuted === true;
    this.#parts.set(id, isCurrent ? part : { ...part, callProviderMetadata: undefined });
  }
}

/** Text has no id in the browser, so it is known by its words. */
function keyOf(part: Untrusted | Part): string {
  const { type, text, toolCallId, sourceId, id } = part as Untrusted;
  return JSON.stringify([type, text ?? toolCallId ?? sourceId ?? id]);
}

/** A reply that a crash cut short is made again under the same id, with other words. */
function continues(sent: Part, part: Part | undefined): boolean {
  return part !== undefined && (!('text' in sent) || ('text' in part && part.text.startsWith(sent.text)));
}

function isValidWith(approval: Approval, { state }: DynamicToolUIPart): boolean {
  if (approval === undefined || state === 'approval-requested' || state === 'output-denied') return true;
  return approval === 'approved' && state !== 'input-available';
}
