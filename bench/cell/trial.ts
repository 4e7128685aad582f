import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Endpoint } from './endpoint.ts';
import { type Script, scriptOf, type Workload } from './workload.ts';
import type { Prepare, ToolInput } from './world.ts';

interface SentRequest {
  stream?: boolean;
  thread?: { type: string; previous_message_id?: string };
  messages: { content: string | { type: string; is_error?: boolean; content?: string | { text: string }[] }[] }[];
}

/** One contender on one workload, with a tally of the work that it did. */
export class Trial {
  readonly workload: Workload;
  /** While set, every tool call waits for what it returns. */
  holdTool: (() => Promise<void>) | undefined;
  readonly #script: Script;
  readonly #endpoint: Endpoint;
  readonly #tally = { toolCalls: 0, inputChars: 0, textChars: 0 };
  #exchanges = 0;

  constructor(workload: Workload, port: number | undefined) {
    this.workload = workload;
    this.#script = scriptOf(workload);
    this.#endpoint = new Endpoint(this.#script, port);
    // A contender that ignores the `fetch` it is given still cannot leave the machine.
    globalThis.fetch = this.#endpoint.fetch;
  }

  /** Gives the function that runs one Exchange. */
  async enter(prepare: Prepare): Promise<() => Promise<unknown>> {
    const { thread = false, readOnly = false } = this.workload;
    const run = await prepare({ fetch: this.#endpoint.fetch, runTool: this.#runTool, thread, readOnly });
    const onText = (text: string): void => {
      this.#tally.textChars += text.length;
    };
    return () => {
      this.#exchanges++;
      return run(onText);
    };
  }

  readonly #runTool = async ({ id, data }: ToolInput): Promise<string> => {
    this.#tally.toolCalls++;
    this.#tally.inputChars += data.length;
    if (this.holdTool) await this.holdTool();
    if (this.workload.toolMs) await sleep(this.workload.toolMs[id]);
    return this.#script.result;
  };

  /** Throws unless every Exchange did all of the script's work, and the last request carried what it had to. */
  prove(): void {
    const { requests, toolCalls, input, result, text } = this.#script;
    const exchanges = this.#exchanges;
    assert.ok(exchanges > 0, 'No Exchange ran.');
    assert.deepEqual(
      { ...this.#tally, requests: this.#endpoint.requests },
      {
        toolCalls: exchanges * toolCalls,
        inputChars: exchanges * toolCalls * input.length,
        textChars: exchanges * text.length,
        requests: exchanges * requests,
      },
    );
    const { stream, thread, messages }: SentRequest = JSON.parse(this.#endpoint.lastBody);
    const blocks = messages.flatMap(({ content }) => (typeof content === 'string' ? [] : content));
    const sent = {
      stream,
      continues: thread?.previous_message_id,
      calls: blocks.filter(({ type }) => type === 'tool_use').length,
      results: blocks.filter(
        ({ type, is_error, content }) =>
          type === 'tool_result' &&
          !is_error &&
          (typeof content === 'string' ? content : content?.[0]?.text) === result,
      ).length,
    };
    const due = this.workload.thread
      ? { continues: `msg_${requests - 2}`, calls: 0, results: this.workload.widths?.at(-1) }
      : { continues: undefined, calls: toolCalls, results: toolCalls };
    assert.deepEqual(sent, { stream: true, ...due });
  }
}
