import type { ScriptedCall } from '../fake/script.ts';

const encoder = new TextEncoder();

/** As much of a response as the loop reads, with a whole message in one chunk. Web streams cost more than the loop does. */
export async function respondWith(model: string, reply: Promise<(string | ScriptedCall)[]>): Promise<Response> {
  const content = (await reply).map((part) =>
    typeof part === 'string'
      ? { type: 'text', text: part }
      : { type: 'tool_use', id: part.id, name: part.tool, input: part.input },
  );
  const stop_reason = content[0]?.type === 'text' ? 'end_turn' : 'tool_use';
  const message = { model, role: 'assistant', content, stop_reason, usage: { input_tokens: 10, output_tokens: 5 } };
  const chunks = [encoder.encode(JSON.stringify(message))];
  const reader = { read: async () => ({ done: chunks.length === 0, value: chunks.pop() }), cancel: async () => {} };
  return { headers: new Map(), body: { getReader: () => reader } } as unknown as Response;
}
