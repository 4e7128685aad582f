import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, type DynamicToolUIPart } from 'ai';
import { type ReactNode, useEffect } from 'react';
import { type ExchangeUIMessage, withoutDiscarded } from 'turnchart/ui';

const SUGGESTIONS = ['Where is my order?', 'How do returns work?', 'It leaks. Can I get a refund?'];
const TOOLS: Record<string, string> = { find_order: 'Order lookup', refund: 'Refund' };
const STATES: Partial<Record<DynamicToolUIPart['state'], string>> = {
  'approval-requested': 'waiting for a manager',
  'output-available': 'done',
  'output-denied': 'declined',
  'output-error': 'not completed',
};

// The server keeps the history, so only the new message is sent.
const transport = new DefaultChatTransport({
  prepareSendMessagesRequest: ({ messages }) => ({ body: { messages: messages.slice(-1) } }),
});

export function SupportChat({ history }: { history: ExchangeUIMessage[] }): ReactNode {
  const { messages, sendMessage, resumeStream, status, error } = useChat({
    messages: history,
    transport,
    resume: true,
  });
  const isOffline = error instanceof TypeError;
  const isBusy = status === 'submitted' || status === 'streaming';

  useEffect(() => {
    if (!isOffline) return undefined;
    const timer = setInterval(resumeStream, 1000);
    return () => clearInterval(timer);
  }, [isOffline, resumeStream]);

  return (
    <main>
      <header>
        <h1>Kettle &amp; Cup</h1>
        <span>{isOffline ? 'Reconnecting…' : 'Support'}</span>
      </header>
      <div className="scroller">
        <div className="log" role="log" aria-busy={isBusy}>
          <p className="bubble">Hello! How can we help today?</p>
          {withoutDiscarded(messages).map((message) => (
            <Message key={message.id} message={message} />
          ))}
          {status === 'submitted' && <p className="note">Typing…</p>}
          {status === 'ready' && messages.at(-1)?.role === 'user' && (
            <p className="note">Not answered. Please resend.</p>
          )}
          {error && !isOffline && <p role="alert">{error.message}</p>}
        </div>
      </div>
      <nav aria-label="Suggestions">
        {SUGGESTIONS.map((text) => (
          <button key={text} type="button" disabled={isBusy || isOffline} onClick={() => sendMessage({ text })}>
            {text}
          </button>
        ))}
      </nav>
      <form className="composer" action={(form) => void sendMessage({ text: String(form.get('text')) })}>
        <input name="text" aria-label="Message" placeholder="Write a message" autoComplete="off" required />
        {/* useChat's own stop() only hangs up, as a refresh does, and the answer would go on. */}
        <button type="button" hidden={!isBusy} onClick={() => fetch('/api/chat/stop', { method: 'POST' })}>
          Stop
        </button>
        <button type="submit" className="primary" hidden={isBusy} disabled={isBusy || isOffline}>
          Send
        </button>
      </form>
    </main>
  );
}

function Message({ message: { role, parts, metadata } }: { message: ExchangeUIMessage }): ReactNode {
  return (
    <article className={role}>
      {[...parts.entries()].map(([position, part]) => (
        <Part key={position} part={part} />
      ))}
      {metadata?.stopReason === 'aborted' && <p className="note">Stopped</p>}
    </article>
  );
}

function Part({ part }: { part: ExchangeUIMessage['parts'][number] }): ReactNode {
  if (part.type === 'text') return <p className="bubble">{part.text}</p>;
  if (part.type !== 'dynamic-tool') return null;
  return (
    <p className={`tool ${part.state}`}>
      {TOOLS[part.toolName]}: {STATES[part.state] ?? 'working'}
    </p>
  );
}
