import type { ExchangeEvent } from '../../../ledger/events.ts';
import type { PendingEffect } from '../../../runtime/intercept.ts';
import type { Step } from '../../fake/script.ts';
import { quote } from '../../quote.ts';
import type { Detour, LiveMove } from '../moves.ts';
import type { Environment } from '../process.ts';
import type { Reply } from '../reply-menu.ts';
import { lastReadIn } from '../state-keys.ts';
import type { Owner } from '../trace.ts';
import { menuOf } from '../value-menu.ts';
import type { PendingWork } from './pending-work.ts';

/** One LlmCall, and how a step names its model. */
interface Asking {
  llmCallId: string;
  exchangeId: string;
  owner: Owner;
  who: string;
}

const BRIEFING = 'briefing';

/** Holds each request of one process, and then its reply. */
export class ModelWaits {
  readonly #pending: PendingWork;
  readonly #environment: Environment;
  /** The Exchange of each LlmCall whose reply is held. */
  readonly #streaming = new Map<string, string>();
  readonly #summaries = new Set<string>();

  constructor(pending: PendingWork, environment: Environment) {
    this.#pending = pending;
    this.#environment = environment;
  }

  hear(event: ExchangeEvent): void {
    const { busy } = this.#pending;
    if (event.type === 'retry') busy.set(event.exchangeId, 'a retry');
    if (event.type === 'llm_call_start' || event.type === 'exchange_end') busy.delete(event.exchangeId);
    if (event.type === 'llm_call_start' && event.purpose === 'compaction') this.#summaries.add(event.llmCallId);
    if (event.type !== 'llm_call_end') return;
    this.#pending.drop(event.llmCallId);
    this.#streaming.delete(event.llmCallId);
  }

  /** The replies that were on their way are lost. */
  crash(): void {
    for (const exchangeId of this.#streaming.values()) this.#environment.model.rewind(exchangeId);
  }

  /** The last moment at which a host's event can change what the model is offered. It is no step of its own. */
  holdBriefing(): Promise<void> {
    return this.#pending.hold(BRIEFING, (go) => ({
      kind: 'briefing',
      ordinary: { type: 'api.respond', words: '', make: () => go() },
      detours: [],
    }));
  }

  holdRequest({ llmCallId, exchangeId }: Extract<PendingEffect, { type: 'llm_call' }>): Promise<void> {
    const { model, trace, profile } = this.#environment;
    return this.#pending.hold(llmCallId, (go) => {
      const owner = trace.ownerOf(exchangeId);
      const who = owner ? `model of ${owner}` : 'model';
      const asking = { llmCallId, exchangeId, owner, who };
      const isFree = profile.isFree(owner);
      const choose = async (offered: readonly string[]): Promise<Reply | string> =>
        this.#summaries.has(llmCallId) ? 'A summary.' : this.#holdChoice(asking, offered);
      const send = (failure?: Step) => (): void => {
        const hold = (gist: string): Promise<void> => this.#holdReply(asking, gist);
        model.expected = { exchangeId, owner, failure, hold, choose: isFree ? choose : undefined };
        trace.note({ type: 'requested', exchangeId, llmCallId });
        this.#pending.busy.set(llmCallId, `the ${who}`);
        go();
      };
      return {
        kind: 'request',
        moment: isFree ? undefined : `before the ${who} is asked`,
        ordinary: { type: 'api.respond', words: `The ${who} is asked.`, make: send() },
        detours: [
          {
            name: 'overload',
            type: 'api.overloaded',
            words: `The ${who} is overloaded (529).`,
            make: send({ status: 529 }),
          },
          {
            name: 'reject',
            type: 'api.rejected',
            words: `The ${who} fails for good (403).`,
            make: send({ status: 403 }),
          },
        ],
      };
    });
  }

  async #holdReply({ llmCallId, exchangeId, who }: Asking, gist: string): Promise<void> {
    const { busy } = this.#pending;
    busy.delete(llmCallId);
    this.#streaming.set(llmCallId, exchangeId);
    const isWhole = await this.#pending.hold<boolean>(llmCallId, (go) => ({
      kind: 'reply',
      moment: `while the ${who} replies`,
      ordinary: { type: 'api.answer', words: `The ${who} ${gist}`, make: () => go(true) },
      detours: [
        { name: 'break', type: 'api.disconnect', words: `The reply of the ${who} breaks off.`, make: () => go(false) },
      ],
    }));
    busy.set(llmCallId, `the ${who}`);
    if (isWhole) return;
    this.#environment.model.rewind(exchangeId);
    throw new TypeError('terminated');
  }

  /** Left alone, `anyModel` answers. Each reply with calls is a detour. */
  async #holdChoice(
    { llmCallId, exchangeId, owner, who }: Asking,
    offered: readonly string[],
  ): Promise<Reply | string> {
    const { trace, profile } = this.#environment;
    const { busy } = this.#pending;
    busy.delete(llmCallId);
    trace.noteOffer(exchangeId, offered);
    const reply = await this.#pending.hold<Reply | string>(llmCallId, (go) => {
      const [answers, textOf] = profile.answersOf(owner);
      const answer = (value: unknown): LiveMove => ({
        type: 'api.answer',
        words: `The ${who} answers: ${quote(value)}`,
        make: () => go(textOf(value)),
      });
      const moveFor = (value: unknown): LiveMove => {
        const calls = (value as Reply).map(([name, input]) => `${name}(${quote(input)})`);
        return {
          type: 'api.tools',
          words: `The ${who} asks for ${calls.join(' and ')}.`,
          make: () => go(value as Reply),
        };
      };
      const menu = profile.repliesOf(owner, offered, () => lastReadIn(trace, profile));
      const detours: Detour[] = menu ? [{ name: 'call', type: 'api.tools', menu, moveFor }] : [];
      if (answers.listed.length + answers.probes.length > 1)
        detours.push({ name: 'answer', type: 'api.answer', menu: menuOf(answers, true), moveFor: answer });
      return { kind: 'choice', moment: `while the ${who} replies`, ordinary: answer(answers.listed[0]), detours };
    });
    trace.noteOffer(exchangeId, []);
    busy.set(llmCallId, `the ${who}`);
    return reply;
  }
}
