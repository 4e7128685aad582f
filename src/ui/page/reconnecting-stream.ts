import type { UIMessage, UIMessageChunk } from 'ai';
import { type CallMetadata, callMetadataOf, isWaiting, lastStep } from '../messages/call-status.ts';
import type { Chunks, Post, RouteClient } from './route-client.ts';

/**
 * One stream for `useChat`, from as many responses as it takes. Each later one sends the whole message again, in a new step.
 * `continued` is the message that the first adds to.
 */
export function reconnectingStream(route: RouteClient, first: Chunks, post: Post, continued?: UIMessage): Chunks {
  const source = chunksOf(route, first, post, continued);
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await source.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void source.return(undefined).catch(() => {}),
  });
}

async function* chunksOf(
  route: RouteClient,
  first: Chunks,
  post: Post,
  continued?: UIMessage,
): AsyncGenerator<UIMessageChunk> {
  const calls = new Map<string, Partial<CallMetadata>>();
  for (const part of lastStep(continued?.parts ?? []))
    if (part.type === 'dynamic-tool' && !part.state.startsWith('output-'))
      calls.set(part.toolCallId, callMetadataOf(part));
  let messageId = continued?.id;
  for (let stream: Chunks | null = first; stream; calls.clear()) {
    let waiting: string[] | undefined;
    for await (const chunk of untilBroken(stream)) {
      if (chunk.type === 'start') messageId = chunk.messageId;
      if (chunk.type === 'tool-input-available')
        calls.set(chunk.toolCallId, callMetadataOf({ callProviderMetadata: chunk.providerMetadata }));
      else if ('toolCallId' in chunk && chunk.type.startsWith('tool-output-')) calls.delete(chunk.toolCallId);
      const isSuspended = chunk.type === 'finish' && Object(chunk.messageMetadata).stopReason === 'suspended';
      if (isSuspended && ![...calls.values()].some(({ asksUser }) => asksUser)) {
        waiting = [...calls].flatMap(([id, { status }]) => (isWaiting(status) ? id : []));
        break;
      }
      yield chunk;
      if (chunk.type === 'finish' || chunk.type === 'error') return;
    }
    do {
      await route.pause(post.abortSignal);
      stream = await route.open({ ...post, body: { ...post.body, trigger: 'resume', messageId, waiting } });
    } while (!stream && waiting);
  }
}

/** `fetch` reports a lost connection as a `TypeError`, in words that differ by browser. */
async function* untilBroken(stream: Chunks): AsyncGenerator<UIMessageChunk> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  } finally {
    reader.cancel().catch(() => {});
  }
}
