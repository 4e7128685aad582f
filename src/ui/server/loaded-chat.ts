import type { Agent, Conversation, Exchange, ExchangeError, Prompt } from '../../index.ts';
import { optionsOf } from '../../without-runtime.ts';
import { callMetadataOf, isWaiting } from '../messages/call-status.ts';
import { type ExchangeTranscript, exchangeIdFor, exchangesIn, promptIdOf } from '../messages/exchange-transcript.ts';
import { partsOf } from '../messages/parts.ts';
import type { ChatOptions } from '../options.ts';
import { BrowserCopy } from '../stream/browser-copy.ts';
import { streamOf } from '../stream/message-stream.ts';
import { responseOf } from '../stream/response.ts';
import { isOvertaken, rejoiningSource, storedSource } from '../stream/transcript-source.ts';
import { type Answers, answersIn, callsIn } from './answers.ts';
import { BUSY, GONE, Refusal, UNSEEN, WAITING } from './refusal.ts';
import { type ChatRequest, newMessage, type Replacement } from './request.ts';

/** A conversation as it was loaded for one request. It may be stale by now, so the agent checks each write again. */
export class LoadedChat {
  readonly #agent: Agent;
  readonly #options: ChatOptions;
  readonly #conversation: Conversation;
  readonly #exchanges: ExchangeTranscript[];

  constructor(agent: Agent, options: ChatOptions, conversation: Conversation) {
    this.#agent = agent;
    this.#options = options;
    this.#conversation = conversation;
    this.#exchanges = exchangesIn(conversation.transcript).filter(({ exchangeId }) => exchangeId !== '');
    const { exchangeId } = conversation;
    // An Exchange that has only just begun, or was aborted at once, is not in the transcript.
    if (exchangeId && exchangeId !== this.#exchanges.at(-1)?.exchangeId)
      this.#exchanges.push({ exchangeId, entries: [], stopReason: 'aborted' });
  }

  async answer(request: ChatRequest): Promise<Response> {
    switch (request.type) {
      case 'send':
        return this.#send(request.id, request.prompt);
      case 'edit':
        return this.#replace(this.#find(request.id), request, request.prompt);
      case 'regenerate': {
        const { id, last } = request;
        if (id !== undefined || !last) return this.#replace(this.#find(id ?? this.#conversation.exchangeId), request);
        const before = this.#find(last.id);
        // `regenerate()` is also how a page tries again with a message that never arrived.
        if (!before) return this.answer(newMessage(last));
        // With no id, the page means its last answer, so that must be the latest. If an event began it, `last` is an answer too.
        const isLatest = before === this.#exchanges.at(last.role === 'assistant' ? -2 : -1);
        return this.#replace(isLatest ? this.#exchanges.at(-1) : undefined, request);
      }
      case 'answer': {
        const ids = new Set(request.parts.flatMap(({ toolCallId, approval }) => [toolCallId, Object(approval).id]));
        const stored = this.#exchanges.findLast((each) => [...callsIn(each).keys()].some((id) => ids.has(id)));
        const answers = answersIn(request.parts, stored, this.#options);
        const browserCopy = BrowserCopy.of(request.parts, partsOf(stored as ExchangeTranscript, this.#options));
        return this.#join(stored as ExchangeTranscript, answers, browserCopy);
      }
      case 'resume': {
        const stored = this.#find(request.id) ?? this.#exchanges.at(-1);
        return !stored || this.#stillWaits(stored, request.waiting) ? noContent() : this.#join(stored);
      }
      case 'stop':
        if (this.#conversation.status !== 'idle') await this.#agent.stop(this.#options.conversationId);
        return noContent();
    }
  }

  /** By the id of its prompt or of its answer. */
  #find(id: unknown): ExchangeTranscript | undefined {
    return this.#exchanges.findLast(
      (stored) => id !== undefined && (stored.exchangeId === id || promptIdOf(stored) === id),
    );
  }

  #send(id: string | undefined, prompt: Prompt): Promise<Response> {
    const exchangeId = id && exchangeIdFor(id, '0');
    const known = this.#find(id) ?? this.#find(exchangeId);
    const isRepeat = known && (!known.prompt || JSON.stringify(known.prompt.content) === JSON.stringify(prompt));
    if (isRepeat) return this.#join(known);
    // A late copy of a message that has since been edited.
    if (known && known.exchangeId !== exchangeId && known.exchangeId.startsWith(`${id}~`)) throw new Refusal(409, GONE);
    return this.#start(prompt, { exchangeId: known ? undefined : exchangeId });
  }

  /** Without `edited`, the prompt is the stored one, whatever the browser says that it was. */
  #replace(
    stored: ExchangeTranscript | undefined,
    { requestId, seen }: Replacement,
    edited?: Prompt,
  ): Promise<Response> {
    const repeated = requestId && this.#exchanges.findLast(({ exchangeId }) => exchangeId.endsWith(`~${requestId}`));
    if (repeated) return this.#join(repeated);
    if (!stored) throw new Refusal(409, GONE);
    if (!stored.prompt) throw new Refusal(403, 'That answer is not to a message of yours, so it cannot be changed.');
    if (seen && this.#hasUnseenFrom(stored, new Set(seen))) throw new Refusal(409, UNSEEN);
    return this.#start(edited ?? stored.prompt.content, {
      exchangeId: exchangeIdFor(promptIdOf(stored) as string, requestId),
      replace: stored.exchangeId,
      pastEffects: this.#options.userRepeats === true,
    });
  }

