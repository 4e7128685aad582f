import type { ReactElement } from 'react';
import { textOf } from '../../../src/index.ts';
import { refusalOf } from '../model/refusal.ts';
import { inputOf, latestEvent } from '../model/span.ts';
import { Content } from '../parts/content.tsx';
import { Facts } from '../parts/facts.tsx';
import { dateAndTime } from '../parts/format.ts';
import { RunAgain } from './run-again.tsx';
import type { SpanProps } from './span-bodies.tsx';
import { WhyItWasRefused } from './why.tsx';

export function ToolBody(props: SpanProps): ReactElement {
  const { timeline, span } = props;
  const { upTo } = props.moment;
  const decision = latestEvent(span, 'approval_resolved', upTo);
  const end = latestEvent(span, 'tool_end', upTo);
  const refusal = refusalOf(timeline, span, upTo);
  const deadline = latestEvent(span, 'result_request', upTo)?.deadline;
  const replaced = decision?.input === undefined ? undefined : latestEvent(span, 'approval_request', upTo)?.rawInput;
  const verdict = decision && `${decision.approved ? 'Approved' : 'Denied'}${decision.by ? ` by ${decision.by}` : ''}`;
  return (
    <>
      {end && end.outcome !== 'discarded' && (
        <RunAgain {...props} texts={{ result: textOf(end.content) }} wasError={end.isError} />
      )}
      {refusal && <WhyItWasRefused refusal={refusal} />}
      <Facts
        facts={{
          Id: <code>{span.subject}</code>,
          ApprovalForm: verdict,
          Reason: decision?.reason,
          Deadline: deadline && dateAndTime(deadline),
          Refused: latestEvent(span, 'result_refused', upTo)?.problem,
        }}
      />
      <Content title="Input" content={inputOf(span, upTo)} />
      <Content title="Input before the approver changed it" content={replaced} />
      <Content title="Progress" content={latestEvent(span, 'tool_progress', upTo)?.progress} />
      <Content title="Result" content={(end ?? latestEvent(span, 'server_tool_result', upTo))?.content} />
      <Content title="Cut to size for the model" content={end?.truncated} />
      <Content title="Data for the host" content={end?.data} />
    </>
  );
}
