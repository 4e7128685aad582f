import { type ReactElement, useState } from 'react';
import type { Rerun } from '../../protocol.ts';
import { REDACTED } from '../../trace/keys.ts';
import { rootOf } from '../model/span.ts';
import { Dialog } from '../parts/dialog.tsx';
import { jsonOrText } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import type { SpanProps } from './span-bodies.tsx';

const LABELS = { prompt: 'Prompt', system: 'System prompt', result: 'Result' };

type Texts = Partial<Record<keyof typeof LABELS, string>>;

interface RunAgainProps extends SpanProps {
  /** What can be changed, as it was. */
  texts: Texts;
  wasError?: boolean;
}

/** Forks the Exchange at a model call or a tool call. */
export function RunAgain(props: RunAgainProps): ReactElement | undefined {
  const [isOpen, setIsOpen] = useState(false);
  if (!props.connection.controls(props.timeline)) return undefined;
  return (
    <>
      <button type="button" className="again" onClick={() => setIsOpen(true)}>
        <Icon name="again" />
        Run again from here
      </button>
      {isOpen && (
        <Dialog title={`Run again from ${props.span.label}`} onClose={() => setIsOpen(false)}>
          <Changes {...props} />
        </Dialog>
      )}
    </>
  );
}

function Changes({ connection, timeline, span, onOpen, texts, wasError = false }: RunAgainProps): ReactElement {
  const [edited, setEdited] = useState(texts);
  const [isError, setIsError] = useState(wasError);
  const [status, setStatus] = useState<'editing' | 'sent' | 'refused'>('editing');
  const names = Object.keys(texts) as (keyof Texts)[];
  // The page has only the redacted text, so what was not touched is left to the process, which has the real one.
  const isChanged = (name: keyof Texts): boolean => edited[name] !== texts[name] || isError !== wasError;
  const { prompt, system, result }: Texts = Object.fromEntries(
    names.filter(isChanged).map((name) => [name, edited[name]]),
  );

  async function run(): Promise<void> {
    setStatus('sent');
    const rerun: Rerun = { track: timeline.id, exchangeId: rootOf(span).exchangeId, at: span.subject, prompt, system };
    if (result !== undefined) rerun.result = isError ? { error: result } : { output: jsonOrText(result) };
    const { track } = (await connection.send({ type: 'rerun', ...rerun })) ?? {};
    if (track === undefined) setStatus('refused');
    else onOpen({ track });
  }

  return (
    <div className="changes">
      {names.map((name) => (
        <label key={name}>
          <span className="caption">{LABELS[name]}</span>
          <textarea
            rows={6}
            value={edited[name]}
            onChange={({ target }) => setEdited({ ...edited, [name]: target.value })}
          />
        </label>
      ))}
      {names.includes('result') && (
        <label className="choice">
          <input type="checkbox" checked={isError} onChange={({ target }) => setIsError(target.checked)} />
          The call failed, and this is its error
        </label>
      )}
      {`${prompt} ${system} ${result}`.includes(REDACTED) && <p role="alert">{REDACTED} will be sent as it stands.</p>}
      {prompt !== undefined && <p>With another prompt, the Exchange runs from its start.</p>}
      {status === 'refused' && <p role="alert">{connection.problem}</p>}
      <footer>
        <p className="faint">
          This calls the model again, in a fork. A call that was made before gets its recorded result, and any other
          that is not read-only waits for your approval. The API's MCP connector cannot wait, so it is switched off.
        </p>
        <button type="button" className="primary" disabled={status === 'sent'} onClick={run}>
          <Icon name="play" />
          Run
        </button>
      </footer>
    </div>
  );
}