  /** Whether replacing this Exchange would drop one that the page never had. One with no answer is known by its prompt. */
  #hasUnseenFrom(first: ExchangeTranscript, seen: ReadonlySet<unknown>): boolean {
    const isSeen = (each: ExchangeTranscript): boolean =>
      seen.has(each.exchangeId) ||
      (partsOf(each, this.#options).size === 0 && (!each.prompt || seen.has(promptIdOf(each))));
    return !this.#exchanges.slice(this.#exchanges.indexOf(first)).every(isSeen);
  }

  #start(prompt: Prompt, place: { exchangeId?: string; replace?: string; pastEffects?: boolean }): Promise<Response> {
    const { status, pendingApprovals, pendingResults } = this.#conversation;
    if (status !== 'idle') throw new Refusal(409, pendingApprovals.length + pendingResults.length > 0 ? WAITING : BUSY);
    const { conversationId, context, workflowInput } = this.#options;
    return this.#stream(
      this.#agent.start(prompt, { ...place, conversationId, context, workflowInput, onApproval: 'suspend' }),
    );
  }

  /** Follows the server that runs an Exchange, or takes over if there is none. One that has ended or only waits is read from the store. */
  async #join(stored: ExchangeTranscript, answers?: Answers, browserCopy?: BrowserCopy): Promise<Response> {
    const { exchangeId, status } = this.#conversation;
    const isAnswered = answers && answers.decisions.length + answers.results.length > 0;
    if (status !== 'idle' && stored.exchangeId === exchangeId && (isAnswered || !(await this.#onlyWaits(stored))))
      return this.#stream(this.#resume(answers), browserCopy);
    return responseOf(
      streamOf(storedSource({ ...stored, stopReason: stored.stopReason ?? 'end_turn' }), this.#options, browserCopy),
    );
  }

  #resume(answers?: Answers): Exchange {
    const { conversationId, context } = this.#options;
    return this.#agent.resume(conversationId, { ...answers, context, onApproval: 'suspend' });
  }

  async #stream(exchange: Exchange, browserCopy?: BrowserCopy): Promise<Response> {
    await exchange.accepted;
    const source = rejoiningSource(this.#reported(exchange), () => this.#reported(this.#resume()));
    return responseOf(streamOf(source, this.#options, browserCopy));
  }

  #reported(exchange: Exchange): Exchange {
    const { onExchange = logFailure } = this.#options;
    onExchange(exchange);
    return exchange;
  }

  /** Whether a resume would only suspend the Exchange again, and so make each refresh a write to the store. */
  async #onlyWaits({ entries }: ExchangeTranscript): Promise<boolean> {
    const open = entries.filter((entry) => entry.type === 'tool').filter(({ content }) => content === undefined);
    const parents = new Set(open.map(({ parentToolCallId }) => parentToolCallId));
    const allWait = open.length > 0 && open.every((call) => isWaiting(call.status) || parents.has(call.toolCallId));
    if (this.#conversation.status !== 'suspended' || !allWait || this.#hasDeadlinePassed()) return false;
    const [standing] = (await optionsOf(this.#agent)?.store?.poll([this.#options.conversationId])) ?? [];
    return standing?.inbox.length === 0;
  }

  #hasDeadlinePassed(): boolean {
    return this.#conversation.pendingResults.some(({ deadline = Infinity }) => deadline <= Date.now());
  }

  /** Whether a page that polls would learn nothing: the calls that it shows as waiting are those that wait. */
  #stillWaits(stored: ExchangeTranscript, shown: string[] | undefined): boolean {
    if (!shown?.length || this.#conversation.status === 'idle' || this.#hasDeadlinePassed()) return false;
    const waiting = [...partsOf(stored, this.#options)].flatMap(([id, part]) =>
      part.type === 'dynamic-tool' && isWaiting(callMetadataOf(part).status) ? id : [],
    );
    return JSON.stringify(waiting.sort()) === JSON.stringify(shown.toSorted());
  }
}

/** The page is told only that the agent could not answer, so the cause would otherwise be seen by nobody. */
function logFailure({ result }: Exchange): void {
  result.catch((error: ExchangeError) => {
    if (!isOvertaken(error)) console.error('turnchart: the agent could not answer a chat.', error.code, error.message);
  });
}

function noContent(): Response {
  return new Response(null, { status: 204 });
}
