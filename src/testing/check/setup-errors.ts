import { messageOf } from '../../thrown.ts';
import { quote } from '../quote.ts';
import type { Trace } from './trace.ts';

// A check in which nothing is done passes whatever its invariants say, so it is refused.

/** A misspelt call in a script, or a tool that cannot run. `entries` are those of the ordinary variant. */
export function checkScript(entries: Trace['entries']): void {
  const started = new Set<string>();
  for (const entry of entries) {
    if (entry.type === 'threw' && isMistake(entry.error))
      throw cannotRun(entry.name, entry.error, 'with nothing disturbed');
    if (entry.type === 'tool_start' || entry.type === 'result_request') started.add(entry.toolCallId);
    if (entry.type === 'tool_end' && entry.outcome === 'failed' && !started.has(entry.toolCallId)) {
      throw new Error(
        `checkAgent: the script's call of ${quote(entry.name)} never reached a tool, so it would check nothing. Fix the script: ${quote(entry.content)}`,
      );
    }
  }
}

/** Counts what each tool did, over all the variants. */
export class RunCounts {
  readonly counts = new Map<string, number>();
  readonly #thrown = new Map<string, { count: number; error: unknown }>();

  add(entries: Trace['entries']): void {
    for (const entry of entries) {
      const name = entry.type === 'ran' ? entry.tool.name : entry.type === 'result_request' ? entry.name : undefined;
      if (name !== undefined) this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
      if (entry.type !== 'threw') continue;
      const { count = 0, error = entry.error } = this.#thrown.get(entry.name) ?? {};
      this.#thrown.set(entry.name, { count: count + 1, error });
    }
  }

  /** For `anyModel`. `given` are the tools whose inputs the user chose. */
  check(given: readonly string[]): void {
    if (this.counts.size === 0)
      throw new Error(
        'checkAgent: no tool ran in any variant, so it would check nothing. Pass `inputs` that the guards and hooks take, or the `events` that the workflow waits for.',
      );
    for (const [name, { count, error }] of this.#thrown) {
      if (count < (this.counts.get(name) ?? 0)) continue;
      if (isMistake(error)) throw cannotRun(name, error, 'each time');
      if (!given.includes(name))
        throw new Error(
          `checkAgent: ${quote(name)} threw on every input that was drawn for it, as with ${quote(messageOf(error))}, so what follows its success went unchecked. Pass \`inputs.${name}\` to anyModel.`,
          { cause: error },
        );
    }
  }
}

function isMistake(error: unknown): boolean {
  return error instanceof TypeError || error instanceof ReferenceError;
}

function cannotRun(name: string, cause: unknown, when: string): Error {
  return new Error(
    `checkAgent: ${quote(name)} threw ${quote(String(cause))} ${when}, so it would check nothing. If it needs a context, pass agent.with({ context }). If it is meant to fail, throw a plain Error.`,
    { cause },
  );
}
