import { generateId } from 'ai';
import { type ReactNode, useState } from 'react';
import { callStatus, type ExchangeUIMessage } from 'turnchart/ui';
import type { ChatSummary } from '../office.ts';
import { BLANK, Composer, type Draft } from './composer.tsx';
import { Message } from './message.tsx';
import { textOf, useSupportChat } from './use-support-chat.ts';

const SUGGESTIONS = [
  'Where is my order?',
  'How do returns work?',
  'It leaks. Can I get a refund?',
  'Please replace it.',
];

type Props = { id: string; chats: ChatSummary[]; history: ExchangeUIMessage[] };

export function SupportChat({ id, chats, history }: Props): ReactNode {
  const chat = useSupportChat(id, history);
  const { messages, isBusy } = chat;
  const [draft, setDraft] = useState(BLANK);
  const last = messages.at(-1);
  const isWaiting = last?.parts.some(
    (part) => part.type === 'dynamic-tool' && callStatus(part) === 'awaiting_approval',
  );
  const lastPrompt = messages.findLast(({ role }) => role === 'user');

  function send({ text, files, messageId }: Draft): void {
    const reason = isWaiting ? 'A manager has yet to decide on your request.' : 'We are still answering.';
    chat.setNotice(isBusy ? `${reason} Your message is kept below, to send afterwards.` : '');
    if (isBusy) return;
    void chat.sendMessage({ text, files, messageId });
    setDraft(BLANK);
  }

  function edit(message: ExchangeUIMessage): void {
    const files = message.parts.filter((part) => part.type === 'file');
    setDraft({ text: textOf(message), files, messageId: message.id });
  }

  const title = messages[0] ? textOf(messages[0]) || 'A file' : 'New conversation';
  return (
    <main>
      <header>
        <h1>Kettle &amp; Cup</h1>
        <select
          aria-label="Conversations"
          value={id}
          onChange={({ target }) => location.assign(`?chat=${target.value || generateId()}`)}
        >
          {[{ id, title }, ...chats.filter((each) => each.id !== id)].map((each) => (
            <option key={each.id} value={each.id}>
              {each.title}
            </option>
          ))}
          {messages.length > 0 && <option value="">New conversation</option>}
        </select>
      </header>
      <div className="scroller">
        <div className="log" role="log" aria-busy={isBusy}>
          <p className="bubble">Hello! How can we help today?</p>
          {messages.length === 0 && (
            <nav aria-label="Suggestions">
              {SUGGESTIONS.map((text) => (
                <button key={text} type="button" onClick={() => send({ ...BLANK, text })}>
                  {text}
                </button>
              ))}
            </nav>
          )}
          {messages.map((message) => (
            <Message key={message.id} message={message}>
              {message === lastPrompt && (
                <button type="button" className="link" disabled={isBusy} onClick={() => edit(message)}>
                  Edit
                </button>
              )}
              {message === last && message.role === 'assistant' && !isBusy && (
                <button type="button" className="link" onClick={() => chat.regenerate()}>
                  Try again
                </button>
              )}
            </Message>
          ))}
          {chat.unsent.map((message) => (
            <div key={message.id + textOf(message)} className="unsent">
              <Message message={message}>
                <p className="note">Not sent.</p>
                <button type="button" className="link" disabled={isBusy} onClick={() => chat.resend(message)}>
                  Resend
                </button>
              </Message>
            </div>
          ))}
        </div>
      </div>
      <div role="alert">{chat.notice}</div>
      <p className="bar">
        <output>
          {!chat.isConnected ? 'Reconnecting…' : isBusy && (isWaiting ? 'Waiting for a manager' : 'Answering…')}
        </output>
        {isBusy && (
          <button type="button" onClick={chat.stop}>
            {isWaiting ? 'Withdraw request' : 'Stop'}
          </button>
        )}
      </p>
      <Composer draft={draft} onChange={setDraft} onSend={() => send(draft)} />
    </main>
  );
}
