import { messageOf } from '../../history/json.ts';
import { type FakeApi, fakeApi } from '../fake/fake-api.ts';
import { gate } from '../fake/gate.ts';
import { type FakeRequest, type Part, type Script, type ScriptedCall, type Step, takeStep } from '../fake/script.ts';
import { quote } from '../quote.ts';

/** The scripts of an agent and of its sub-agents. */
export interface Scripts {
  script: Script;
  subAgents?: Record<string, Script>;
}

/** The request that is about to arrive. The checker lets one through at a time. */
export interface Expected {
  exchangeId: string;
  subAgent: string | undefined;
  /** Answers in the script's place, and uses up no step. */
  failure?: Step;
  /** Called when all of a reply but its end has been streamed. A rejection breaks the stream. */
  hold(gist: string): Promise<void>;
}

/** A fake API that keeps each Exchange's place in its script, however often a request fails or is made again. */
export class ScriptedModel {
  readonly api: FakeApi = fakeApi((request) => this.#answer(request));
  /** What is wrong with the scripts themselves. */
  problem: Error | undefined;
  expected: Expected | undefined;
  readonly #scripts: Scripts;
  readonly #isDisturbed: boolean;
  readonly #places = new Map<string, number>();
  #calls = 0;

  constructor(scripts: Scripts, isDisturbed: boolean) {
    this.#scripts = scripts;
    this.#isDisturbed = isDisturbed;
  }

  /** Takes back the step of a reply that never arrived whole. */
  rewind(exchangeId: string): void {
    this.#places.set(exchangeId, (this.#places.get(exchangeId) ?? 1) - 1);
  }

  async #answer(request: FakeRequest): Promise<Step> {
    const { exchangeId, subAgent, failure, hold } = this.expected as Expected;
    if (failure) return failure;
    const place = this.#places.get(exchangeId) ?? 0;
    this.#places.set(exchangeId, place + 1);
    const step = await this.#take(subAgent, request, place).catch((cause: unknown) => {
      const owner = subAgent ? `the script of the sub-agent ${quote(subAgent)}` : 'the script';
      this.problem ??= new Error(`checkAgent: ${owner} failed at step ${place}: ${messageOf(cause)}.`, { cause });
      throw cause;
    });
    if ('status' in step) return { ...step, headers: { ...step.headers, 'retry-after-ms': '0' } };
    if (!('content' in step)) return step;
    // Like the real API, it gives a new id to a call that it makes again.
    const parts = partsOf(step).map((part) => (isCall(part) ? { id: `toolu_${++this.#calls}`, ...part } : part));
    return { ...step, content: [...parts, { ...gate(), pass: () => hold(gistOf(parts)) }] };
  }

  async #take(subAgent: string | undefined, request: FakeRequest, place: number): ReturnType<typeof takeStep> {
    const { script: own, subAgents = {} } = this.#scripts;
    const script = subAgent === undefined ? own : new Map(Object.entries(subAgents)).get(subAgent);
    if (!script) throw new Error(`there is none. Pass \`subAgents: { ${quote(subAgent)}: ['Its answer'] }\``);
    if (typeof script === 'function' || place < script.length || !this.#isDisturbed) {
      return takeStep(script, request, place);
    }
    // Steering or a hook's feedback asks for a reply more than the script has.
    const last = await takeStep(script, request, script.length - 1);
    return 'content' in last && !partsOf(last).some(isCall) ? last : { content: 'Done.' };
  }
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
