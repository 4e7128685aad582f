import type { ReactNode } from 'react';
import type { StopReason } from 'turnchart';
import { type CallStatus, callStatus, type ExchangeUIMessage } from 'turnchart/ui';

const TOOLS: Record<string, string> = {
  find_order: 'Order lookup',
  refund: 'Refund',
  warehouse: 'Replacement',
  web_search: 'Help pages',
};

const STATUSES: Record<CallStatus, string> = {
  running: 'working',
  awaiting_approval: 'waiting for a manager',
  awaiting_result: 'waiting',
  succeeded: 'done',
  failed: 'ran into a problem',
  denied: 'declined',
  not_run: 'withdrawn',
  interrupted: 'may have gone through',
  unknown: 'may have gone through',
};

const GAVE_UP = 'I could not finish this within my limit of steps.';
const ENDINGS: Record<StopReason, string | undefined> = {
  end_turn: undefined,
  suspended: undefined,
  aborted: 'Stopped.',
  refusal: 'I cannot help with that.',
  context_overflow: 'This conversation has grown too long for me. Please start a new one.',
  max_tokens: 'This answer was cut short at its length limit.',
  max_turns: GAVE_UP,
  no_progress: GAVE_UP,
  stop_condition: GAVE_UP,
  error: 'Something went wrong on our side.',
};

export function Message({ message, children }: { message: ExchangeUIMessage; children?: ReactNode }): ReactNode {
  const stopReason = message.metadata?.stopReason;
  const ending = stopReason && ENDINGS[stopReason];
  return (
    <article className={message.role}>
      {[...message.parts.entries()].map(([position, part]) => (
        <Part key={position} part={part} />
      ))}
      {ending && <p className="note">{ending}</p>}
      {children}
    </article>
  );
}

function Part({ part }: { part: ExchangeUIMessage['parts'][number] }): ReactNode {
  switch (part.type) {
    case 'text':
      return <p className="bubble">{part.text}</p>;
    case 'file':
      return part.mediaType.startsWith('image/') ? (
        <img src={part.url} alt="Sent by you" />
      ) : (
        <p className="bubble">{part.filename ?? 'A file'}</p>
      );
    case 'source-url':
      return (
        <p className="note">
          Source:{' '}
          <a href={part.url} target="_blank" rel="noreferrer">
            {part.title ?? part.url}
          </a>
        </p>
      );
    case 'source-document':
      return <p className="note">Source: {part.title}</p>;
    case 'dynamic-tool':
      return (
        <p className={`tool ${callStatus(part)}`}>
          {TOOLS[part.toolName] ?? part.toolName}: {STATUSES[callStatus(part)]}
        </p>
      );
    default:
      return null;
  }
}
