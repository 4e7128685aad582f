import { type Block, blocksOf, isThinking, type Message } from '../../history/message.ts';
import type { Violation } from '../../history/rules.ts';
import { digest, essence } from './digest.ts';

/** Everything that the model reads. */
export interface ModelInput {
  system: unknown;
  tools: unknown;
  history: Message[];
}

/**
 * What a signature states. It carries all of it, so that any fake, in any process, can verify it.
 * Places count from the start of the reply, or from its last `fallback` block, since blocks before one get dropped.
 */
type Claim = [
  blocksBeforeReply: number,
  digestOfThoseBlocks: string,
  ordinalAmongThinking: number,
  place: number,
  /** 0 if no thinking follows that a client must keep. */
  placeOfNextThinking: number,
];

const PREFIX = 'fake.';

/** Signs the unsigned thinking among a reply's blocks, in place. */
export function signThinking(reply: Block[], input: ModelInput): void {
  if (!reply.some(isThinking)) return;
  const chain = chainOf(input);
  const runs: Block[][] = [[]];
  for (const block of reply) {
    if (block.type === 'fallback') runs.push([]);
    else if (block.type !== 'text' || block.text) runs.at(-1)?.push(block);
  }
  for (const run of runs) {
    const end = run.findLastIndex((block) => !isThinking(block));
    const thoughts = [...run.entries()].filter(([, block]) => isThinking(block) && !signatureOf(block));
    for (const [ordinal, [place, block]] of thoughts.entries()) {
      const next = thoughts[ordinal + 1]?.[0] ?? end;
      const signature = seal([chain.length - 1, chain.at(-1) ?? '', ordinal, place, next < end ? next : 0], block);
      Object.assign(block, block.type === 'thinking' ? { signature } : { data: signature });
    }
  }
}

/** The first thinking block signed by a fake that is no longer what and where it was. */
export function findBrokenSignature(input: ModelInput): Violation | undefined {
  let chain: string[] | undefined;
  let position = 0;
  let turnStart = 0;
  let afterFallback = 0;
  let run = { start: -1, seen: 0 };
  for (const [index, message] of input.history.entries()) {
    let dueAt = Number.POSITIVE_INFINITY;
    for (const block of blocksOf(message.content ?? [])) {
      const claim = claimOf(block);
      if (claim) {
        const [before, prefix, ordinal, place, next] = claim;
        const start = Math.max(before, afterFallback);
        if (run.start !== start) run = { start, seen: 0 };
        chain ??= chainOf(input);
        if (seal(claim, block) !== signatureOf(block))
          return { index, problem: 'has a thinking block that was edited' };
        if (chain[before] !== prefix || before < turnStart || before > position) {
          return { index, problem: 'has thinking whose signature binds to a different system, tools or history' };
        }
        if (ordinal !== run.seen++ || position > start + place) return { index, problem: DISORDER };
        dueAt = next ? start + next : Number.POSITIVE_INFINITY;
      } else if (position >= dueAt) return { index, problem: DISORDER };
      position++;
      if (block.type === 'fallback') [afterFallback, dueAt] = [position, Number.POSITIVE_INFINITY];
    }
    if (message.role !== 'assistant') turnStart = position;
  }
  return undefined;
}

const DISORDER = 'has thinking blocks that were reordered or filtered';

/** Entry n is the digest of the system, the tools and the first n blocks, however they are split into messages. */
function chainOf({ system, tools, history }: ModelInput): string[] {
  const chain = [digest([essence(system ?? []), essence(tools ?? [])])];
  for (const { role, content } of history) {
    for (const block of blocksOf(content ?? [])) chain.push(digest([chain.at(-1), role, essence(block)]));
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
  const [, before, prefix = '', ordinal, place, next] = signature.split('.');
  return [Number(before), prefix, Number(ordinal), Number(place), Number(next)];
}
