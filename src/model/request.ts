import type {
  BetaJSONOutputFormat,
  BetaToolUnion,
  MessageCreateParamsStreaming,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { blocksOf, type Message } from '../history/message.ts';
import { COMPACTION_BETA, withBeta } from './betas.ts';
import { BodyCache } from './body.ts';
import { type CacheMode, countBreakpoints, placeBreakpoints } from './cache.ts';
import type { LlmCallInput } from './report.ts';
import { Thread } from './thread.ts';

/** The parameters of one call to `client.beta.messages.create`. */
export type RequestBody = MessageCreateParamsStreaming;

/** Any Messages field that no option of `createAgent` owns. */
export type RequestParams = Omit<
  RequestBody,
  'model' | 'messages' | 'system' | 'tools' | 'max_tokens' | 'stream' | 'thread' | 'compaction'
>;

/** What stays fixed for a whole conversation, because thinking and the cache bind to it. */
export interface Prefix {
  system?: RequestBody['system'];
  tools: BetaToolUnion[];
}

export interface RequestOptions {
  maxTokens: number;
  params: RequestParams;
  cache: CacheMode;
  thread: boolean;
  format: BetaJSONOutputFormat | undefined;
}

/** Writes the requests of one Exchange, reading each message of its history only once. */
export class RequestWriter {
  readonly thread: Thread | undefined;
  readonly bodies = new BodyCache();
  readonly #options: RequestOptions;
  readonly prefix: Prefix;
  #breakpoints = 0;
  #read = 0;
  #lastRead: Message | undefined;

  constructor(options: RequestOptions, prefix: Prefix) {
    this.#options = options;
    this.prefix = prefix;
    this.thread = options.thread ? new Thread() : undefined;
  }

  /** The request with its whole history. `thread` cuts it down to what the server lacks. */
  write({ model, purpose, messageCount }: LlmCallInput, history: Message[], container: string | null): RequestBody {
    const { maxTokens, params, cache, format } = this.#options;
    const { system, tools } = this.prefix;
    const messages = messageCount === history.length ? history : history.slice(0, messageCount);
    const body: RequestBody = {
      ...params,
      model,
      max_tokens: maxTokens,
      stream: true,
      system,
      tools: tools.length > 0 ? tools : undefined,
      messages,
    };
    this.#catchUp(messages);
    if (container !== null)
      body.container = typeof params.container === 'object' ? { ...params.container, id: container } : container;
    if (format) body.output_config = { ...params.output_config, format };
    if (purpose === 'wrap_up' && body.tools) body.tool_choice = { type: 'none' };
    if (purpose === 'compaction') askForSummary(body);
    const [first] = messages;
    if (body.compaction || (first?.role === 'assistant' && blocksOf(first.content)[0]?.type === 'compaction'))
      body.betas = withBeta(body.betas, COMPACTION_BETA);
    placeBreakpoints(body, cache, this.#breakpoints);
    return body;
  }

  #catchUp(messages: Message[]): void {
    if (messages[this.#read - 1] !== this.#lastRead) {
      this.#breakpoints = 0;
      this.#read = 0;
    }
    this.#breakpoints += countBreakpoints(messages.slice(this.#read));
    this.#read = messages.length;
    this.#lastRead = messages.at(-1);
  }
}

/** A compaction request gets no reply, so the API refuses the fields that only shape one. */
function askForSummary(body: RequestBody): void {
  const { format: _, ...outputConfig } = body.output_config ?? {};
  body.compaction = { type: 'summarize' };
  body.output_config = Object.keys(outputConfig).length > 0 ? outputConfig : undefined;
  body.stop_sequences = undefined;
}
