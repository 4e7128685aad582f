import type { Client } from '../../api/client.ts';
import { copyJson } from '../../json/sendable.ts';
import { SealedClient } from '../fake/fake-api.ts';
import type { Interruption } from '../fake/script.ts';
import { eventStream, wait } from '../fake/wire.ts';
import { nodeModule } from '../node-module.ts';
import { describeDifference, differences } from './diff.ts';
import { type Answer, type RecordedCall, readRecording, requestOf } from './format.ts';
import { PLATFORM_FIELDS } from './platform.ts';
import { Secrets } from './secrets.ts';
import { unmarked } from './unmarked.ts';

/** A recording, served offline. */
export interface Replay {
  /** Answers each recorded request once. Any other request fails, with a diff against the closest one. */
  client: Client;
  /** Throws if a request diverged, or a recorded one was never sent. */
  finish(): void;
}

const MAX_DIFFERENCES = 5;

/**
 * Opens a file that `record` wrote. Needs Node.
 *
 * @example
 * const { client, finish } = await replay('test/refund.jsonl');
 * await agent.with({ client }).run('Refund order 7');
 * finish();
 */
export async function replay(file: string | URL): Promise<Replay> {
  const { readFile } = await nodeModule('node:fs/promises');
  const { platform, calls } = readRecording(new TextDecoder().decode(await readFile(file)), String(file));
  const unused = new Set(calls);
  let divergence: Error | undefined;
  let refreshesTokens = false;

  /** Sub-agents that run side by side may ask in another order than they did, so any unused call can match. */
  function find(request: { messages: unknown[] }): RecordedCall | undefined {
    const sent = unmarked(request);
    for (const call of unused) {
      if (call.history.length !== request.messages.length) continue;
      if (differences(unmarked(requestOf(call)), sent).next().done) return call;
    }
    return undefined;
  }

  function explain(request: { messages: unknown[] }): string {
    const opening = `Request ${calls.length - unused.size + 1} is not in the recording ${file}`;
    const advice = 'If the change is meant, record it again.';
    const secrets = new Secrets();
    const sent = secrets.scrub(secrets.takeFrom(request));
    const [closest] = [...unused]
      .filter((call, index) => index === 0 || call.history.length === sent.messages.length)
      .map((call) => ({ call, found: [...differences(unmarked(requestOf(call)), unmarked(sent))] }))
      .sort((a, b) => a.found.length - b.found.length);
    if (!closest) return `${opening}, which ends after ${calls.length} call(s). ${advice}`;
    const { call, found } = closest;
    return [
      `${opening}. It differs from call ${calls.indexOf(call) + 1}:`,
      ...found.slice(0, MAX_DIFFERENCES).map(describeDifference),
      ...(found.length > MAX_DIFFERENCES ? [`  and in ${found.length - MAX_DIFFERENCES} more place(s)`] : []),
      advice,
    ].join('\n');
  }

  const create: Client['beta']['messages']['create'] = (body, options) => {
    const request = copyJson(body);
    // A sub-agent's failure reaches its parent as a tool's error. The parent then fails too, with the first diff.
    const call = divergence ? undefined : find(request);
    if (!call) {
      divergence ??= new Error(explain(request));
      throw divergence;
    }
    unused.delete(call);
    const { answer } = call;
    const isRetried = !('events' in answer && !answer.end) && find(request) !== undefined;
    if ('status' in answer && answer.status === 401) refreshesTokens = isRetried;
    const client = new SealedClient({
      baseURL: 'http://replay.invalid',
      fetch: (_, init) => respond(answer, isRetried, init?.signal ?? new AbortController().signal),
    });
    return client.beta.messages.create(body, options);
  };

  return {
    client: {
      ...PLATFORM_FIELDS[platform],
      beta: { messages: { create } },
      // The loop sends a request again after a 401 only for a client that has credentials to refresh.
      get credentials() {
        return refreshesTokens;
      },
    },
    finish() {
      if (divergence) throw divergence;
      const [first] = unused;
      if (!first) return;
      throw new Error(
        `${unused.size} of the ${calls.length} call(s) in the recording ${file} were never made, starting with call ${calls.indexOf(first) + 1}.`,
      );
    },
  };
}

/** Where the recorded client gave up waiting and tried again, the wait is cut short. */
async function respond(answer: Answer, isRetried: boolean, signal: AbortSignal): Promise<Response> {
  if ('unanswered' in answer) {
    if (answer.unanswered === 'aborted' && !isRetried) await wait({ fault: 'stall' }, signal);
    throw new TypeError('fetch failed', { cause: new Error('Recorded connection failure') });
  }
  if ('status' in answer) {
    const headers = { ...answer.headers, ...(isRetried && { 'retry-after-ms': '0' }) };
    return Response.json(answer.body ?? null, { status: answer.status, headers });
  }
  const { events, end, headers } = answer;
  const hangUp = isRetried ? 'disconnect' : 'stall';
  const ending: Interruption[] = end ? [{ fault: end === 'aborted' ? hangUp : end }] : [];
  const body = eventStream([...events, ...ending], { signal, onComplete() {}, onEnd() {} }, {});
  return new Response(body, { headers: { ...headers, 'content-type': 'text/event-stream' } });
}
