import type { Client } from '../../api/client.ts';
import { messageOf } from '../../thrown.ts';
import { type FakeApi, fakeApi } from '../fake/fake-api.ts';
import { gate } from '../fake/gate.ts';
import { type FakeRequest, type Part, type ScriptedCall, type Step, takeStep } from '../fake/script.ts';
import { quote } from '../quote.ts';
import type { AgentProfile } from './agent-profile.ts';
import { respondWith } from './direct-response.ts';
import type { Reply } from './reply-menu.ts';
import type { Owner, Trace } from './trace.ts';

/** The request that is about to arrive. The checker lets one through at a time. */
export interface Expected {
  exchangeId: string;
  owner: Owner;
  /** Answers in the script's place, and uses up no step. */
  failure?: Step;
  /** Called when all of a reply but its end has been streamed. A rejection breaks the stream. */
  hold(gist: string): Promise<void>;
  /** Set if `anyModel` answers. Waits for the checker to choose the calls of the reply, or its text. */
  choose?(offered: readonly string[]): Promise<Reply | string>;
}

/** A fake API that keeps each Exchange's place in its script, however often a request fails or is made again. */
export class ScriptedModel {
  readonly api: FakeApi = fakeApi((request) => this.#answer(request));
  /** What is wrong with the scripts themselves. */
  problem: Error | undefined;
  expected: Expected | undefined;
  readonly #profile: AgentProfile;
  readonly #trace: Trace;
  readonly #isDisturbed: () => boolean;
  readonly #places = new Map<string, number>();
  #calls = 0;
  /** The body that is on its way to the fake API. */
  #sent = '';

  constructor(profile: AgentProfile, trace: Trace, isDisturbed: () => boolean) {
    this.#profile = profile;
    this.#trace = trace;
    this.#isDisturbed = isDisturbed;
  }

  /**
   * Most of a variant repeats an earlier one, and the SDK and the fake API are most of the cost. So for `anyModel`, a
   * request that they have once accepted goes past them.
   */
  readonly client: Client = {
    beta: {
      messages: {
        create: (body, options) => {
          const expected = this.expected as Expected;
          const isChosen = expected.choose && !expected.failure;
          this.#sent = isChosen ? JSON.stringify(body) : '';
          const known = isChosen && this.#profile.accepted.get(this.#sent);
          if (!known) return this.api.client.beta.messages.create(body, options);
          this.api.requests.push(known);
          return { asResponse: () => respondWith(body.model, this.#choose(expected, known)) };
        },
      },
    },
  };

  /** Takes back the step of a reply that never arrived whole. */
  rewind(exchangeId: string): void {
    this.#places.set(exchangeId, (this.#places.get(exchangeId) ?? 1) - 1);
  }

  async #answer(request: FakeRequest): Promise<Step> {
    const expected = this.expected as Expected;
    const { exchangeId, owner: subAgent, failure, hold, choose } = expected;
    if (failure) return failure;
    if (choose) {
      this.#profile.accepted.set(this.#sent, request);
      return this.#choose(expected, request);
    }
    const place = this.#places.get(exchangeId) ?? 0;
    this.#places.set(exchangeId, place + 1);
    const step = await this.#take(subAgent, request, place).catch((cause: unknown) => {
      const owner = subAgent ? `the script of the sub-agent ${quote(subAgent)}` : 'the script';
      this.problem ??= new Error(`checkAgent: ${owner} failed at step ${place}: ${messageOf(cause)}.`, { cause });
      throw cause;
    });
    if ('status' in step) return { ...step, headers: { ...step.headers, 'retry-after-ms': '0' } };
    if (!('content' in step)) return step;
    const parts = this.#withIds(partsOf(step), exchangeId, request);
    return { ...step, content: [...parts, { ...gate(), pass: () => hold(gistOf(parts)) }] };
  }

  async #choose({ exchangeId, choose }: Expected, request: FakeRequest): Promise<(string | ScriptedCall)[]> {
    const reply = (await choose?.(offeredIn(request))) as Reply | string;
    const parts = typeof reply === 'string' ? [reply] : reply.map(([tool, input]) => ({ tool, input }));
    return this.#withIds<string | ScriptedCall>(parts, exchangeId, request);
  }

  /** Like the real API, it gives a new id to a call that it makes again. */
  #withIds<Each extends Part>(parts: readonly Each[], exchangeId: string, request: FakeRequest): Each[] {
    const named = parts.map((part) =>
      isCall(part) ? { id: `toolu_${++this.#calls}`, ...(part as ScriptedCall) } : part,
    ) as Each[];
    const calls = (named as Part[]).filter(isCall) as { id: string; tool: string }[];
    this.#trace.note({ type: 'asked', exchangeId, offered: offeredIn(request), calls });
    return named;
  }

  async #take(subAgent: Owner, request: FakeRequest, place: number): ReturnType<typeof takeStep> {
    const script = this.#profile.scriptOf(subAgent);
    if (!script) throw new Error(`there is none. Pass \`subAgents: { ${quote(subAgent)}: ['Its answer'] }\``);
    if (typeof script === 'function' || place < script.length || !this.#isDisturbed()) {
      return takeStep(script, request, place);
    }
    // Steering or a hook's feedback asks for a reply more than the script has.
    const last = await takeStep(script, request, script.length - 1);
    return 'content' in last && !partsOf(last).some(isCall) ? last : { content: 'Done.' };
  }
}

function offeredIn({ offered, deferred }: FakeRequest): string[] {
  return [...offered, ...deferred];
}

function partsOf({ content }: { content: string | readonly Part[] }): readonly Part[] {
  return typeof content === 'string' ? [content] : content;
}

function isCall(part: Part): part is ScriptedCall {
  return typeof part === 'object' && 'tool' in part;
}

function gistOf(parts: readonly Part[]): string {
  const names = parts.filter(isCall).map(({ tool }) => tool);
  if (names.length > 0) return `asks for ${names.join(' and ')}.`;
  const text = parts.filter((part) => typeof part === 'string').join('');
  return text ? `answers: ${quote(text)}` : 'replies.';
}
