import type { Prompt } from '../../index.ts';
import { isObject } from '../../json/is-object.ts';
import { copyJson } from '../../json/sendable.ts';
import { lastStep } from '../messages/call-status.ts';
import { blockOf, MAX_MESSAGE } from './files.ts';
import { Refusal } from './refusal.ts';

/** Part of a body. Nothing is known of its fields. */
export type Untrusted = Record<string, unknown>;

/** What an edit and a regeneration carry if they come from `chatTransport`. */
export interface Replacement {
  /** The same each time that one request is sent again. */
  requestId?: string;
  /** The ids of the messages that the page has had. */
  seen?: string[];
}

/** What a browser asks for. */
export type ChatRequest =
  | { type: 'send'; id: string | undefined; prompt: Prompt }
  | ({ type: 'edit'; id: string; prompt: Prompt } & Replacement)
  | ({ type: 'regenerate'; id: string | undefined; last: Untrusted | undefined } & Replacement)
  | { type: 'answer'; parts: Untrusted[] }
  | { type: 'resume'; id: string | undefined; waiting: string[] | undefined }
  | { type: 'stop' };

const TOO_LARGE = 'The message is too large. Send less than 22 MB at a time.';
const TRIGGERS = ['submit-message', 'regenerate-message', 'resume', 'resume-stream', 'stop'];

/** Reads one message of a body: the last, or the assistant's message that `messageId` names. The rest is never looked at. */
export function readRequest(body: unknown): ChatRequest {
  const { trigger = 'submit-message', messages, messageId, requestId: given, waiting } = Object(body) as Untrusted;
  if (!isObject(body) || !TRIGGERS.includes(trigger as string))
    throw new Refusal(400, `The request must be an object whose \`trigger\` is one of ${TRIGGERS.join(', ')}.`);
  if (trigger === 'stop') return { type: 'stop' };
  const id = idIn(messageId);
  if (trigger === 'resume' || trigger === 'resume-stream') return { type: 'resume', id, waiting: stringsIn(waiting) };
  const requestId = typeof given === 'string' && /^[\w-]{2,64}$/.test(given) ? given : undefined;
  const seen = stringsIn(body.seen);
  // The AI SDK's guide to sending only the last message names it `message`.
  const all = objectsIn(messages ?? (body.message && [body.message]));
  const last = all.at(-1);
  if (trigger === 'regenerate-message') return { type: 'regenerate', id, last, requestId, seen };
  const message = all.findLast((each) => id !== undefined && each.id === id && each.role === 'assistant') ?? last;
  if (message?.role === 'assistant') return { type: 'answer', parts: bounded(lastStep(objectsIn(message.parts))) };
  return id === undefined ? newMessage(message) : { ...newMessage(message), type: 'edit', id, requestId, seen };
}

export function newMessage(message: Untrusted | undefined): Extract<ChatRequest, { type: 'send' }> {
  if (message?.role !== 'user' || !Array.isArray(message.parts))
    throw new Refusal(400, "The request has no new message: its `messages` must end with a user's.");
  return { type: 'send', id: idIn(message.id), prompt: promptIn(message.parts.map(Object)) };
}

function promptIn(parts: Untrusted[]): Prompt {
  const size = parts.reduce((sum, { url, text = url }) => sum + (typeof text === 'string' ? text.length : 0), 0);
  if (size > MAX_MESSAGE) throw new Refusal(413, TOO_LARGE);
  const files = parts.filter(({ type }) => type === 'file').map(blockOf);
  const texts = parts.flatMap(({ type, text }) => {
    if (type === 'text' && typeof text === 'string') return text;
    if (type === 'file') return [];
    throw new Refusal(400, 'A message can hold only text and files.');
  });
  const text = texts.join('\n').toWellFormed();
  if (files.length > 0) return text.trim() ? [...files, { type: 'text', text }] : files;
  if (!text.trim()) throw new Refusal(400, 'The message is blank. Send some text or a file.');
  return text;
}

/** The results and reasons in an answer go into the store, so they have a message's limit. */
function bounded(parts: Untrusted[]): Untrusted[] {
  let copy: Untrusted[];
  try {
    copy = copyJson(parts);
  } catch {
    throw new Refusal(400, 'The message is nested too deeply.');
  }
  if (JSON.stringify(copy).length > MAX_MESSAGE) throw new Refusal(413, TOO_LARGE);
  return copy;
}

/** An id goes into the store, and into whatever the host logs. */
function idIn(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value === 'string' && /^[!-~]{1,300}$/.test(value)) return value;
  throw new Refusal(400, "A message's id must be 1 to 300 ASCII characters, with no spaces.");
}

function objectsIn(value: unknown): Untrusted[] {
  return Array.isArray(value) ? value.map(Object) : [];
}

function stringsIn(value: unknown): string[] | undefined {
  return Array.isArray(value) ? value.filter((each) => typeof each === 'string') : undefined;
}
