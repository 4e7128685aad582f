import { copyJson } from '../json/sendable.ts';
import type { ProvidedResult } from '../ledger/result.ts';
import { messageOf } from '../thrown.ts';
import { after } from '../timer.ts';
import type { Parsed } from '../tools/schema.ts';
import type { OutsideTool } from '../tools/tool.ts';
import { readResult } from './provided-result.ts';

export type Offered = ProvidedResult & { at?: number };

/** What a wait reports to. Of `take` and `expire`, one is called, once. */
export interface WaitListener {
  take(value: unknown, isError: boolean): void;
  refuse(problem: string): void;
  expire(): void;
}

/** What the tool's schema makes of a result. An `error` needs no schema. */
export async function parseResult(tool: OutsideTool, { toolCallId, output, error }: ProvidedResult): Promise<Parsed> {
  try {
    // A machine's event has had no check of its form.
    readResult('provideResult', { toolCallId, output, error } as ProvidedResult);
    return error !== undefined ? { value: error } : await tool.parseOutput(copyJson(output));
  } catch (thrown) {
    return { problem: messageOf(thrown) };
  }
}

/** One call's wait for its result from outside. Results are judged one at a time, so the first valid one stands. */
export class ResultWait {
  readonly #tool: OutsideTool;
  readonly #listener: WaitListener;
  readonly #stopTimer: (() => void) | undefined;
  /** Set if the deadline passed while nobody ran the Exchange. A result that was left before then still counts. */
  readonly #missed: number | undefined;
  #last: Promise<void> = Promise.resolve();
  #isOver = false;

  constructor(tool: OutsideTool, deadline: number | undefined, listener: WaitListener) {
    this.#tool = tool;
    this.#listener = listener;
    if (deadline === undefined) return;
    // `timeoutMs` caps the wait, in case the clock was set back.
    const leftMs = Math.min(deadline - Date.now(), tool.timeoutMs ?? Number.POSITIVE_INFINITY);
    if (leftMs <= 0) this.#missed = deadline;
    this.#stopTimer = after(leftMs, () => this.expire());
  }

  offer(result: Offered): void {
    if (this.#missed !== undefined && (result.at ?? Number.POSITIVE_INFINITY) > this.#missed) return;
    this.#last = this.#last.then(async () => {
      const parsed = this.#isOver ? undefined : await parseResult(this.#tool, result);
      if (!parsed || this.#isOver) return;
      if (parsed.problem !== undefined) return this.#listener.refuse(parsed.problem);
      this.stop();
      this.#listener.take(parsed.value, result.error !== undefined);
    });
  }

  /** A result that came in time is judged first. */
  expire(): void {
    this.#last = this.#last.then(() => {
      if (this.#isOver) return;
      this.stop();
      this.#listener.expire();
    });
  }

  stop(): void {
    this.#isOver = true;
    this.#stopTimer?.();
  }
}
