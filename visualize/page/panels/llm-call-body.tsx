import { type ReactElement, useMemo } from 'react';
import { textOf } from '../../../src/index.ts';
import { cacheMissOf } from '../model/cache-miss.ts';
import { exchangeOf, latestEvent, promptOf } from '../model/span.ts';
import { Content } from '../parts/content.tsx';
import { Facts } from '../parts/facts.tsx';
import { duration } from '../parts/format.ts';
import { BriefBlock } from './brief-block.tsx';
import { RunAgain } from './run-again.tsx';
import { type SpanProps, usageFacts } from './span-bodies.tsx';
import { WhyTheCacheMissed } from './why.tsx';

export function LlmCallBody(props: SpanProps): ReactElement {
  const { connection, timeline, span } = props;
  const { upTo } = props.moment;
  const call = latestEvent(span, 'llm_call_end', upTo);
  // Until the call has ended, its request may be still to come.
  const known = span.end?.index ?? timeline.entries.length;
  const request = useMemo(() => (known > 0 ? timeline.calls.requestOf(span) : undefined), [timeline, span, known]);
  const miss = useMemo(
    () => call && cacheMissOf([...connection.timelines.values()], timeline, span),
    [connection, timeline, span, call],
  );
  const { whole, shortened, isRebuilt, brief } = request ?? {};
  const exchange = exchangeOf(span);
  // A sub-agent's prompt comes from its parent's tool call, so it cannot be changed here.
  const texts = exchange.parent
    ? {}
    : { prompt: textOf(promptOf(exchange)?.content ?? ''), system: textOf(whole?.system ?? '') };
  return (
    <>
      {call && <RunAgain {...props} texts={texts} />}
      {miss && !miss.wasEmpty && <WhyTheCacheMissed miss={miss} />}
      <Facts
        facts={{
          'Stop reason': call?.stopReason,
          Error: call?.error && `${call.error.code}: ${call.error.message}`,
          'First token': call?.timeToFirstTokenMs == null ? undefined : duration(call.timeToFirstTokenMs),
          ...usageFacts(call?.usage),
          'No hit': miss?.wasEmpty && miss.words,
          Request: call?.requestId && <code>{call.requestId}</code>,
        }}
      />
      {brief && <BriefBlock brief={brief} tools={whole?.tools ?? []} />}
      <Content title="Received" content={call && timeline.calls.replyOf(span)} />
      <Content
        title={isRebuilt ? 'Request, rebuilt from the store' : 'Sent'}
        content={messagesLast(shortened ?? whole)}
      />
      <Content title="Usage, as the API gave it" content={call?.rawUsage} levels={1} />
      <Content title="With what the thread holds" content={shortened && messagesLast(whole)} levels={1} />
    </>
  );
}

/** The tree unfolds along its last field, and the newest message is what a reader wants first. */
function messagesLast(request: object | undefined): object | undefined {
  const { messages, ...settings } = Object(request);
  return request && { ...settings, messages };
}
