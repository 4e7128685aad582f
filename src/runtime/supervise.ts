import type { AnyActorRef } from 'xstate';
import { messageOf } from '../history/json.ts';
import { EMPTY_LEDGER } from '../ledger/ledger.ts';
import type { ErrorInfo } from '../ledger/result.ts';
import { ConversationError } from '../store/errors.ts';
import { ledgerEntries } from '../view/ledger-entries.ts';
import { Recording, recordings } from '../view/recording.ts';
import { abandonedEvents } from './abandoned.ts';
import { parseOutput } from './consult.ts';
import { newId, openFromInput } from './open.ts';
import type { Opening, Session } from './session.ts';

/** Opens an Exchange or says that it was restored, and listens to its journal. Returns what to do when it ends. */
export function supervise(session: Session): () => void {
  const { actor, launch, plan } = session;
  let isOver = false;
  let stopAttending: (() => void) | undefined;

  function begin(opening: Opening, output?: unknown): void {
    if (isOver) return;
    const { prefix, journal, past, ...opened } = opening;
    if (!launch?.parentToolCallId) recordings.set(actor, new Recording(past ?? (() => ledgerEntries(opened.ledger))));
    session.exchangeId = opened.ledger.exchangeId;
    session.prefix = prefix ?? plan.prefix;
    if (launch) launch.journal = journal;
    stopAttending = journal?.attend(() => {
      const { failure } = journal;
      if (failure === 'stopped') session.send({ type: 'abort' });
      else if (failure) session.send(storeFault(session, failure));
    });
    session.send({ type: 'opened', ...opened, settings: plan.settings, approver: session.approver, output });
  }

  function refuse(error: unknown): void {
    const code = error instanceof ConversationError ? error.code : 'invalid_input';
    const { ledger, ...rest } = launch?.fallback ?? {
      ledger: { ...EMPTY_LEDGER, exchangeId: `ex_${newId()}` },
      resumed: false,
      decisions: [],
      conversationId: null,
    };
    if (launch) launch.isRefused = true;
    begin({
      ...rest,
      ledger: { ...ledger, stopReason: 'error', error: session.keepCause({ code, message: messageOf(error) }, error) },
    });
  }

  async function resume(pending: Opening | Promise<Opening>): Promise<void> {
    const opening = await pending;
    const parsed = opening.ledger.phase === 'accepted' ? await parseOutput(plan, opening.ledger) : { value: undefined };
    if (parsed.problem !== undefined)
      throw new ConversationError(
        'invalid_output',
        `The stored answer does not match this agent's output schema.\n${parsed.problem}`,
      );
    begin(opening, parsed.value);
  }

  if (session.restored) {
    announceRestored(session);
  } else if (launch) {
    const opening = launch.open();
    if (opening instanceof Promise || opening.ledger.phase === 'accepted') resume(opening).catch(refuse);
    else begin(opening);
  } else {
    // A tick later, so that the host can attach its listeners, and an actor that is stopped at once sends nothing.
    Promise.resolve()
      .then(() => begin(openFromInput(plan, session.chart.input)))
      .catch(refuse);
  }

  return () => {
    isOver = true;
    stopAttending?.();
    session.end();
    const { status, value, context } = actor.getSnapshot();
    if (status === 'done' || value === 'opening') return;
    session.publish([], abandonedEvents(context, turnIn(actor), session.liveCall?.record('aborted')));
  };
}

export function storeFault(
  session: Session,
  { error, cause }: { error: ErrorInfo; cause: unknown },
): { type: 'fault'; error: ErrorInfo } {
  return { type: 'fault', error: session.keepCause(error, cause) };
}

/** Listeners in this process have heard nothing yet, and every end needs its start. */
function announceRestored(session: Session): void {
  const { ledger } = session.chart;
  recordings.set(session.actor, new Recording(() => ledgerEntries(ledger)));
  session.publish([], [{ type: 'exchange_start', kind: ledger.kind, resumed: true }]);
  // A tool turn announces itself again as it takes stock of its calls.
  if (turnIn(session.actor) === 'assistant') session.publish([], [{ type: 'turn_start', actor: 'assistant' }]);
  session.send({ type: 'restored' });
}

function turnIn(actor: AnyActorRef): 'assistant' | 'tool' | undefined {
  const snapshot = actor.getSnapshot();
  return (['assistant', 'tool'] as const).find((turn) => snapshot.matches({ running: `${turn}Turn` }));
}
