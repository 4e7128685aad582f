import type { Failure } from '../api/report.ts';
import { type Located, locateBlocks, type Place } from '../history/edit.ts';
import { isNote } from '../history/input.ts';
import { blocksOf, isServerCall, isThinking, type Message } from '../history/message.ts';
import { openServerCalls } from '../history/tail.ts';
import type { Mend } from '../ledger/fact.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Complaint } from './complaint.ts';
import { removeBlocks } from './remove.ts';
import { shrink } from './shrink.ts';
import { counted, isInput, newInputFrom, removeSpans, spansOf, unansweredFrom } from './turns.ts';

/** How many mends are tried for one reply. */
const MAX_MENDS = 10;
/** The API often names one block at a time. After this many mends, every block like the named one goes with it. */
const SINGLE_BLOCK_MENDS = 6;

type Proposal = Omit<Mend, 'type'> | undefined;
type PlacedComplaint = Extract<Complaint, { places: unknown }>;

/** The mend after which the call is worth making again, if there is one. */
export function trialMend(ledger: Ledger, { complaint }: Failure): Mend | undefined {
  const mend = complaint && (ledger.trial?.mends ?? 0) < MAX_MENDS ? mendFor(ledger, complaint) : undefined;
  return mend?.isTrial ? mend : undefined;
}

/** The smallest change that answers a complaint. If it touches the new input, `isTrial` is false and the Exchange ends. */
export function mendFor(ledger: Ledger, complaint: Complaint): Mend | undefined {
  const proposal = propose(ledger, complaint);
  const isChange = proposal && (proposal.edits.length > 0 || /thinking|container|system_role/.test(proposal.reason));
  return isChange ? { type: 'history_edited', ...proposal } : undefined;
}

function propose(ledger: Ledger, complaint: Complaint): Proposal {
  switch (complaint.about) {
    case 'thinking':
      return dropThinking(ledger);
    case 'container':
      return dropContainer(ledger);
    case 'system_role':
      return systemToUserText(ledger);
    case 'too_long':
    case 'too_large':
      return shrink(ledger, complaint.about, complaint.room);
    default:
      return dropField(ledger, complaint.field) ?? removeNamed(ledger, complaint);
  }
}

function dropThinking({ messages }: Ledger): Proposal {
  const count = locateBlocks(messages).filter(({ block }) => isThinking(block)).length;
  const change = `Removed ${counted(count, 'thinking block')} that the API no longer takes.`;
  return count > 0 ? { reason: 'thinking', change, edits: [], isTrial: true } : undefined;
}

function systemToUserText({ messages, refusesSystem }: Ledger): Proposal {
  const change = 'Put system messages into labelled user text, since the model takes none.';
  const isDone = refusesSystem && !messages.some(({ role }) => role === 'system');
  return isDone ? undefined : { reason: 'system_role', change, edits: [], isTrial: true };
}

/** Code that was waiting for a tool's result is lost with its container. */
function dropContainer({ messages, container }: Ledger): Proposal {
  const { ids } = openServerCalls(messages);
  if (container === null && ids.size === 0) return undefined;
  const open = locateBlocks(messages).filter(({ block }) => isServerCall(block) && ids.has(block.id));
  const change = 'Dropped the container that the API refused, and its files with it.';
  return { reason: 'container', change, edits: removeBlocks(messages, open), isTrial: true };
}

/** The API names one place of a field that it refuses. The field is removed everywhere, to save a request for each place. */
function dropField(ledger: Ledger, field: string | undefined): Proposal {
  if (field === undefined) return undefined;
  const { messages } = ledger;
  const holders = [...messages.map((block, index) => ({ at: [index] as Place, block })), ...locateBlocks(messages)];
  const edits = holders.flatMap(({ at, block }) => (Object.hasOwn(block, field) ? [{ at, omit: field }] : []));
  const change = `Removed the field ${field}, which the API refused, from ${counted(edits.length, 'place')}.`;
  // A prompt that asks for citations must not be answered without them.
  const newInput = field === 'citations' ? newInputFrom(ledger) : messages.length;
  const isTrial = edits.every(({ at }) => at[0] < newInput);
  return edits.length > 0 ? { reason: 'content', change, edits, isTrial } : undefined;
}

function removeNamed(ledger: Ledger, complaint: PlacedComplaint): Proposal {
  const { messages } = ledger;
  const { about: reason } = complaint;
  const newInput = newInputFrom(ledger);
  const blocks = locateBlocks(messages);
  let targets = targetsOf(ledger, complaint, blocks);
  if (targets.some(({ block }) => isThinking(block))) return dropThinking(ledger);
  const isTrial = targets.every(({ at }) => at[0] < newInput);
  const [first] = targets;
  if (first && isTrial && (ledger.trial?.mends ?? 0) >= SINGLE_BLOCK_MENDS) {
    const isAlike = ({ at, block }: Located): boolean =>
      block.type === first.block.type && messages[at[0]]?.role === messages[first.at[0]]?.role;
    targets = blocks.slice(blocks.indexOf(first)).filter((each) => each.at[0] < newInput && isAlike(each));
  }
  // Whole turns go instead if a target is a call, which needs its result, or is our own note from a mend that did not help.
  if (first && !targets.some(({ block }) => block.type === 'tool_use' || isMended(block))) {
    const types = [...new Set(targets.map(({ block }) => block.type))].join(' or ');
    const change = `Removed ${counted(targets.length, `${types} block`)} that the API refused.`;
    return { reason, change, edits: removeBlocks(messages, targets), isTrial };
  }
  const named = new Set([...complaint.places, ...targets.map(({ at }) => at)].map(([index]) => index));
  const spans = spansOf(messages.slice(0, newInput)).filter(([from, to]) =>
    messages.slice(from, to).some((message, offset) => named.has(from + offset) && !isLoopNote(message)),
  );
  const change = `Removed ${counted(spans.length, 'turn')} that the API refused.`;
  return { reason, change, edits: removeSpans(messages, spans, 'the API refused it'), isTrial: true };
}

/** The blocks to remove. Where the error leaves a choice, the likeliest go first, and the new input last. */
function targetsOf(ledger: Ledger, { places, isGuess, isExcess }: PlacedComplaint, blocks: Located[]): Located[] {
  const { messages } = ledger;
  const named = new Set(places.map((place) => place.join()));
  // To name a user message is to name its blocks.
  const targets = blocks.filter(
    ({ at }) => named.has(at.join()) || (at.length === 2 && named.has(`${at[0]}`) && messages[at[0]]?.role === 'user'),
  );
  if (!isGuess) return targets;
  const [unanswered, newInput] = [unansweredFrom(messages), newInputFrom(ledger)];
  const old = targets.filter(({ at }) => at[0] < newInput);
  const choices = isExcess
    ? [old.slice(0, Math.ceil(old.length / (ledger.trial ? 2 : 4)))]
    : [
        old.filter(({ at }) => at[0] >= unanswered),
        // Media that the API took before can go bad if it is fetched anew each time.
        old.filter(({ block }) => /^(url|file)$/.test(Object(Object(block).source).type)),
        old,
      ];
  return choices.find((choice) => choice.length > 0) ?? targets;
}

function isMended(block: Located['block']): boolean {
  const blocks = block.type === 'tool_result' ? blocksOf((block.content ?? []) as Message['content']) : [block];
  return blocks.length > 0 && blocks.every(isNote);
}

function isLoopNote(message: Message): boolean {
  return isInput(message) && typeof message.content === 'string' && blocksOf(message.content).every(isNote);
}
