import { type ReactElement, type ReactNode, useState } from 'react';
import type { AboutCall, Command } from '../../protocol.ts';
import { jsonOrText } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';

interface AnswerProps {
  about: AboutCall;
  send(command: Command): void;
}

export function ApprovalForm({ about, send }: AnswerProps): ReactElement {
  return (
    <Form
      label="Reason to deny"
      hint="Reason"
      onSubmit={(text) => send({ type: 'deny', ...about, reason: text || undefined })}
    >
      {() => (
        <>
          <button type="submit">Deny</button>
          <button type="button" className="primary" onClick={() => send({ type: 'approve', ...about })}>
            <Icon name="check" />
            Approve
          </button>
        </>
      )}
    </Form>
  );
}

export function ResultForm({ about, send }: AnswerProps): ReactElement {
  const provide = (result: { output: unknown } | { error: string }, text?: string): void =>
    send({ type: 'provideResult', ...about, result, text });
  return (
    <Form label="Result" hint="JSON or text" onSubmit={(text) => provide({ output: jsonOrText(text) }, text)}>
      {(text) => (
        <>
          <button type="button" onClick={() => provide({ error: text.trim() || 'No result was given.' })}>
            Fail
          </button>
          <button type="submit" className="primary">
            Send
          </button>
        </>
      )}
    </Form>
  );
}

interface FormProps {
  label: string;
  hint: string;
  onSubmit(text: string): void;
  /** The buttons. */
  children(text: string): ReactNode;
}

function Form({ label, hint, onSubmit, children }: FormProps): ReactElement {
  const [text, setText] = useState('');
  return (
    <form
      className="decide"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(text);
      }}
    >
      <input aria-label={label} placeholder={hint} value={text} onChange={(event) => setText(event.target.value)} />
      {children(text)}
    </form>
  );
}
