import type { BetaJSONOutputFormat } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type * as z from 'zod';
import { messageOf } from '../thrown.ts';
import { jsonSchemaOf } from './schema.ts';
import { strictSubsetOf } from './strict.ts';

/** An agent may be made for each request, while its zod schema, which never changes, is made once. */
const formats = new WeakMap<z.core.$ZodType, BetaJSONOutputFormat>();

/** An agent's `output` as the API is told of it. Throws if the API would refuse it. */
export function formatOf(output: z.core.$ZodType): BetaJSONOutputFormat {
  try {
    const format = formats.get(output) ?? { type: 'json_schema', schema: strictSubsetOf(jsonSchemaOf(output)) };
    formats.set(output, format);
    return format;
  } catch (cause) {
    throw new TypeError(
      `createAgent: the API cannot take the \`output\` schema (${messageOf(cause)}). Give each field a name and a JSON type.`,
      { cause },
    );
  }
}
