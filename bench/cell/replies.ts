import { model, name, type ToolInput } from './world.ts';

/** Network chunks of one event each. A number is a pause in milliseconds. */
export type Reply = (Uint8Array | number)[];

export const REPLY_HEADERS = { 'content-type': 'text/event-stream' };

const INPUT_PIECE = 20;
const encoder = new TextEncoder();

function event(type: string, fields: object = {}): Uint8Array {
  return encoder.encode(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
}

function block(index: number, opening: object, deltas: object[], pauseMs = 0): Reply {
  return [
    event('content_block_start', { index, content_block: opening }),
    ...(pauseMs > 0 ? [pauseMs] : []),
    ...deltas.map((delta) => event('content_block_delta', { index, delta })),
    event('content_block_stop', { index }),
  ];
}

function message(id: string, blocks: Reply, stop_reason: string): Reply {
  const unfinished = { content: [], stop_reason: null, stop_sequence: null };
  const usage = { input_tokens: 10, output_tokens: 1 };
  return [
    event('message_start', { message: { id, type: 'message', role: 'assistant', model, ...unfinished, usage } }),
    ...blocks,
    event('message_delta', { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: 20 } }),
    event('message_stop'),
  ];
}

function textBlock(pieces: string[]): Reply {
  const deltas = pieces.map((text) => ({ type: 'text_delta', text }));
  return block(0, { type: 'text', text: '' }, deltas);
}

export const textReply = (id: string, pieces: string[]): Reply => message(id, textBlock(pieces), 'end_turn');

/** Some text, if there are `pieces`, and then the calls. `pauseMs` is how long the model takes to write each call. */
export function toolReply(id: string, pieces: string[], inputs: ToolInput[], pauseMs: number): Reply {
  const texts = pieces.length > 0 ? [textBlock(pieces)] : [];
  const calls = inputs.map((input, index) => {
    const json = JSON.stringify(input);
    const deltas = Array.from({ length: Math.ceil(json.length / INPUT_PIECE) }, (_, piece) => ({
      type: 'input_json_delta',
      partial_json: json.slice(piece * INPUT_PIECE, (piece + 1) * INPUT_PIECE),
    }));
    return block(texts.length + index, { type: 'tool_use', id: `toolu_${input.id}`, name, input: {} }, deltas, pauseMs);
  });
  return message(id, [...texts, ...calls].flat(), 'tool_use');
}
