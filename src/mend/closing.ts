import type { Failure } from '../api/report.ts';
import type { Edit, Place } from '../history/edit.ts';
import { noteOf } from '../history/input.ts';
import { blocksOf, type Message } from '../history/message.ts';
import { mendOf } from '../ledger/ending.ts';
import type { Fact, Mend } from '../ledger/fact.ts';
import { withFacts } from '../ledger/fold.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { outcomeOf } from '../ledger/tool-outcome.ts';
import type { Complaint } from './complaint.ts';
import { mendFor } from './propose.ts';
import { counted, isInput, isPrompt, newInputFrom, removeSpans, spansOf, unansweredFrom } from './turns.ts';

const UNDONE: Mend = {
  type: 'history_edited',
  reason: 'undone',
  change: 'Took back the mends, since the request still failed.',
  edits: [],
  isTrial: false,
};

const DECLINED = 'the model declined to go on';
const DECLINED_RESULT = noteOf(`The tool ran, and its effects stand. Its result was removed, because ${DECLINED}.`);

/** The facts that leave a history ready for the next prompt. They must be stored in one write with the Exchange's end. */
export function closingFacts(before: Ledger): Fact[] {
  const { failure } = before.attempt;
  const facts: Fact[] = [];
  let ledger = before;
  function add(fact: Fact | undefined): void {
    if (!fact) return;
    facts.push(fact);
    ledger = withFacts(ledger, [fact]);
  }
  if (before.trial && isRejection(failure)) add(UNDONE);
  if (failure?.complaint) add(refusedInput(before, ledger, failure.complaint));
  else if (!failure && before.phase === 'overflow' && before.messages.at(-1)?.role !== 'assistant')
    add(roomToReply(ledger));
  if (isRefusal(before)) add(declinedTurn(ledger.messages));
  const tail = mendOf(ledger);
  if (tail) facts.push({ type: 'history_mended', ...tail });
  return facts;
}

/** Only a rejection shows that a mend did not help. After an outage or an abort the mend stays, since the old history was refused. */
function isRejection(failure: Failure | null): boolean {
  return failure?.kind === 'overflow' || failure?.kind === 'fatal';
}

/** Takes out the new input that the API refused. The complaint counts places in `tried`, so the edits are shifted to `restored`. */
function refusedInput(tried: Ledger, restored: Ledger, complaint: Complaint): Mend | undefined {
  const mend = mendFor(tried, complaint);
  if (!mend || mend.isTrial) return undefined;
  const from = tried.trial ? newInputFrom(tried) : 0;
  const shift = restored.messages.length - tried.messages.length;
  const edits = mend.edits.filter(({ at }) => at[0] >= from);
  return { ...mend, edits: edits.map((edit) => ({ ...edit, at: edit.at.with(0, edit.at[0] + shift) as Place })) };
}

/** Shortens a history that fits but leaves no room for a reply. The API gives no error for that, so no later mend would. */
function roomToReply(ledger: Ledger): Mend | undefined {
  const mend = mendFor(ledger, { about: 'too_long' });
  return mend && { ...mend, isTrial: false };
}

/** The API's content filter refuses with an error, and names no place. */
function isRefusal({ phase, llmCalls, attempt: { failure } }: Ledger): boolean {
  if (failure) return failure.kind === 'fatal' && /content filter/i.test(failure.error.message);
  return phase === 'refused' || (phase === 'final' && llmCalls.at(-1)?.stopReason === 'refusal');
}

/**
 * Removes what the model was answering when it refused. If there is nothing left to remove there, or it has refused again
 * after such a removal, the cause lies earlier, so the previous prompt and all that followed it are removed too.
 */
function declinedTurn(messages: Message[]): Mend | undefined {
  const unanswered = unansweredFrom(messages);
  const results = isInput(messages[unanswered]) ? [] : blocksOf(messages[unanswered]?.content ?? []);
  const blanked = results.flatMap((block, index): Edit[] => {
    const isWrittenByLoop = block.type === 'tool_result' && !/succeeded|failed/.test(outcomeOf(block));
    return isWrittenByLoop ? [] : [{ at: [unanswered, index], note: DECLINED_RESULT }];
  });
  const isRepeat =
    results.some((block) => block.type === 'tool_result' && block.content === DECLINED_RESULT) ||
    messages.slice(unanswered).filter(isDeclinedNote).length >= 2;
  const goesBack = isRepeat || (blanked.length === 0 && !messages.slice(unanswered).some(isPrompt));
  const from = goesBack ? messages.slice(0, unanswered).findLastIndex(isPrompt) : unanswered;
  // The loop's own notes stay, since they may be all that tells of a call.
  const spans = spansOf(messages).filter(([start]) => {
    const first = messages[start] as Message;
    return start >= from && (isPrompt(first) || !isInput(first)) && blocksOf(first.content)[0]?.type !== 'compaction';
  });
  const edits = [...(goesBack ? [] : blanked), ...removeSpans(messages, spans, DECLINED)];
  const count = spans.reduce((sum, [start, end]) => sum + end - start, Number(!goesBack && blanked.length > 0));
  const change = `Removed the turn that the model refused: ${counted(count, 'message')}.`;
  return edits.length > 0 ? { type: 'history_edited', reason: 'refusal', change, edits, isTrial: false } : undefined;
}

function isDeclinedNote(message: Message): boolean {
  return !isPrompt(message) && typeof message.content === 'string' && message.content.includes(DECLINED);
}
