import { type ReactElement, useMemo } from 'react';
import type { Usage } from '../../../src/ledger/usage.ts';
import { repliesIn, requestOf } from '../../trace/calls.ts';
import { inputOf, promptOf, type Span, seen, statusOf } from '../model/spans.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { Badge } from '../parts/badge.tsx';
import { Block, Facts } from '../parts/facts.tsx';
import { duration } from '../parts/format.ts';
import { JsonTree } from '../parts/json-tree.tsx';
import { LongText } from '../parts/long-text.tsx';
import { elapsed } from './waterfall-row.tsx';

interface SpanProps {
  timeline: Timeline;
  moment: Moment;
  span: Span;
}

/** What is known of a span at the step in view. */
export function SpanDetails({
  timeline,
  moment,
  span,
  onSeek,
}: SpanProps & { onSeek(step: number): void }): ReactElement {
  const { start, end } = span;
  const status = statusOf(span, moment.upTo);
  const Body = BODIES[span.kind];
  return (
    <>
      <div className="summary">
        <Badge status={status} />
        <span className="faint">{status !== 'not_yet' && duration(elapsed(span, moment))}</span>
        <button type="button" className="link" onClick={() => onSeek(timeline.stepOf(start.index))}>
          Go to start
        </button>
        {end && (
          <button type="button" className="link" onClick={() => onSeek(timeline.stepOf(end.index))}>
            Go to end
          </button>
        )}
      </div>
      {status !== 'not_yet' && <Body timeline={timeline} moment={moment} span={span} />}
    </>
  );
}

const BODIES: Record<Span['kind'], (props: SpanProps) => ReactElement | undefined> = {
  exchange: ExchangeBody,
  turn: TurnBody,
  llmCall: LlmCallBody,
  backoff: BackoffBody,
  mend: MendBody,
  tool: ToolBody,
};

function ExchangeBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const { kind, conversationId } = seen(span, 'exchange_start', upTo) ?? {};
  const { turns, toolCalls, usage, error, text } = seen(span, 'exchange_end', upTo)?.result ?? {};
  const about = { Id: <code>{span.exchangeId}</code>, Conversation: conversationId, Kind: kind };
  return (
    <>
      <Facts facts={{ ...about, Turns: turns, 'Tool calls': toolCalls, ...usageFacts(usage), Error: error?.message }} />
      <Content title="Answer" content={text || undefined} />
    </>
  );
}

function TurnBody({ span }: SpanProps): ReactElement | undefined {
  const input = promptOf(span);
  return input && <Content title={input.source} content={input.content} />;
}

function BackoffBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const { attempt, delayMs = 0, model, error } = seen(span, 'retry', upTo) ?? {};
  return <Facts facts={{ Cause: error?.message, Wait: duration(delayMs), 'Next attempt': attempt, Model: model }} />;
}

function MendBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const { reason, change } = seen(span, 'history_mended', upTo) ?? {};
  return <Facts facts={{ Reason: reason, Change: change }} />;
}

function LlmCallBody({ timeline: { entries }, span, moment: { upTo } }: SpanProps): ReactElement {
  const call = seen(span, 'llm_call_end', upTo);
  const { exchangeId, subject } = span;
  // Until the call has ended, its request and its reply may be still to come.
  const known = span.end?.index ?? entries.length;
  const [request, blocks] = useMemo(() => {
    const past = entries.slice(0, known);
    const sent = requestOf(past, exchangeId, subject);
    // The tree unfolds along its last field, and the newest message is what a reader wants first.
    const { messages, ...settings } = Object(sent);
    return [sent && { ...settings, messages }, repliesIn(past).get(subject)];
  }, [entries, known, exchangeId, subject]);
  return (
    <>
      <Facts
        facts={{
          'Stop reason': call?.stopReason,
          Error: call?.error && `${call.error.code}: ${call.error.message}`,
          'First token': call?.timeToFirstTokenMs == null ? undefined : duration(call.timeToFirstTokenMs),
          ...usageFacts(call?.usage),
          Request: call?.requestId && <code>{call.requestId}</code>,
        }}
      />
      <Content title="Received" content={call && blocks} />
      <Content title="Sent" content={request} />
    </>
  );
}

function ToolBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const decision = seen(span, 'approval_resolved', upTo);
  const replaced = decision?.input === undefined ? undefined : seen(span, 'approval_request', upTo)?.rawInput;
  const verdict = decision && `${decision.approved ? 'Approved' : 'Denied'}${decision.by ? ` by ${decision.by}` : ''}`;
  return (
    <>
      <Facts facts={{ Id: <code>{span.subject}</code>, Decision: verdict, Reason: decision?.reason }} />
      <Content title="Input" content={inputOf(span, upTo)} />
      <Content title="Input before the approver changed it" content={replaced} />
      <Content title="Progress" content={seen(span, 'tool_progress', upTo)?.progress} />
      <Content title="Result" content={seen(span, 'tool_end', upTo)?.content} />
    </>
  );
}

function Content({ title, content }: { title: string; content: unknown }): ReactElement | undefined {
  if (content === undefined) return undefined;
  return (
    <Block title={title}>
      {typeof content === 'string' ? <LongText text={content} /> : <JsonTree value={content} levels={5} />}
    </Block>
  );
}

function usageFacts(usage: Usage | undefined): Record<string, string> {
  if (!usage) return {};
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = usage;
  return {
    Tokens: `${inputTokens} uncached in, ${outputTokens} out`,
    Cache: `${cacheReadTokens} read, ${cacheWriteTokens} written`,
  };
}
