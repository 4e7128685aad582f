import { type Block, blocksOf, isThinking } from '../../history/message.ts';
import { digest, essence } from './digest.ts';
import { isTurnScoped, splitTools } from './rendering.ts';
import type { Located, ModelInput, Submission } from './submission.ts';

/**
 * What a signature states. It carries all of it, so that any fake, in any process, can verify it.
 * Places count from the start of the reply, or from its last `fallback` block, since blocks before one get dropped.
 */
type Claim = [
  /** Thinking is neither counted nor digested, since the oldest may be dropped. */
  blocksBeforeReply: number,
  digestOfThoseBlocks: string,
  ordinalAmongThinking: number,
  place: number,
  /** 0 if no thinking follows that a client must keep. */
  placeOfNextThinking: number,
  /** The digest of the last thinking before the first that the fake signed, if there was any. */
  ...previousThinking: string[],
];

const PREFIX = 'fake.';

/** Signs the unsigned thinking among a reply's blocks, in place. */
export function signThinking(reply: Block[], input: ModelInput): void {
  if (!reply.some(isThinking)) return;
  const chain = chainOf(input);
  const earlier = input.history.flatMap(({ content }) => blocksOf(content)).findLast(isThinking);
  const runs: Block[][] = [[]];
  for (const block of reply) {
    if (block.type === 'fallback') runs.push([]);
    else if (block.type !== 'text' || block.text) runs.at(-1)?.push(block);
  }
  for (const run of runs) {
    const end = run.findLastIndex((block) => !isThinking(block));
    const thoughts = [...run.entries()].filter(([, block]) => isThinking(block) && !signatureOf(block));
    // A script may put thinking with a signature of its own in front of ours.
    const before = run.slice(0, thoughts[0]?.[0]).findLast(isThinking) ?? earlier;
    const previous = before ? [digest(signatureOf(before))] : [];
    for (const [ordinal, [place, block]] of thoughts.entries()) {
      const next = thoughts[ordinal + 1]?.[0] ?? end;
      const claim: Claim = [chain.length - 1, chain.at(-1) ?? '', ordinal, place, next < end ? next : 0, ...previous];
      const signature = seal(claim, block);
      Object.assign(block, block.type === 'thinking' ? { signature } : { data: signature });
    }
  }
}

/**
 * The first thinking block that is unsigned, or that a fake signed and is no longer what and where it was.
 * Docs: errors and preserved-thinking.
 */
export function findBrokenSignature(sent: Submission): string | undefined {
  if (sent.ofType('thinking').length + sent.ofType('redacted_thinking').length === 0) return undefined;
  const { thinking } = sent.request;
  const dropsUnbound =
    thinking && 'block_binding' in thinking && thinking.block_binding?.prefix_mismatch_behavior === 'drop_block';
  const chain = chainOf(sent.input);
  /** Entry n is the position at which a reply to the first n other blocks starts. */
  const starts = [0];
  let position = 0;
  let turnStart = 0;
  let afterFallback = 0;
  let dueAt = Number.POSITIVE_INFINITY;
  let run = { start: -1, seen: 0 };
  let previous: string | undefined;

  function thinkingProblem(block: Block): string | undefined {
    const claim = claimOf(block);
    const invalid = `: Invalid \`${block.type === 'thinking' ? 'signature' : 'data'}\` in \`${block.type}\` block`;
    if (!signatureOf(block) || (claim && seal(claim, block) !== signatureOf(block))) return invalid;
    if (!claim) return undefined;
    const [before, prefix, ordinal, place, next, claimedPrevious] = claim;
    const replyStart = starts[before] ?? -1;
    const hasGap =
      ordinal === 0 && replyStart >= afterFallback && previous !== undefined && previous !== claimedPrevious;
    if (chain[before] !== prefix || replyStart < turnStart || hasGap) {
      return sent.model.bindsThinking && !dropsUnbound ? invalid + UNBOUND : undefined;
    }
    const start = Math.max(replyStart, afterFallback);
    if (run.start !== start) run = { start, seen: 0 };
    dueAt = next ? start + next : Number.POSITIVE_INFINITY;
    return ordinal !== run.seen++ || position > start + place ? MODIFIED : undefined;
  }

  const inMessages = sent.blocks.filter(({ parent }) => !parent) as Located<Block>[];
  return sent.find(inMessages, ({ block, role, place }) => {
    if (place === 0) [starts[starts.length - 1], dueAt] = [position, Number.POSITIVE_INFINITY];
    const problem = isThinking(block) ? thinkingProblem(block) : position >= dueAt && MODIFIED;
    position++;
    if (isThinking(block)) previous = digest(signatureOf(block));
    else starts.push(position);
    if (block.type === 'fallback') [afterFallback, dueAt] = [position, Number.POSITIVE_INFINITY];
    if (role !== 'assistant') turnStart = position;
    return problem;
  });
}

const MODIFIED =
  ': `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.';
const UNBOUND =
  '. The block is bound to a different conversation. Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".';

/**
 * Entry n is the digest of the system, the tools and the first n other blocks, however they are split into messages.
 * A cleared system message counts, and a deferred tool counts only from the block that loads it.
 */
function chainOf(input: ModelInput): string[] {
  const { upFront, loadedBy } = splitTools(input);
  const chain = [digest([essence(input.system ?? []), essence(upFront)])];
  for (const message of input.history) {
    const role = isTurnScoped(message) ? 'turn-scoped' : message.role;
    for (const block of blocksOf(message.content)) {
      if (!isThinking(block)) chain.push(digest([chain.at(-1), role, ...[block, ...loadedBy(block)].map(essence)]));
    }
  }
  return chain;
}

function signatureOf(block: Block): string | undefined {
  if (block.type === 'thinking') return block.signature;
  return block.type === 'redacted_thinking' ? block.data : undefined;
}

function seal(claim: Claim, block: Block): string {
  return `${PREFIX}${claim.join('.')}.${digest([claim, block.type === 'thinking' ? block.thinking : null])}`;
}

function claimOf(block: Block): Claim | undefined {
  const signature = String(signatureOf(block));
  if (!signature.startsWith(PREFIX)) return undefined;
  const [before, prefix = '', ordinal, place, next, ...previous] = signature.split('.').slice(1, -1);
  return [Number(before), prefix, Number(ordinal), Number(place), Number(next), ...previous];
}
