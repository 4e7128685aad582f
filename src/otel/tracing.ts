import { type Attributes, type TracerProvider, trace } from '@opentelemetry/api';
import { checkFields, flag, object, text, withMethods } from '../fields.ts';
import type { Instrument } from '../index.ts';
import { ExchangeSpans } from './exchange-spans.ts';

/** What `tracing` takes. */
export interface TracingOptions {
  /** The agent's name, for `gen_ai.agent.name` and the name of its span. */
  name?: string;
  /** Records prompts, guidance, answers, what tools take and give, a workflow's context, and error messages. Off by default. */
  content?: boolean;
  /** Put on every span. They can replace `gen_ai.provider.name`, which is `anthropic`. */
  attributes?: Attributes;
  /** The globally registered provider by default. */
  tracerProvider?: TracerProvider;
}

const FIELDS = {
  name: text,
  content: flag,
  attributes: object,
  tracerProvider: withMethods('a TracerProvider', ['getTracer']),
};

/**
 * An agent's `instrument` that gives a span to each Exchange, LlmCall and tool call, by the GenAI conventions.
 *
 * @example
 * const agent = createAgent({ client, model: 'claude-sonnet-5-6', instrument: tracing({ name: 'support' }) });
 */
export function tracing(options: TracingOptions = {}): () => Instrument {
  checkFields('tracing', options, FIELDS);
  return () => new ExchangeSpans((options.tracerProvider ?? trace).getTracer('turnchart'), options);
}
