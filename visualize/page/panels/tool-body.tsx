import type { ReactElement } from 'react';
import { inputOf, seen } from '../model/span.ts';
import { Content } from '../parts/content.tsx';
import { Facts } from '../parts/facts.tsx';
import type { SpanProps } from './span-bodies.tsx';

export function ToolBody({ span, moment: { upTo } }: SpanProps): ReactElement {
  const decision = seen(span, 'approval_resolved', upTo);
  const end = seen(span, 'tool_end', upTo);
  const replaced = decision?.input === undefined ? undefined : seen(span, 'approval_request', upTo)?.rawInput;
  const verdict = decision && `${decision.approved ? 'Approved' : 'Denied'}${decision.by ? ` by ${decision.by}` : ''}`;
  return (
    <>
      <Facts facts={{ Id: <code>{span.subject}</code>, Decision: verdict, Reason: decision?.reason }} />
      <Content title="Input" content={inputOf(span, upTo)} />
      <Content title="Input before the approver changed it" content={replaced} />
      <Content title="Progress" content={seen(span, 'tool_progress', upTo)?.progress} />
      <Content title="Result" content={end?.content} />
    </>
  );
}
