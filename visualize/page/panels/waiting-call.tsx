import { type MouseEvent, type ReactElement, useEffect, useState } from 'react';
import type { Command } from '../../protocol.ts';
import { REDACTED } from '../../trace/keys.ts';
import { exchangeOf, inputOf, latestEvent, rootOf, type Span, statusOf } from '../model/span.ts';
import type { Timeline } from '../model/timeline.ts';
import { ApprovalForm, ResultForm } from './answers.tsx';
import { RequestInput } from './request-input.tsx';

/** A click that comes sooner than this was meant for whatever stood here before. */
const READING_MS = 600;

interface WaitingCallProps {
  timeline: Timeline;
  send(command: Command): void;
}

/** What waits for an answer now, wherever the scrubber stands. It is the oldest, so a new one never takes its place. */
export function WaitingCall({ timeline, send }: WaitingCallProps): ReactElement | undefined {
  const [call, ...others] = [...timeline.spans.waiting].filter((each) => !rootOf(each).end);
  return (
    call && (
      <Request
        key={`${call.id} ${statusOf(call)}`}
        timeline={timeline}
        call={call}
        others={others.length}
        send={send}
      />
    )
  );
}

function Request({ timeline, call, others, send }: WaitingCallProps & { call: Span; others: number }): ReactElement {
  const [isRead, setIsRead] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setIsRead(true), READING_MS);
    return () => clearTimeout(timer);
  }, []);
  const about = { track: timeline.id, exchangeId: call.exchangeId, toolCallId: call.subject };
  const wantsResult = statusOf(call) === 'awaiting_result';
  const problem = latestEvent(call, 'result_refused')?.problem;
  const { agent } = exchangeOf(call);
  const input = inputOf(call);
  return (
    <fieldset
      className="approval"
      aria-label={wantsResult ? 'Result request' : 'Approval'}
      onClickCapture={ignoreRepeat}
    >
      <h3 aria-live="polite">
        {agent && `${agent} › `}
        {call.label} needs {wantsResult ? 'a result' : 'approval'}{' '}
        {others > 0 && <span className="faint">and {others} more</span>}
      </h3>
      <RequestInput input={input} />
      {JSON.stringify(input)?.includes(REDACTED) && <p className="faint">The tool gets what is redacted here.</p>}
      {problem && <p role="alert">{problem}</p>}
      <fieldset disabled={!isRead}>
        {wantsResult ? <ResultForm about={about} send={send} /> : <ApprovalForm about={about} send={send} />}
      </fieldset>
    </fieldset>
  );
}

/** However slow a double click is, its second half must not land on the next request. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}
