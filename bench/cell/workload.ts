import { type Reply, textReply, toolReply } from './replies.ts';
import type { ToolInput } from './world.ts';

/** What the model and the tool do in one Exchange. It is JSON, so that it can be handed to another process. */
export interface Workload {
  /** How many calls each reply asks for. A text reply follows the last. */
  widths?: number[];
  /** How many text deltas the last reply has. */
  deltas?: number;
  /** Every reply has that many deltas, and they are prose with punctuation, not one plain word. */
  narrates?: boolean;
  inputChars?: number;
  /** The sizes of the results, taken in rotation. */
  resultChars?: number[];
  /** How long the model takes to write each call. */
  pauseMs?: number;
  /** How long each call runs, by its position. */
  toolMs?: number[];
  /** How many Exchanges go in step: all send their first request before any sends its second. */
  live?: number;
  /** How many Exchanges run one after another, where the meter does not decide that. */
  repeats?: number;
  thread?: boolean;
  readOnly?: boolean;
  needsApproval?: boolean;
}

export interface Script {
  replyTo(request: number): Reply;
  requests: number;
  input: string;
  /** The result of each call, by the `id` in its input. No two are alike, or a loop could take the work for stuck. */
  results: string[];
  /** The text of each reply that has some. */
  texts: string[];
}

const LINE = 'const greeting = "hello, world"; // one line of a source file\n';
const WORD = 'word ';
const PROSE =
  'I will read the `parser` module first — the failing test says "unexpected token" on line 12.\n\n' +
  'That suggests the lexer drops a character after an escape, so I want to compare both branches before I edit.\n' +
  '- Check how the tokens are counted\n- Run the tests again, and see whether anything else depends on it.';
/** A word or two each, as a model streams them. Some need escapes in JSON, and one is not ASCII. */
const PROSE_PIECES = PROSE.match(/\s*\S{1,4}\s\S+|\s*\S+/g) as string[];

const sourceText = (chars: number): string => ''.padEnd(chars, LINE);

const inRotation = <T>(items: T[], position: number): T => items[position % items.length] as T;

export function scriptOf(workload: Workload): Script {
  const { widths = [], deltas = 1, narrates, inputChars = 12, resultChars = [2], pauseMs = 0, live = 1 } = workload;
  const data = sourceText(inputChars);
  const results: string[] = [];
  const nextCall = (): ToolInput => {
    const id = results.length;
    results.push(`${id}:`.padEnd(inRotation(resultChars, id), LINE));
    return { id, data };
  };
  const texts: string[] = [];
  const nextText = (): string[] => {
    const pieces = Array.from({ length: deltas }, (_, index) =>
      narrates ? inRotation(PROSE_PIECES, texts.length + index) : WORD,
    );
    texts.push(pieces.join(''));
    return pieces;
  };
  const replies = widths.map((length, round) =>
    toolReply(`msg_${round}`, narrates ? nextText() : [], Array.from({ length }, nextCall), pauseMs),
  );
  replies.push(textReply(`msg_${widths.length}`, nextText()));
  return {
    replyTo: (request) => inRotation(replies, Math.floor(request / live)),
    requests: replies.length,
    input: data,
    results,
    texts,
  };
}
