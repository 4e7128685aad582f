import type Anthropic from '@anthropic-ai/sdk';
import { type Agent, type AgentOptions, createAgent, type Usage } from 'turnchart';

type Options = Omit<AgentOptions, 'client' | 'model'>;

/** What one check works with. It makes agents with tight limits, and notes what they send and spend. */
export class Probe {
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  /** As it went on the wire. */
  lastRequest: Anthropic.Beta.MessageCreateParams | undefined;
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

  agent(options: Options = {}): Agent<unknown, undefined> {
    return createAgent({
      client: this.#client,
      model: this.#model,
      maxTokens: 2000,
      maxTurns: 3,
      retry: { attempts: 2, maxDelayMs: 10_000 },
      stallTimeoutMs: 60_000,
      instrument: () => ({
        onEvent: (event) => event.type === 'llm_call_end' && add(this.usage, event.usage),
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
