import { inputMessage } from '../../history/input.ts';
import { type Message, textOf } from '../../history/message.ts';
import { withoutThinking } from '../../history/tail.ts';
import type { Fact } from '../../ledger/fact.ts';
import { ConversationError } from '../errors.ts';
import type { Log } from '../log/log.ts';
import type { LogRecord } from '../log/record.ts';
import { replay } from '../log/replay.ts';
import { type Effect, effectsIn, type IsHarmless } from './side-effects.ts';

const MAX_DETAILED = 50;
const MAX_CHARS = 500;

/** The Exchanges that later ones have replaced. They stay in the log, and are in neither the history nor the transcript. */
export function replacedIn(records: readonly LogRecord[]): Set<string> {
  return new Set(records.flatMap((record) => (record.type === 'exchanges_replaced' ? record.exchangeIds : [])));
}

/** The fact that takes the history back to where an Exchange began, and tells the model what has been done since. */
export function replacing(log: Log, exchangeId: string, pastEffects: boolean, isHarmless: IsHarmless): Fact {
  const { records, state } = log;
  const { id } = log.connection;
  const start = log.startOf(exchangeId);
  const name = JSON.stringify(exchangeId);
  if (start < 0 || replacedIn(records).has(exchangeId))
    throw new ConversationError(
      'unknown_exchange',
      `Conversation ${JSON.stringify(id)} has no Exchange ${name} to replace. It may have been replaced already.`,
    );
  const effects = effectsIn(id, records, isHarmless).filter(({ from }) => from > start);
  if (effects.length > 0 && !pastEffects)
    throw new ConversationError(
      'has_side_effects',
      `Exchange ${name} was not replaced, because ${effects[0]?.name} has been called since it began.`,
    );
  const then = replay(id, records.slice(0, start));
  const later = records.slice(start);
  const isSamePrefix = JSON.stringify(then.prefix) === JSON.stringify(state.prefix);
  const messages: Message[] = [
    ...(isSamePrefix ? then.ledger.messages : withoutThinking(then.ledger.messages)),
    // Late results are kept, since one may belong to a call from before the replaced Exchange.
    ...later.flatMap((record) => (record.type === 'notified' ? inputMessage(record.content, 'notification') : [])),
    ...(effects.length > 0 ? [inputMessage(accountOf(effects), 'notification')] : []),
  ];
  const now = state.ledger.messages;
  let keep = 0;
  while (keep < messages.length && JSON.stringify(messages[keep]) === JSON.stringify(now[keep])) keep++;
  return {
    type: 'exchanges_replaced',
    exchangeIds: later.flatMap((record) => (record.type === 'exchange_started' ? record.exchangeId : [])),
    keep,
    tail: messages.slice(keep),
    contextTokens: then.ledger.contextTokens,
  };
}

function accountOf(effects: readonly Effect[]): string {
  const quoted = (value: unknown): string => {
    const json = JSON.stringify(value);
    return json.length > MAX_CHARS ? `${json.slice(0, MAX_CHARS).toWellFormed()}…` : json;
  };
  const lines = effects.slice(-MAX_DETAILED).map(({ name, input, ended }) => {
    const end = ended ? `${ended.outcome}, with the result ${quoted(textOf(ended.result.content ?? ''))}` : 'ran';
    return `- ${name} ${quoted(input)}: ${end}`;
  });
  const earlier = effects.slice(0, -MAX_DETAILED).map(({ name }) => name);
  if (earlier.length > 0) lines.unshift(`- ${earlier.length} earlier calls of ${[...new Set(earlier)].join(', ')}`);
  return [
    'Later turns of this conversation were taken back. These calls had already started in them, and whatever they did stands:',
    ...lines,
  ].join('\n');
}
