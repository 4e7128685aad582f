import { type ReactNode, useEffect, useState } from 'react';
import type { ManagerRequest } from '../office.ts';
import { ask, pause } from './api.ts';

type Card = ManagerRequest & { isWaiting: boolean };

const keyOf = ({ conversationId, toolCallId }: ManagerRequest): string => `${conversationId} ${toolCallId}`;

/** A card stays where it is once it is decided, and new ones go last, so that none ever moves under the pointer. */
export function Manager({ api }: { api: string }): ReactNode {
  const [cards, setCards] = useState<Card[]>();
  const [problem, setProblem] = useState('');

  useEffect(() => {
    let isMounted = true;
    async function poll(): Promise<void> {
      for (; isMounted; await pause(1000)) {
        const requests = await ask<ManagerRequest[]>(api);
        const waiting = new Set(requests.map(keyOf));
        setCards((shown = []) =>
          [...shown, ...requests.filter((each) => !shown.some((card) => keyOf(card) === keyOf(each)))].map((card) => ({
            ...card,
            isWaiting: waiting.has(keyOf(card)),
          })),
        );
      }
    }
    poll().catch(() => setProblem("This is not the manager's address. Open the one that the server printed."));
    return () => {
      isMounted = false;
    };
  }, [api]);

  return (
    <main>
      <header>
        <h1>Kettle &amp; Cup</h1>
        <span>Approvals</span>
      </header>
      <div className="log">
        {cards?.map((card) => (
          <RequestCard key={keyOf(card)} api={api} card={card} />
        ))}
        {cards?.length === 0 && <p className="note">Nothing waits for you.</p>}
      </div>
      <div role="alert">{problem}</div>
    </main>
  );
}

function RequestCard({ api, card }: { api: string; card: Card }): ReactNode {
  const { conversationId, toolCallId, name, input, who, when, words, isWaiting } = card;
  const { order, dollars } = Object(input);
  const [status, setStatus] = useState<string>();
  const outcomes: Record<string, string> = {
    sending: 'Working…',
    succeeded: name === 'refund' ? `Paid $${dollars} to ${who}.` : `Sent to ${who}.`,
    denied: 'Denied.',
    not_run: 'Withdrawn by the customer.',
    gone: 'This no longer waits for you.',
  };
  const shown = status ?? (isWaiting ? undefined : 'gone');

  async function decide(approved: boolean): Promise<void> {
    setStatus('sending');
    setStatus(await ask<string>(api, { conversationId, toolCallId, approved }).catch(() => undefined));
  }

  return (
    <section className="card">
      <h2>
        {name === 'refund' ? `Refund $${dollars}` : 'Replacement'} for {who}
      </h2>
      <p className="note">
        Order {order} · <time>{new Date(when).toLocaleString([], { dateStyle: 'medium', timeStyle: 'medium' })}</time>
      </p>
      <q>{words}</q>
      <footer>
        {shown ? (
          <output className={shown}>{outcomes[shown] ?? 'It may have gone through. Please check.'}</output>
        ) : (
          <>
            <button type="button" className="primary" onClick={() => decide(true)}>
              Approve
            </button>
            <button type="button" onClick={() => decide(false)}>
              Deny
            </button>
          </>
        )}
      </footer>
    </section>
  );
}
