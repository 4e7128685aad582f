import { optionsOf } from '../agent/create-agent.ts';
import type { Agent, Conversation, Exchange, Prompt } from '../index.ts';
import { type Answers, answersIn, callsIn } from './answers.ts';
import { BrowserCopy } from './browser-copy.ts';
import { isWaiting, noteOf } from './call-status.ts';
import { lastingFeed, storedFeed } from './feed.ts';
import type { ChatOptions } from './options.ts';
import { partsOf } from './parts.ts';
import { Refusal } from './refusal.ts';
import { type ChatRequest, newMessage } from './request.ts';
import { responseOf } from './response.ts';
import { streamOf } from './stream.ts';
import { exchangeIdFor, exchangesIn, promptIdOf, type Told } from './told.ts';

export const BUSY = 'The last message is still being answered. Wait for that, or stop it.';
const WAITING = 'The last message still waits for a decision or a result. Wait for that, or stop it.';
export const GONE = 'That message is not in the conversation as it now stands. Reload the page.';

/** A conversation as it was loaded for one request. The store has the last word on each thing that is decided from it. */
export class Chat {
  readonly #agent: Agent;
  readonly #options: ChatOptions;
  readonly #conversation: Conversation;
  readonly #exchanges: Told[];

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
        return this.#replace(this.#find(request.id), request.requestId, request.prompt);
      case 'regenerate': {
        const { id, last, requestId } = request;
        if (id !== undefined || !last) return this.#replace(this.#find(id ?? this.#conversation.exchangeId), requestId);
        const before = this.#find(last.id);
        // `regenerate()` is also how a page tries again with a message that never arrived.
        if (!before) return this.answer(newMessage(last));
        // It means the last answer, so it drops nothing that the page has not seen. One to an event follows another answer.
        const isLatest = before === this.#exchanges.at(last.role === 'assistant' ? -2 : -1);
        return this.#replace(isLatest ? this.#exchanges.at(-1) : undefined, requestId);
      }
      case 'answer': {
        const ids = new Set(request.parts.flatMap(({ toolCallId, approval }) => [toolCallId, Object(approval).id]));
        const told = this.#exchanges.findLast((each) => [...callsIn(each).keys()].some((id) => ids.has(id)));
        const answers = answersIn(request.parts, told, this.#options);
        const had = BrowserCopy.of(request.parts, partsOf(told as Told, this.#options));
        return this.#join(told as Told, answers, had);
      }
      case 'resume': {
        const told = this.#find(request.id) ?? this.#exchanges.at(-1);
        return !told || this.#stillWaits(told, request.waiting) ? noContent() : this.#join(told);
      }
      case 'stop':
        if (this.#conversation.status !== 'idle') await this.#agent.stop(this.#options.conversationId);
        return noContent();
    }
  }

  /** By the id of its prompt or of its answer. */
  #find(id: unknown): Told | undefined {
    return this.#exchanges.findLast((told) => id !== undefined && (told.exchangeId === id || promptIdOf(told) === id));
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
  #replace(told: Told | undefined, requestId: string | undefined, edited?: Prompt): Promise<Response> {
    const repeated = requestId && this.#exchanges.findLast(({ exchangeId }) => exchangeId.endsWith(`~${requestId}`));
    if (repeated) return this.#join(repeated);
    if (!told) throw new Refusal(409, GONE);
    if (!told.prompt) throw new Refusal(403, 'That answer is not to a message of yours, so it cannot be changed.');
    return this.#start(edited ?? told.prompt.content, {
      exchangeId: exchangeIdFor(promptIdOf(told) as string, requestId),
      replace: told.exchangeId,
      pastEffects: this.#options.userRepeats === true,
    });
  }

  #start(prompt: Prompt, place: { exchangeId?: string; replace?: string; pastEffects?: boolean }): Promise<Response> {
    const { status, pendingApprovals, pendingResults } = this.#conversation;
    if (status !== 'idle') throw new Refusal(409, pendingApprovals.length + pendingResults.length > 0 ? WAITING : BUSY);
    const { conversationId, context, workflowInput } = this.#options;
    return this.#stream(
      this.#agent.start(prompt, { ...place, conversationId, context, workflowInput, onApproval: 'suspend' }),
    );
  }

  /** Follows the server that runs an Exchange, and takes over if there is none. One that is over or at rest is told from the store. */
  async #join(told: Told, answers?: Answers, had?: BrowserCopy): Promise<Response> {
    const { exchangeId, status } = this.#conversation;
    const isAnswered = answers && answers.decisions.length + answers.results.length > 0;
    if (status !== 'idle' && told.exchangeId === exchangeId && (isAnswered || !(await this.#isAtRest(told))))
      return this.#stream(this.#resume(answers), had);
    return responseOf(streamOf(storedFeed({ ...told, stopReason: told.stopReason ?? 'end_turn' }), this.#options, had));
  }

  #resume(answers?: Answers): Exchange {
    const { conversationId, context } = this.#options;
    return this.#agent.resume(conversationId, { ...answers, context, onApproval: 'suspend' });
  }

  async #stream(exchange: Exchange, had?: BrowserCopy): Promise<Response> {
    await exchange.accepted;
    const feed = lastingFeed(this.#reported(exchange), () => this.#reported(this.#resume()));
    return responseOf(streamOf(feed, this.#options, had));
  }

  #reported(exchange: Exchange): Exchange {
    this.#options.onExchange?.(exchange);
    return exchange;
  }

  /** Whether a resume would only suspend the Exchange again, and so make each refresh a write to the store. */
  async #isAtRest({ entries }: Told): Promise<boolean> {
    const open = entries.filter((entry) => entry.type === 'tool').filter(({ content }) => content === undefined);
    const parents = new Set(open.map(({ parentToolCallId }) => parentToolCallId));
    const onlyWaits = open.length > 0 && open.every((call) => isWaiting(call.status) || parents.has(call.toolCallId));
    if (this.#conversation.status !== 'suspended' || !onlyWaits || this.#isDue()) return false;
    const [standing] = (await optionsOf(this.#agent)?.store?.poll([this.#options.conversationId])) ?? [];
    return standing?.inbox.length === 0;
  }

  #isDue(): boolean {
    return this.#conversation.pendingResults.some(({ deadline = Infinity }) => deadline <= Date.now());
  }

  /** Whether a page that polls would learn nothing: the calls that it shows as waiting are those that wait. */
  #stillWaits(told: Told, shown: string[] | undefined): boolean {
    if (!shown?.length || this.#conversation.status === 'idle' || this.#isDue()) return false;
    const waiting = [...partsOf(told, this.#options)].flatMap(([id, part]) =>
      part.type === 'dynamic-tool' && isWaiting(noteOf(part).status) ? id : [],
    );
    return JSON.stringify(waiting.sort()) === JSON.stringify(shown.toSorted());
  }
}

function noContent(): Response {
  return new Response(null, { status: 204 });
}
