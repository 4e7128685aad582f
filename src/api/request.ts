import type {
  BetaJSONOutputFormat,
  BetaOutputConfig,
  BetaToolUnion,
  MessageCreateParamsStreaming,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { blocksOf, isServerCall, type Message, startsWith } from '../history/message.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { CLEAR_AT_BETA, COMPACTION_BETA, TOOL_CHANGES_BETA, withBeta } from './betas.ts';
import { BodyCache } from './body.ts';
import { type CacheMode, marksIn, placeMarks } from './cache.ts';
import { Offer } from './offer.ts';
import type { LlmCallInput } from './report.ts';
import { Thread } from './thread.ts';

/** The parameters of one call to `client.beta.messages.create`. */
export type RequestBody = MessageCreateParamsStreaming;

/** Any Messages field that no option of `createAgent` owns. */
export type RequestParams = Omit<
  RequestBody,
  'model' | 'messages' | 'system' | 'tools' | 'max_tokens' | 'stream' | 'thread' | 'compaction'
>;

/** What stays fixed for a whole Exchange, because thinking and the cache bind to it. */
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
  summaryInstructions?: string;
}

/** What a request is written from. Neither `messages` nor any of them may change afterwards. */
export type Source = Pick<Ledger, 'messages' | 'container' | 'brief' | 'refusesSystem'>;

/** Writes the requests of one Exchange, reading each message of its history only once. */
export class RequestWriter {
  readonly prefix: Prefix;
  readonly thread: Thread | undefined;
  readonly bodies = new BodyCache();
  /** The server's own calls in the last request, by id, and whether each still awaits its result. */
  serverCalls: Map<string, boolean> | undefined;
  /** What followed the history in the last request. */
  briefing: Message[] = [];
  readonly #options: RequestOptions;
  #offer = new Offer();
  #read: readonly Message[] = [];
  #marks = 0;
  #holdsSummary = false;

  constructor(options: RequestOptions, prefix: Prefix) {
    this.#options = options;
    this.prefix = prefix;
    this.thread = options.thread ? new Thread() : undefined;
  }

  /** The request with its whole history. It depends on the arguments alone, so a resumed Exchange sends the same. */
  write({ model, purpose, messageCount }: LlmCallInput, source: Source): RequestBody {
    const { maxTokens, cache, format, summaryInstructions } = this.#options;
    const { system, tools } = this.prefix;
    const { messages: history, container, brief, refusesSystem } = source;
    const isReply = purpose !== 'compaction';
    const params = isReply && brief?.params ? laidOver(this.#options.params, brief.params) : this.#options.params;
    const kept = messageCount === history.length ? history : history.slice(0, messageCount);
    this.#catchUp(kept);
    this.briefing = isReply ? this.#offer.briefing(tools, brief, refusesSystem) : [];
    // The API takes no new message in a paused turn, or beside the results of a server call's tools.
    if (
      this.briefing.length > 0 &&
      (kept.at(-1)?.role !== 'user' || [...(this.serverCalls?.values() ?? [])].includes(true))
    )
      this.briefing = [];
    const messages = this.briefing.length > 0 ? kept.concat(this.briefing) : kept;
    const body: RequestBody = {
      ...params,
      model,
      max_tokens: maxTokens,
      stream: true,
      system,
      tools: tools.length > 0 ? tools : undefined,
      messages,
    };
    // A thread keeps the betas that it began with, so it gets those that a later brief may need.
    const isEager = this.thread && brief && !refusesSystem;
    for (const beta of isEager ? [TOOL_CHANGES_BETA, CLEAR_AT_BETA] : (this.#offer.betas(this.briefing) ?? []))
      body.betas = withBeta(body.betas, beta);
    // A container that the host names comes before the one that the last reply ran in.
    if (container !== null && typeof params.container !== 'string')
      body.container = params.container ? { ...params.container, id: params.container.id ?? container } : container;
    if (format) body.output_config = { ...params.output_config, format };
    if (purpose === 'wrap_up' && body.tools) body.tool_choice = { type: 'none' };
    if (purpose === 'compaction') askForSummary(body, summaryInstructions);
    const first = messages[0];
    if (body.compaction || (first?.role === 'assistant' && blocksOf(first.content)[0]?.type === 'compaction'))
      body.betas = withBeta(body.betas, COMPACTION_BETA);
    placeMarks(body, cache, this.#marks);
    return body;
  }

  /** Cuts the request that was last written down to what the server lacks, if a thread can take it. */
  shorten(body: RequestBody, history: Message[]): RequestBody {
    // A thread keeps its `tool_choice`, and takes no request for a summary, no summary, and no edit of its context.
    const isEdited = body.context_management?.edits?.some((edit) => !('keep' in edit && edit.keep === 'all'));
    const isRefused =
      body.compaction || this.#holdsSummary || isEdited || body.tool_choice !== this.#options.params.tool_choice;
    return this.thread && !isRefused ? this.thread.shorten(body, history) : body;
  }

  #catchUp(messages: Message[]): void {
    if (!startsWith(messages, this.#read)) {
      this.#read = [];
      this.#marks = 0;
      this.#offer = new Offer();
      this.#holdsSummary = false;
      this.serverCalls = undefined;
      this.thread?.forget();
    }
    const fresh = messages.slice(this.#read.length);
    this.#read = messages;
    this.#marks += marksIn(fresh).length;
    for (const message of fresh) {
      const { role, content } = message;
      this.#offer.read(message);
      if (role !== 'assistant') continue;
      for (const block of blocksOf(content)) {
        if (block.type === 'compaction') this.#holdsSummary = true;
        else if (isServerCall(block)) this.serverCalls = (this.serverCalls ?? new Map()).set(block.id, true);
        else if ('tool_use_id' in block) this.serverCalls?.set(block.tool_use_id, false);
      }
    }
  }
}

/** One generation's `params` over the agent's. An effort or a beta that is set once leaves the agent's others in place. */
function laidOver(own: RequestParams, given: RequestParams): RequestParams {
  const params = { ...own, ...given };
  if (own.output_config && given.output_config) params.output_config = { ...own.output_config, ...given.output_config };
  if (own.betas && given.betas) params.betas = [...new Set([...own.betas, ...given.betas])];
  return params;
}

/** A compaction request gets no reply, so the API refuses the fields that only shape one. */
function askForSummary(body: RequestBody, instructions: string | undefined): void {
  body.compaction = { type: 'summarize', instructions };
  body.context_management = body.stop_sequences = undefined;
  body.output_config = withoutFormat(body.output_config);
  if (body.tool_choice?.type === 'any' || body.tool_choice?.type === 'tool') body.tool_choice = undefined;
  if (Array.isArray(body.fallbacks))
    body.fallbacks = body.fallbacks.map((each) => ({ ...each, output_config: withoutFormat(each.output_config) }));
}

function withoutFormat(config: BetaOutputConfig | null | undefined): BetaOutputConfig | undefined {
  const { format: _, ...rest } = config ?? {};
  return Object.keys(rest).length > 0 ? rest : undefined;
}
