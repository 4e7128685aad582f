import type { BetaJSONOutputFormat } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type * as z from 'zod';
import { messageOf } from '../history/json.ts';
import { jsonSchemaOf } from './schema.ts';
import { strictSubsetOf } from './strict.ts';

/** An agent's `output` as the API is told of it. Throws if the API would refuse it. */
export function formatOf(output: z.core.$ZodType): BetaJSONOutputFormat {
  try {
    return { type: 'json_schema', schema: strictSubsetOf(jsonSchemaOf(output)) };
  } catch (cause) {
    throw new TypeError(
      `createAgent: the API cannot take the \`output\` schema (${messageOf(cause)}). Give each field a name and a JSON type.`,
      { cause },
    );
  }
}
