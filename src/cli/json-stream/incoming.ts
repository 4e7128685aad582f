import * as z from 'zod';
import { checkPrompt, type Prompt } from '../../index.ts';
import { excerpt } from '../../printable.ts';
import { messageOf } from '../../thrown.ts';
import { linesOf, TOO_LONG } from './lines.ts';

/** The API refuses a larger request. */
export const MAX_LINE_BYTES = 32 * 2 ** 20;

const content = z.custom<Prompt>().superRefine((value, context) => {
  try {
    checkPrompt(value);
  } catch (error) {
    context.addIssue(messageOf(error).replace(/\.$/, ''));
  }
});

const SCHEMAS = {
  message: z.object({
    type: z.literal('message'),
    msg_id: z.string(),
    content,
    // A message that lost its attachments without a word would get a wrong answer.
    files: z.array(z.unknown()).max(0, 'is not supported: send image or document blocks in `content`').nullish(),
  }),
  stop: z.object({ type: z.literal('stop') }),
  ping: z.object({ type: z.literal('ping') }),
  tool_approve: z.object({
    type: z.literal('tool_approve'),
    call_id: z.string(),
    scope: z.enum(['once', 'always']).nullish(),
  }),
  tool_deny: z.object({ type: z.literal('tool_deny'), call_id: z.string(), reason: z.string().nullish() }),
  provide_result: z
    .object({
      type: z.literal('provide_result'),
      call_id: z.string(),
      output: z.unknown().optional(),
      error: z.string().nullish(),
    })
    // `null` is a valid output, and also what many languages write for a field that is not set.
    .refine(({ output, error }) => (error == null ? output !== undefined : output == null), {
      path: ['output'],
      error: 'give either `output` or `error`',
    }),
  workflow_event: z.object({
    type: z.literal('workflow_event'),
    event_id: z.string().nullish(),
    event: z.looseObject({ type: z.string() }),
  }),
  set_mode: z.object({ type: z.literal('set_mode'), mode: z.literal('default') }),
};

/** A line from the host, or what is wrong with it. */
export type IncomingLine =
  z.output<(typeof SCHEMAS)[keyof typeof SCHEMAS]> | { type: 'invalid'; msg_id: string | null; problem: string };

const utf8 = new TextDecoder('utf-8', { fatal: true });

export async function* incomingLines(input: AsyncIterable<Uint8Array>): AsyncGenerator<IncomingLine> {
  for await (const bytes of linesOf(input, MAX_LINE_BYTES)) {
    const line =
      bytes === TOO_LONG ? invalid(`The line is over ${MAX_LINE_BYTES} bytes, and was skipped.`) : decode(bytes);
    if (line) yield line;
  }
}

function decode(bytes: Uint8Array): IncomingLine | undefined {
  let value: unknown;
  try {
    const text = utf8.decode(bytes);
    if (!text.trim()) return undefined;
    value = JSON.parse(text);
  } catch (error) {
    return invalid(`The line is not JSON in UTF-8: ${messageOf(error)}`);
  }
  const { type, msg_id } = Object(value);
  const types = Object.keys(SCHEMAS).join(', ');
  if (typeof type !== 'string') return invalid(`A line must be an object whose \`type\` is one of ${types}.`, msg_id);
  if (!Object.hasOwn(SCHEMAS, type))
    return invalid(`The type "${excerpt(type)}" is not supported. Use one of ${types}.`, msg_id);
  const { data, error } = SCHEMAS[type as keyof typeof SCHEMAS].safeParse(value);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `\`${path.join('.')}\`: ${message}`);
  return invalid(`Bad ${type} line. ${problems.join('; ')}.`, msg_id);
}

function invalid(problem: string, msgId?: unknown): IncomingLine {
  return { type: 'invalid', msg_id: typeof msgId === 'string' ? msgId : null, problem };
}
