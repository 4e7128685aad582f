import { canonical } from '../../json/text.ts';
import { workflowError } from '../../workflow/governor.ts';
import { invalidResult } from '../errors.ts';
import type { LogRecord } from '../log/record.ts';
import type { Command } from './messages.ts';

/** The record of a call's request for approval, or of the decision on it if it has one. */
export function lastApprovalRecord(records: readonly LogRecord[], toolCallId: string): LogRecord | undefined {
  return records.findLast(
    (record) =>
      (record.type === 'approval_requested' && record.request.toolCallId === toolCallId) ||
      (record.type === 'approval_decided' && record.decision.toolCallId === toolCallId),
  );
}

/** Whether a call still waits for its result, and its deadline has not passed. */
export function awaitsResult(records: readonly LogRecord[], toolCallId: string, time: number): boolean {
  const last = records.findLast(
    (record) =>
      (record.type === 'result_requested' && record.request.toolCallId === toolCallId) ||
      (record.type === 'result_judged' && record.toolCallId === toolCallId && record.verdict !== 'invalid'),
  );
  return last?.type === 'result_requested' && time <= (last.request.deadline ?? time);
}

/**
 * What a log says of a command: whether it was taken, that it is stored and `waits` for a governed call to end, or
 * nothing yet. Throws if it was an invalid result, or an event on which the workflow failed.
 */
export function statusOf(records: readonly LogRecord[], command: Command): boolean | 'waits' | undefined {
  switch (command.type) {
    case 'abort':
      return records.some(({ type }) => type === 'abort_requested') || undefined;
    case 'steer':
      return records.some((record) => record.type === 'steering_accepted' && record.id === command.id) || undefined;
    case 'decide': {
      const last = lastApprovalRecord(records, command.decision.toolCallId);
      return (
        (last?.type === 'approval_decided' && canonical(last.decision) === canonical(command.decision)) || undefined
      );
    }
    case 'result': {
      const judged = records.findLast((record) => record.type === 'result_judged' && record.id === command.id);
      if (judged?.type !== 'result_judged') return undefined;
      if (judged.problem) throw invalidResult(judged.toolCallId, judged.problem);
      return judged.verdict === 'taken';
    }
    case 'workflow': {
      const last = records.findLast(
        (record) => record.type.startsWith('workflow_') && Object(record).id === command.id,
      );
      if (last?.type === 'workflow_event_refused' && last.problem) throw workflowError(last.problem);
      return last && (last.type === 'workflow_event_queued' ? 'waits' : last.type === 'workflow_changed');
    }
  }
}
