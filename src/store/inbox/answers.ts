import { pendingApproval, pendingApprovals } from '../../ledger/ledger.ts';
import type { Decision } from '../../ledger/result.ts';
import { ConversationError } from '../errors.ts';
import type { Log } from '../log/log.ts';
import { typeIn } from './messages.ts';

/** Refuses decisions that contradict one in the log or the inbox, and those for a call that has not asked. */
export async function checkDecisions(log: Log, decisions: readonly Decision[]): Promise<void> {
  if (decisions.length === 0) return;
  const { connection, state } = log;
  const made = decisionsIn(log);
  const fresh = decisions.filter(({ toolCallId }) => !pendingApproval(state.ledger, toolCallId));
  refuseContrary(made, fresh);
  const unknown = fresh.find(({ toolCallId }) => !made.some((each) => each.toolCallId === toolCallId));
  if (unknown) {
    const pending = pendingApprovals(state.ledger).map(({ toolCallId }) => toolCallId);
    const others = pending.length > 0 ? `These do: ${pending.join(', ')}.` : 'None does.';
    const message = `No call ${JSON.stringify(unknown.toolCallId)} awaits approval. ${others}`;
    throw new ConversationError('unknown_tool_call', message);
  }
  if (fresh.length === decisions.length) return;
  const waiting = await connection.read((await connection.standing()).inbox.filter((key) => typeIn(key) === 'decide'));
  refuseContrary(
    waiting.flatMap((message) => (message.type === 'decide' ? [message.decision] : [])),
    decisions,
  );
}

export function decisionsIn({ records }: Pick<Log, 'records'>): Decision[] {
  return records.flatMap((record) => (record.type === 'approval_decided' ? [record.decision] : []));
}

export function refuseContrary(made: readonly Decision[], decisions: readonly Decision[]): void {
  const verdicts = new Map(made.map(({ toolCallId, approved }) => [toolCallId, approved]));
  const contrary = decisions.find(({ toolCallId, approved }) => verdicts.get(toolCallId) === !approved);
  if (!contrary) return;
  const message = `Call ${JSON.stringify(contrary.toolCallId)} was already ${contrary.approved ? 'denied' : 'approved'}, and the first decision stands.`;
  throw new ConversationError('already_decided', message);
}
