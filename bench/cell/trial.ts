import assert from 'node:assert/strict';
import { setImmediate as nextTask, setTimeout as sleep } from 'node:timers/promises';
import { Endpoint } from './endpoint.ts';
import { type Script, scriptOf, type Workload } from './workload.ts';
import type { Prepare, ToolInput } from './world.ts';

interface SentBlock {
  type: string;
  text?: string;
  is_error?: boolean;
  content?: string | { text: string }[];
}

interface SentRequest {
  stream?: boolean;
  thread?: { type: string; previous_message_id?: string };
  messages: { role: string; content: string | SentBlock[] }[];
}

/** One contender on one workload, with a tally of the work that it did. */
export class Trial {
  readonly workload: Workload;
  /** While set, every tool call waits for what it returns. */
  holdTool: (() => Promise<void>) | undefined;
  exchanges = 0;
  readonly #script: Script;
  readonly #endpoint: Endpoint;
  readonly #tally = { toolCalls: 0, approvals: 0, inputChars: 0, textChars: 0 };

  constructor(workload: Workload, port: number | undefined) {
    this.workload = workload;
    this.#script = scriptOf(workload);
    this.#endpoint = new Endpoint(this.#script, port);
    // A contender that ignores the `fetch` it is given still cannot leave the machine.
    globalThis.fetch = this.#endpoint.fetch;
  }

  /** Gives the function that runs one Exchange. */
  async enter(prepare: Prepare): Promise<() => Promise<unknown>> {
    const { thread = false, readOnly = false, needsApproval } = this.workload;
    const askApproval = needsApproval ? this.#askApproval : undefined;
    const run = await prepare({ fetch: this.#endpoint.fetch, runTool: this.#runTool, thread, readOnly, askApproval });
    const onText = (text: string): void => {
      this.#tally.textChars += text.length;
    };
    return () => {
      this.exchanges++;
      return run(onText);
    };
  }

  /** The answer comes in a later task, so that all the calls of a turn wait at once. */
  readonly #askApproval = (): Promise<void> => {
    this.#tally.approvals++;
    return nextTask();
  };

  readonly #runTool = async ({ id, data }: ToolInput): Promise<string> => {
    this.#tally.toolCalls++;
    this.#tally.inputChars += data.length;
    if (this.holdTool) await this.holdTool();
    if (this.workload.toolMs) await sleep(this.workload.toolMs[id]);
    return this.#script.results[id] as string;
  };

  /** Throws unless every Exchange did all of the script's work, and the last request carried what it had to. */
  prove(): void {
    const { requests, input, results, texts } = this.#script;
    const { exchanges } = this;
    const toolCalls = results.length;
    assert.ok(exchanges > 0, 'No Exchange ran.');
    assert.deepEqual(
      { ...this.#tally, requests: this.#endpoint.requests },
      {
        toolCalls: exchanges * toolCalls,
        approvals: this.workload.needsApproval ? exchanges * toolCalls : 0,
        inputChars: exchanges * toolCalls * input.length,
        textChars: exchanges * texts.join('').length,
        requests: exchanges * requests,
      },
    );
    const { stream, thread, messages }: SentRequest = JSON.parse(this.#endpoint.lastBody);
    const blocksOf = (from: string, kind: string): SentBlock[] =>
      messages
        .flatMap(({ role, content }) => (role === from && typeof content !== 'string' ? content : []))
        .filter(({ type, is_error }) => type === kind && !is_error);
    const sent = {
      stream,
      continues: thread?.previous_message_id,
      texts: blocksOf('assistant', 'text').map(({ text }) => text),
      calls: blocksOf('assistant', 'tool_use').length,
      results: blocksOf('user', 'tool_result')
        .map(({ content }) => (typeof content === 'string' ? content : content?.[0]?.text))
        .sort(),
    };
    const lastResults = results.slice(toolCalls - (this.workload.widths?.at(-1) ?? 0));
    const due = this.workload.thread
      ? { continues: `msg_${requests - 2}`, texts: [], calls: 0, results: lastResults.sort() }
      : { continues: undefined, texts: texts.slice(0, -1), calls: toolCalls, results: results.toSorted() };
    assert.deepEqual(sent, { stream: true, ...due });
  }
}
