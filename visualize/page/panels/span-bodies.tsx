import type { ReactElement } from 'react';
import type { Usage } from '../../../src/index.ts';
import type { Place } from '../model/choice.ts';
import type { Connection } from '../model/connection.ts';
import { explanationOf } from '../model/ending.ts';
import { valueName, workflowStateAt } from '../model/refusal.ts';
import { exchangeOf, latestEvent, promptOf, type Span, workflowContextOf } from '../model/span.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { Content } from '../parts/content.tsx';
import { Facts } from '../parts/facts.tsx';
import { duration } from '../parts/format.ts';
import { WhyItEnded } from './why.tsx';

export interface SpanProps {
  connection: Connection;
  timeline: Timeline;
  moment: Moment;
  span: Span;
  onOpen(place: Place): void;
}

export function ExchangeBody({ timeline, span, moment: { upTo } }: SpanProps): ReactElement {
  const { kind, conversationId } = latestEvent(span, 'exchange_start', upTo) ?? {};
  const explanation = explanationOf(timeline, span, upTo);
  const { turns, toolCalls, usage, text } = explanation?.result ?? {};
  const about = {
    Id: <code>{span.exchangeId}</code>,
    Conversation: conversationId,
    Kind: kind,
    Workflow: workflowStateAt(span, upTo),
  };
  return (
    <>
      {explanation && <WhyItEnded explanation={explanation} />}
      <Facts facts={{ ...about, Turns: turns, 'Tool calls': toolCalls, ...usageFacts(usage) }} />
      <Content title="Answer" content={text || undefined} />
    </>
  );
}

export function TurnBody({ span }: SpanProps): ReactElement | undefined {
  const input = promptOf(span);
  return input && <Content title={input.source} content={input.content} />;
}

export function BackoffBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const { attempt, delayMs = 0, model, error } = latestEvent(span, 'retry', upTo) ?? {};
  return <Facts facts={{ Cause: error?.message, Wait: duration(delayMs), 'Next attempt': attempt, Model: model }} />;
}

export function MendBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const { reason, change } = latestEvent(span, 'history_mended', upTo) ?? {};
  return <Facts facts={{ Reason: reason, Change: change }} />;
}

export function CrashBody(): ReactElement {
  return <p>The check let the process crash here. A new one resumed from the store.</p>;
}

export function WorkflowBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const { event, workflow } = latestEvent(span, 'workflow_changed', upTo) ?? {};
  return (
    <>
      <Facts facts={{ From: workflowStateAt(exchangeOf(span), span.start.index), To: valueName(workflow?.value) }} />
      <Content title="Event" content={event} />
      <Content title="Context" content={workflow && workflowContextOf(span)} />
    </>
  );
}

export function usageFacts(usage: Usage | undefined): Record<string, string> {
  if (!usage) return {};
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = usage;
  return {
    Tokens: `${inputTokens} uncached in, ${outputTokens} out`,
    Cache: `${cacheReadTokens} read, ${cacheWriteTokens} written`,
  };
}
