import type { ReactElement } from 'react';
import { type Span, statusOf } from '../model/span.ts';
import { Badge } from '../parts/badge.tsx';
import { duration } from '../parts/format.ts';
import { LlmCallBody } from './llm-call-body.tsx';
import {
  BackoffBody,
  CrashBody,
  ExchangeBody,
  MendBody,
  type SpanProps,
  TurnBody,
  WorkflowBody,
} from './span-bodies.tsx';
import { ToolBody } from './tool-body.tsx';
import { elapsed } from './waterfall-row.tsx';

const BODIES: Record<Span['kind'], (props: SpanProps) => ReactElement | undefined> = {
  exchange: ExchangeBody,
  turn: TurnBody,
  llmCall: LlmCallBody,
  backoff: BackoffBody,
  mend: MendBody,
  crash: CrashBody,
  tool: ToolBody,
  serverTool: ToolBody,
  workflow: WorkflowBody,
};

/** What is known of a span at the step in view. */
export function SpanDetails({ onSeek, ...props }: SpanProps & { onSeek(step: number): void }): ReactElement {
  const { timeline, moment, span } = props;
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
      {status !== 'not_yet' && <Body {...props} />}
    </>
  );
}
