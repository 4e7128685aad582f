import type Anthropic from '@anthropic-ai/sdk';
import { type Agent, type AgentOptions, createAgent, type Usage } from 'turnchart';

/** What one check works with. It makes agents with tight limits, and notes what they send and spend. */
export class Probe {
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  /** As it went on the wire. */
  lastRequest: Anthropic.Beta.MessageCreateParams | undefined;
  /** The reason for each mend of a history. */
  readonly mends: string[] = [];
  readonly #client: Anthropic;
  readonly #model: string;

  constructor(client: Anthropic, model: string) {
    this.#model = model;
    this.#client = client.withOptions({
      middleware: [
        (request, next) => {
          this.lastRequest = JSON.parse(String(request.body));
          return next(request);
        },
      ],
    });
  }

  get lastBlocks(): Anthropic.Beta.BetaContentBlockParam[] {
    return (this.lastRequest?.messages ?? []).flatMap(({ content = [] }) =>
      typeof content === 'string' ? [{ type: 'text', text: content }] : content,
    );
  }

  agent<Output = undefined>(options: Partial<AgentOptions<unknown, Output>> = {}): Agent<unknown, Output> {
    return createAgent({
      client: this.#client,
      model: this.#model,
      maxTokens: 2000,
      maxTurns: 3,
      retry: { attempts: 2, maxDelayMs: 10_000 },
      stallTimeoutMs: 60_000,
      instrument: () => ({
        onEvent: (event) => {
          if (event.type === 'llm_call_end') add(this.usage, event.usage);
          if (event.type === 'history_mended') this.mends.push(event.reason);
        },
        around: (_, run) => run(),
      }),
      ...options,
    });
  }
}

export function add(total: Usage, more: Usage): Usage {
  for (const key of Object.keys(total) as (keyof Usage)[]) total[key] += more[key];
  return total;
}
