import { type Reply, textReply, toolReply } from './replies.ts';

/** What the model and the tool do in one Exchange. It is JSON, so that it can be handed to another process. */
export interface Workload {
  /** How many calls each reply asks for. A text reply follows the last. */
  widths?: number[];
  deltas?: number;
  inputChars?: number;
  resultChars?: number;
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
}

export interface Script {
  replyTo(request: number): Reply;
  requests: number;
  toolCalls: number;
  input: string;
  result: string;
  text: string;
}

const LINE = 'const greeting = "hello, world"; // one line of a source file\n';
const WORD = 'word ';

const sourceText = (chars: number): string => ''.padEnd(chars, LINE);

export function scriptOf(workload: Workload): Script {
  const { widths = [], deltas = 1, inputChars = 12, resultChars = 2, pauseMs = 0, live = 1 } = workload;
  const data = sourceText(inputChars);
  let toolCalls = 0;
  const replies = widths.map((length, round) => {
    const inputs = Array.from({ length }, () => ({ id: toolCalls++, data }));
    return toolReply(`msg_${round}`, inputs, pauseMs);
  });
  replies.push(textReply(`msg_${widths.length}`, Array(deltas).fill(WORD)));
  return {
    replyTo: (request) => replies[Math.floor(request / live) % replies.length] as Reply,
    requests: replies.length,
    toolCalls,
    input: data,
    result: sourceText(resultChars),
    text: WORD.repeat(deltas),
  };
}
