import * as z from 'zod';
import { isObject } from '../../json/is-object.ts';
import { copyJson } from '../../json/sendable.ts';
import { messageOf } from '../../thrown.ts';
import { PLATFORM_FIELDS, type Platform } from './platform.ts';

const FORMAT = 'turnchart-recording';
const VERSION = 1;

const count = z.int().nonnegative();
const answerSchema = z.union([
  z.strictObject({
    headers: z.record(z.string(), z.string()),
    events: z.array(z.looseObject({ type: z.string() })),
    /** Set if the stream stopped short: at an end of file, at a broken socket, or because the client hung up. */
    end: z.enum(['cut', 'disconnect', 'aborted']).optional(),
  }),
  z.strictObject({ headers: z.record(z.string(), z.string()), status: z.int().min(300).max(599), body: z.unknown() }),
  z.strictObject({ unanswered: z.enum(['connection', 'aborted']) }),
]);
const callSchema = z.strictObject({
  /** The earlier call whose request this one is written against, counted from 1. 0 is none. */
  base: count,
  /** The fields that differ from the base's. */
  set: z.record(z.string(), z.unknown()),
  unset: z.array(z.string()),
  /** How many of the base's messages come before `messages`. */
  keep: count,
  messages: z.array(z.unknown()),
  answer: answerSchema,
});

/** What came back for one request. */
export type Answer = z.infer<typeof answerSchema>;

/** One line of a recording. It holds only what its request adds to an earlier one, so a file grows linearly. */
export type CallLine = z.infer<typeof callSchema>;

/** A history as a list that shares its start with other histories. */
interface History {
  length: number;
  last?: unknown;
  before?: History;
}

/** A call as it was read. */
export interface RecordedCall {
  fields: Record<string, unknown>;
  history: History;
  answer: Answer;
}

export function requestOf({ fields, history }: RecordedCall): Record<string, unknown> {
  const messages: unknown[] = [];
  for (let at = history; at.before; at = at.before) messages.push(at.last);
  return { ...fields, messages: messages.reverse() };
}

export function writeRecording(platform: Platform, calls: readonly CallLine[]): string {
  const header = {
    format: FORMAT,
    version: VERSION,
    calls: calls.length,
    ...(platform !== 'anthropic' && { platform }),
  };
  return [header, ...calls].map((line) => `${JSON.stringify(line)}\n`).join('');
}

/** Throws unless `text` is a whole recording that this version can read. */
export function readRecording(text: string, file: string): { platform: Platform; calls: RecordedCall[] } {
  const [first = '', ...lines] = text.trimEnd().split('\n');
  const { calls: expected, platform = 'anthropic' } = readHeader(first, file);
  const damaged = (problem: string): Error =>
    new Error(`The recording ${file} is damaged: ${problem}. Restore it, or record it again.`);
  if (!Object.hasOwn(PLATFORM_FIELDS, platform as string)) throw damaged(`its platform is ${JSON.stringify(platform)}`);
  const calls: RecordedCall[] = [];
  for (const [index, line] of lines.entries()) {
    try {
      if (line.trim()) calls.push(readCall(line, calls));
    } catch (error) {
      throw damaged(`line ${index + 2} cannot be read (${messageOf(error)})`);
    }
  }
  if (calls.length !== expected) throw damaged(`it should hold ${expected} call(s), and holds ${calls.length}`);
  return { platform: platform as Platform, calls };
}

function readHeader(line: string, file: string): Record<string, unknown> {
  let header: unknown;
  try {
    header = JSON.parse(line);
  } catch {
    // Reported below, like any other first line that is no header.
  }
  if (!isObject(header) || header.format !== FORMAT) {
    throw new Error(`${file} is not a recording: it does not begin with the UTF-8 header line that record() writes.`);
  }
  if (header.version !== VERSION) {
    throw new Error(
      `The recording ${file} has format version ${JSON.stringify(header.version)}, and this turnchart reads version ${VERSION}. Upgrade turnchart, or record it again.`,
    );
  }
  return header;
}

function readCall(line: string, earlier: readonly RecordedCall[]): RecordedCall {
  const { data, error } = callSchema.safeParse(copyJson(JSON.parse(line)));
  if (error) throw new Error(z.prettifyError(error).replaceAll(/\s+/g, ' '));
  const base = data.base === 0 ? { fields: {}, history: { length: 0 } } : earlier[data.base - 1];
  if (!base || data.keep > base.history.length) throw new Error('it builds on a request that is not there');
  let history: History = base.history;
  while (history.before && history.length > data.keep) history = history.before;
  for (const last of data.messages) history = { length: history.length + 1, last, before: history };
  const kept = Object.entries(base.fields).filter(([field]) => !data.unset.includes(field));
  return { fields: { ...Object.fromEntries(kept), ...data.set }, history, answer: data.answer };
}
