// The least that a loop over the SDK's own stream can do. It handles no error, and is no peer.
import type Anthropic from '@anthropic-ai/sdk';
import * as z from 'zod';
import { description, maxTokens, model, name, type Prepare, prompt } from '../cell/world.ts';
import { clientFor } from './client.ts';
import { inputSchema } from './input-schema.ts';

const tools = [{ name, description, input_schema: { ...z.toJSONSchema(inputSchema), type: 'object' as const } }];

export const prepare: Prepare = (world) => {
  const client = clientFor(world);
  return async (onText) => {
    const messages: Anthropic.MessageParam[] = [{ role: 'user', content: prompt }];
    while (true) {
      const calls: Anthropic.ToolUseBlockParam[] = [];
      let text = '';
      let json = '';
      for await (const event of await client.messages.create({
        model,
        max_tokens: maxTokens,
        tools,
        messages,
        stream: true,
      })) {
        if (event.type === 'content_block_delta') {
          if (event.delta.type === 'text_delta') {
            text += event.delta.text;
            onText(event.delta.text);
          }
          if (event.delta.type === 'input_json_delta') json += event.delta.partial_json;
        } else if (event.type === 'content_block_start' && event.content_block.type === 'tool_use') {
          calls.push(event.content_block);
          json = '';
        } else if (event.type === 'content_block_stop') {
          const call = calls.at(-1);
          if (call) call.input = JSON.parse(json);
        }
      }
      if (calls.length === 0) return;
      const results = calls.map(async ({ id, input }) => ({
        type: 'tool_result' as const,
        tool_use_id: id,
        content: await world.runTool(inputSchema.parse(input)),
      }));
      const content = text ? [{ type: 'text' as const, text }, ...calls] : calls;
      messages.push({ role: 'assistant', content }, { role: 'user', content: await Promise.all(results) });
    }
  };
};
