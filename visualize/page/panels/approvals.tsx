import { type ReactElement, useState } from 'react';
import type { Command } from '../../protocol.ts';
import { inputOf, type Span } from '../model/spans.ts';
import type { Timeline } from '../model/timeline.ts';
import { Icon } from '../parts/icon.tsx';
import { JsonTree } from '../parts/json-tree.tsx';

interface ApprovalsProps {
  timeline: Timeline;
  send(command: Command): void;
}

/** What waits for a decision now, wherever the scrubber stands. */
export function Approvals({ timeline, send }: ApprovalsProps): ReactElement | undefined {
  const [first, ...others] = timeline.spans.awaitingApproval;
  return first && <Request key={first.id} track={timeline.id} call={first} others={others.length} send={send} />;
}

function Request(props: { track: number; call: Span; others: number } & Pick<ApprovalsProps, 'send'>): ReactElement {
  const { track, call, others, send } = props;
  const [reason, setReason] = useState('');
  const about = { track, exchangeId: call.exchangeId, toolCallId: call.subject };
  return (
    <form
      className="approval"
      aria-label="Approval"
      onSubmit={(event) => {
        event.preventDefault();
        send({ type: 'deny', ...about, reason: reason || undefined });
      }}
    >
      <h3 aria-live="polite">
        {call.label} needs approval {others > 0 && <span className="faint">and {others} more</span>}
      </h3>
      <JsonTree value={inputOf(call, Number.POSITIVE_INFINITY)} levels={4} />
      <div className="decide">
        <input
          aria-label="Reason to deny"
          placeholder="Reason to deny"
          maxLength={4000}
          value={reason}
          onChange={(event) => setReason(event.target.value)}
        />
        <button type="submit">Deny</button>
        <button
          type="button"
          className="primary"
          onClick={({ detail }) => isSingle(detail) && send({ type: 'approve', ...about })}
        >
          <Icon name="check" />
          Approve
        </button>
      </div>
    </form>
  );
}

/** The second half of a double click would land on the next request, unread. */
function isSingle(clicks: number): boolean {
  return clicks < 2;
}
