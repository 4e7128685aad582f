import { copyJson } from '../json/sendable.ts';
import { messageOf } from '../thrown.ts';
import type { Message } from './message.ts';
import { findViolation } from './rules.ts';
import { applyTailEdit, errorResult, mendTail } from './tail.ts';

const UNKNOWN = 'No result was recorded for this call, so its outcome is unknown: it may have taken effect.';

/** Our own copy of a host's history, with its tail mended. Throws, naming the message, if the API would refuse it. */
export function adoptHistory(history: readonly Message[]): Message[] {
  if (!Array.isArray(history)) throw new TypeError('`messages` must be an array, such as `result.messages`.');
  let messages = history.map(copyMessage);
  const found = findViolation(messages);
  if (!found) return mended(messages);
  try {
    messages = mended(messages);
  } catch {
    throw refusal(found);
  }
  const remaining = findViolation(messages);
  if (remaining) throw refusal(remaining);
  return messages;
}

function copyMessage(message: Message, index: number): Message {
  try {
    const copy = copyJson(message);
    // A reply pushed straight from the SDK carries fields that a request may not.
    return copy?.role === 'assistant' && 'usage' in copy ? { role: 'assistant', content: copy.content } : copy;
  } catch (error) {
    throw refusal({ index, problem: `is not JSON: ${messageOf(error)}` });
  }
}

function mended(messages: Message[]): Message[] {
  const edit = mendTail(messages, (call) => errorResult(call, UNKNOWN));
  return edit ? applyTailEdit(messages, edit) : messages;
}

function refusal({ index, problem }: { index: number; problem: string }): TypeError {
  return new TypeError(`The API would refuse the history: messages[${index}] ${problem}`);
}
