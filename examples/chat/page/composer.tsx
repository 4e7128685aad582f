import { convertFileListToFileUIParts, type FileUIPart } from 'ai';
import type { ReactNode } from 'react';

/** What the customer is writing. With `messageId` it replaces that message. */
export type Draft = { text: string; files: FileUIPart[]; messageId?: string };

export const BLANK: Draft = { text: '', files: [] };

type Props = { draft: Draft; onChange: (change: (draft: Draft) => Draft) => void; onSend: () => void };

/** Send never moves, and nothing takes its place, so a second click on it can do no harm. */
export function Composer({ draft: { text, files, messageId }, onChange, onSend }: Props): ReactNode {
  async function attach(input: HTMLInputElement): Promise<void> {
    const added = await convertFileListToFileUIParts(input.files ?? undefined);
    input.value = '';
    onChange((draft) => ({ ...draft, files: [...draft.files, ...added] }));
  }

  return (
    <>
      {(messageId || files.length > 0) && (
        <p className="bar">
          <span>
            {[messageId && 'Editing', ...files.map((file) => file.filename ?? 'A file')].filter(Boolean).join(' · ')}
          </span>
          <button type="button" onClick={() => onChange(() => (messageId ? BLANK : { ...BLANK, text }))}>
            Cancel
          </button>
        </p>
      )}
      <form
        className="composer"
        onSubmit={(event) => {
          event.preventDefault();
          if (text.trim() || files.length > 0) onSend();
        }}
      >
        <label className="attach" title="Attach a photo or a document">
          +<input type="file" aria-label="Attach" multiple onChange={({ target }) => attach(target)} />
        </label>
        <input
          aria-label="Message"
          placeholder="Write a message"
          autoComplete="off"
          value={text}
          onChange={({ target: { value } }) => onChange((draft) => ({ ...draft, text: value }))}
        />
        <button type="submit" className="primary">
          Send
        </button>
      </form>
    </>
  );
}
