import type { EventOf } from '../../machines/exchange/step.ts';
import { anything, checkFields, name } from '../fields.ts';
import { blocksOf, textOf } from '../history/message.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { ConversationError } from '../store/errors.ts';
import { messageOf } from '../thrown.ts';
import { copied } from '../to-host.ts';
import { type Parsed, parseWith } from '../tools/schema.ts';
import type { AgentConfig } from './config.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';
import type { Opening } from './start-request.ts';

/** Holds an answer to the `output` schema, then to `beforeFinish`. */
export async function reviewAnswer(exchange: LiveExchange, hostCall: HostCall): Promise<EventOf<'reviewed'>> {
  const { ledger } = exchange.chart;
  const parsed = await parseOutput(exchange.config, ledger);
  if (parsed.problem !== undefined) {
    const text = `The answer must be JSON alone, and match the output schema.\n${parsed.problem}`;
    return { type: 'reviewed', objection: { reason: 'invalid_output', text: text.toWellFormed() } };
  }
  const output = parsed.value;
  const { beforeFinish } = exchange.config.hooks;
  if (!beforeFinish || hostCall.isOver) return { type: 'reviewed', output };
  const answer = { text: ledger.text, output, messages: copied(ledger.messages) };
  const verdict = await beforeFinish(answer, hostCall.options(exchange.hostContext));
  if (verdict == null) return { type: 'reviewed', output };
  const fields = { feedback: name, text: anything, output: anything, messages: anything };
  checkFields('What beforeFinish returned', verdict, fields, ['feedback']);
  return { type: 'reviewed', objection: { reason: 'feedback', text: verdict.feedback.toWellFormed() } };
}

/** The parsed answer is no fact, since it need not be JSON. An Exchange that is resumed after its review parses it again. */
export async function withOutput(config: AgentConfig, opening: Opening): Promise<Opening> {
  if (opening.ledger.phase !== 'accepted') return opening;
  const parsed = await parseOutput(config, opening.ledger);
  if (parsed.problem === undefined) return { ...opening, output: parsed.value };
  const message = `The stored answer does not match this agent's output schema.\n${parsed.problem}`;
  throw new ConversationError('invalid_output', message);
}

/** A turn that paused or was cut has several pieces of text, and the JSON is either all of them or the last. */
async function parseOutput({ output }: AgentConfig, { text, messages }: Ledger): Promise<Parsed> {
  if (!output) return { value: undefined };
  const last = blocksOf(messages.at(-1)?.role === 'assistant' ? messages.at(-1)?.content : []);
  let problem = '';
  for (const candidate of [text, textOf(last.slice(last.findLastIndex(({ type }) => type !== 'text') + 1))]) {
    let json: unknown;
    try {
      json = JSON.parse(candidate);
    } catch (error) {
      problem ||= `It is not JSON: ${messageOf(error)}`;
      continue;
    }
    return parseWith(output, json);
  }
  return { problem };
}
