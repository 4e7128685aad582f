import type { APIError } from '@anthropic-ai/sdk';
import { createParser } from 'eventsource-parser';
import type { Client } from '../../api/client.ts';
import { checkFields, name } from '../../fields.ts';
import { nodeModule } from '../node-module.ts';
import { type Answer, type CallLine, writeRecording } from './format.ts';
import { PLATFORM_FIELDS, platformOf } from './platform.ts';
import { RequestLog } from './request-log.ts';
import { Secrets } from './secrets.ts';

/** What `record` takes after the client. */
export interface RecordOptions {
  /** More text to keep out of the file, such as a password that a tool returns. */
  secrets?: readonly string[];
}

/** A recording in progress. */
export interface Recorder {
  /** Give it to the agent, and to any sub-agent, in place of your client. */
  client: Client;
  /** Writes every call so far, replacing the file and making its folder. Needs Node. */
  save(file: string | URL): Promise<void>;
}

/** The only response headers that the loop reads, and so the only headers that are kept. */
const KEPT_HEADERS = ['request-id', 'retry-after', 'retry-after-ms', 'x-should-retry'];

const FIELDS = {
  secrets: (value: unknown) =>
    Array.isArray(value) && !value.some(name) ? undefined : 'an array of strings that are not blank',
};

/**
 * Records what goes through a client, for `replay`. The file holds the conversation, and no credentials.
 *
 * @example
 * const recorder = record(new Anthropic());
 * await agent.with({ client: recorder.client }).run('Refund order 7');
 * await recorder.save('test/refund.jsonl');
 */
export function record(client: Client, options: RecordOptions = {}): Recorder {
  if (typeof client?.beta?.messages?.create !== 'function') {
    throw new TypeError('record takes an SDK client, as in record(new Anthropic()).');
  }
  checkFields('record', options, FIELDS);
  const platform = platformOf(client);
  const secrets = new Secrets(options.secrets);
  const requests = new RequestLog();
  const calls: CallLine[] = [];

  const create: Client['beta']['messages']['create'] = (body, requestOptions) => ({
    async asResponse() {
      const call: CallLine = { ...requests.add(secrets.takeFrom(body)), answer: { unanswered: 'aborted' } };
      calls.push(call);
      try {
        const response = await client.beta.messages.create(body, requestOptions).asResponse();
        const answer: Streamed = { headers: keptHeaders(response.headers), events: [], end: 'aborted' };
        call.answer = answer;
        return new Response(tap(response.body ?? new Blob().stream(), answer, requestOptions.signal), response);
      } catch (error) {
        const { status, headers, error: body }: Partial<APIError> = Object(error);
        if (status) call.answer = { headers: keptHeaders(headers), status, body: body ?? null };
        else if (!requestOptions.signal?.aborted) call.answer = { unanswered: 'connection' };
        throw error;
      }
    },
  });

  return {
    client: {
      ...PLATFORM_FIELDS[platform],
      beta: { messages: { create } },
      streamIdleTimeout: client.streamIdleTimeout,
      credentials: client.credentials && true,
    },
    async save(file) {
      secrets.learnClient(client);
      // Every secret is learnt before any is removed: an early call may hold one that only a later call names.
      const learnt = calls.map((call) => ({ ...call, answer: withoutTokens(call.answer, secrets) }));
      const text = writeRecording(
        platform,
        learnt.map(({ answer, ...request }) =>
          secrets.scrub({
            ...request,
            answer: 'events' in answer ? { ...answer, events: secrets.joinDeltas(answer.events) } : answer,
          }),
        ),
      );
      const { mkdir, writeFile } = await nodeModule('node:fs/promises');
      const { dirname } = await nodeModule('node:path');
      await mkdir(typeof file === 'string' ? dirname(file) : new URL('.', file), { recursive: true });
      await writeFile(file, text);
    },
  };
}

type Streamed = Extract<Answer, { events: unknown }>;

/** Passes a stream on as it is read, and notes its events and how it ends. */
function tap(
  body: ReadableStream<Uint8Array>,
  answer: Streamed,
  signal: AbortSignal | null | undefined,
): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  const parser = createParser({
    onEvent({ data }) {
      const event = JSON.parse(data);
      if (event.type !== 'ping') answer.events.push(event);
      if (event.type === 'message_stop' || event.type === 'error') answer.end = undefined;
    },
  });
  const stopShort = (end: Streamed['end']): void => {
    if (answer.end && !signal?.aborted) answer.end = end;
  };
  return new ReadableStream(
    {
      async pull(controller) {
        try {
          const { done, value } = await reader.read();
          if (done) {
            stopShort('cut');
            return controller.close();
          }
          parser.feed(decoder.decode(value, { stream: true }));
          controller.enqueue(value);
        } catch (error) {
          stopShort('disconnect');
          controller.error(error);
        }
      },
      cancel: (reason) => reader.cancel(reason),
    },
    { highWaterMark: 0 },
  );
}

function keptHeaders(headers: Headers | undefined): Record<string, string> {
  return Object.fromEntries([...(headers ?? [])].filter(([header]) => KEPT_HEADERS.includes(header)));
}

/** A refusal's `stop_details` can hold a credit token. */
function withoutTokens(answer: Answer, secrets: Secrets): Answer {
  if (!('events' in answer)) return answer;
  const events = answer.events.map((event) => (event.type === 'message_delta' ? secrets.takeFrom(event) : event));
  return { ...answer, events };
}
