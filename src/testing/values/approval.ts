import type { LoopTool } from '../../tools/tool.ts';

/** Whether a call needs approval. Like a guard, a predicate is asked if it answers at once, and from the input alone. */
export function gateOf({ needsApproval = false }: LoopTool, input: unknown): boolean | undefined {
  if (typeof needsApproval !== 'function') return needsApproval;
  if (needsApproval.length > 1 || Object(needsApproval)[Symbol.toStringTag] === 'AsyncFunction') return undefined;
  try {
    const verdict = needsApproval(input as never, { context: undefined });
    if (!(verdict instanceof Promise)) return verdict !== false;
    verdict.catch(() => {});
  } catch {
    // It may need a context after all.
  }
  return undefined;
}
