import { type MouseEvent, type ReactElement, useEffect, useState } from 'react';
import type { Command } from '../../protocol.ts';
import { REDACTED } from '../../trace/secrets.ts';
import { exchangeOf, inputOf, rootOf, type Span } from '../model/span.ts';
import type { Timeline } from '../model/timeline.ts';
import { Icon } from '../parts/icon.tsx';
import { JsonTree } from '../parts/json-tree.tsx';

/** A click that comes sooner than this was meant for whatever stood here before. */
const READING_MS = 600;

interface ApprovalsProps {
  timeline: Timeline;
  send(command: Command): void;
}

/** What waits for a decision now, wherever the scrubber stands. It is the oldest, so a new one never takes its place. */
export function Approvals({ timeline, send }: ApprovalsProps): ReactElement | undefined {
  const [first, ...others] = [...timeline.spans.waiting].filter((call) => !rootOf(call).end);
  return first && <Request key={first.id} track={timeline.id} call={first} others={others.length} send={send} />;
}

function Request(props: { track: number; call: Span; others: number } & Pick<ApprovalsProps, 'send'>): ReactElement {
  const { track, call, others, send } = props;
  const [reason, setReason] = useState('');
  const [isRead, setIsRead] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setIsRead(true), READING_MS);
    return () => clearTimeout(timer);
  }, []);
  const about = { track, exchangeId: call.exchangeId, toolCallId: call.subject };
  const { agent } = exchangeOf(call);
  const input = inputOf(call);
  return (
    <form
      className="approval"
      aria-label="Approval"
      onClickCapture={ignoreRepeat}
      onSubmit={(event) => {
        event.preventDefault();
        send({ type: 'deny', ...about, reason: reason || undefined });
      }}
    >
      <h3 aria-live="polite">
        {agent && `${agent} › `}
        {call.label} needs approval {others > 0 && <span className="faint">and {others} more</span>}
      </h3>
      <JsonTree value={input} isWhole />
      {JSON.stringify(input)?.includes(REDACTED) && <p className="faint">The tool gets what is redacted here.</p>}
      <fieldset className="decide" disabled={!isRead}>
        <input
          aria-label="Reason to deny"
          placeholder="Reason"
          maxLength={4000}
          value={reason}
          onChange={(event) => setReason(event.target.value)}
        />
        <button type="submit">Deny</button>
        <button type="button" className="primary" onClick={() => send({ type: 'approve', ...about })}>
          <Icon name="check" />
          Approve
        </button>
      </fieldset>
    </form>
  );
}

/** However slow a double click is, its second half must not land on the next request. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}
