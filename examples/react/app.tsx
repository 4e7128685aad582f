import { useActorRef, useSelector } from '@xstate/react';
import { memo, type ReactNode, useSyncExternalStore } from 'react';
import { createView, type TranscriptEntry } from 'turnchart';
import { agent } from './agent.ts';
import { api } from './model.ts';

export function App(): ReactNode {
  const actor = useActorRef(agent.conversationMachine);
  const view = createView(actor);
  const { transcript, status, pendingApprovals, result } = useSyncExternalStore(view.subscribe, view.getSnapshot);
  // The first in the queue is being answered, and is in the transcript.
  const queued = useSelector(actor, ({ context }) => context.queue).slice(1);

  return (
    <main>
      <header>
        <h1>turnchart in React</h1>
        <output>
          {status.replace('_', ' ')} · queued: {queued.length} · requests: {api.requests.length}
        </output>
      </header>
      <div className="scroller">
        <div role="log">
          {transcript.map((entry) => (
            <Entry key={entry.id} entry={entry} />
          ))}
          {pendingApprovals.map(({ toolCallId, name }) => (
            <p key={toolCallId} className="approval">
              <span>Allow {name}?</span>
              <button type="button" onClick={() => actor.send({ type: 'deny', toolCallId })}>
                Deny
              </button>
              <button type="button" className="primary" onClick={() => actor.send({ type: 'approve', toolCallId })}>
                Allow
              </button>
            </p>
          ))}
          {[...queued.entries()].map(([position, { prompt }]) => (
            <p key={position} className="queued">
              {String(prompt)} <small>queued</small>
            </p>
          ))}
          {result?.error && <p role="alert">{result.error.message}</p>}
        </div>
      </div>
      <form action={(form) => actor.send({ type: 'input', prompt: String(form.get('prompt')) })}>
        <input name="prompt" aria-label="Message" placeholder="Try “Make it dark”" autoComplete="off" required />
        <button type="button" disabled={status === 'idle'} onClick={() => actor.send({ type: 'abort' })}>
          Stop
        </button>
        <button type="submit" className="primary">
          Send
        </button>
      </form>
    </main>
  );
}

// An entry is replaced only when it changes, so a token renders one of them.
const Entry = memo(({ entry }: { entry: TranscriptEntry }): ReactNode => {
  if (entry.type === 'input') return <p className={entry.actor}>{entry.text}</p>;
  if (entry.type === 'reply') return <p className="assistant">{entry.text}</p>;
  if (entry.type !== 'tool') return null;
  return (
    <code>
      {entry.name}({JSON.stringify(entry.input)}) · {entry.status.replace('_', ' ')}
    </code>
  );
});
