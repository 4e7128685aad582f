import { canonical } from '../../json/text.ts';
import { workflowError } from '../../workflow/governor.ts';
import { invalidResult } from '../errors.ts';
import type { LogRecord } from '../log/record.ts';
import type { Command } from './messages.ts';

type RecordOf<Type> = Extract<LogRecord, { type: Type }>;

/** What an Exchange's records say of the commands sent to it. They are indexed, since many commands may ask at each poll. */
export class CommandStatuses {
  #isAborted = false;
  readonly #steeringIds = new Set<string | undefined>();
  /** By call: its request for approval, or the decision on it if it has one. */
  readonly #approvals = new Map<string, RecordOf<'approval_requested' | 'approval_decided'>>();
  /** By each call that waits for its result. */
  readonly #deadlines = new Map<string, number>();
  /** By the id of the command: the latest word on a result, and on an event for the workflow. */
  readonly #results = new Map<string | undefined, RecordOf<'result_judged'>>();
  readonly #events = new Map<string | undefined, RecordOf<`workflow_${string}`>>();

  add(record: LogRecord): void {
    switch (record.type) {
      case 'abort_requested':
        this.#isAborted = true;
        break;
      case 'steering_accepted':
        this.#steeringIds.add(record.id);
        break;
      case 'approval_requested':
        this.#approvals.set(record.request.toolCallId, record);
        break;
      case 'approval_decided':
        this.#approvals.set(record.decision.toolCallId, record);
        break;
      case 'result_requested':
        this.#deadlines.set(record.request.toolCallId, record.request.deadline ?? Number.POSITIVE_INFINITY);
        break;
      case 'result_judged':
        this.#results.set(record.id, record);
        if (record.verdict !== 'invalid') this.#deadlines.delete(record.toolCallId);
        break;
      case 'workflow_changed':
      case 'workflow_event_queued':
      case 'workflow_event_refused':
        this.#events.set(record.id, record);
        break;
      default:
    }
  }

  /** The record of a call's request for approval, unless it has been decided. */
  pendingApproval(toolCallId: string): RecordOf<'approval_requested'> | undefined {
    const last = this.#approvals.get(toolCallId);
    return last?.type === 'approval_requested' ? last : undefined;
  }

  /** Whether a call still waits for its result, and its deadline has not passed. */
  awaitsResult(toolCallId: string, time: number): boolean {
    const deadline = this.#deadlines.get(toolCallId);
    return deadline !== undefined && time <= deadline;
  }

  /**
   * Whether a command was taken, that it is stored and `waits` for a governed call to end, or nothing yet. Throws if it
   * was an invalid result, or an event on which the workflow failed.
   */
  of(command: Command): boolean | 'waits' | undefined {
    switch (command.type) {
      case 'abort':
        return this.#isAborted || undefined;
      case 'steer':
        return this.#steeringIds.has(command.id) || undefined;
      case 'decide': {
        const last = this.#approvals.get(command.decision.toolCallId);
        return (
          (last?.type === 'approval_decided' && canonical(last.decision) === canonical(command.decision)) || undefined
        );
      }
      case 'result': {
        const judged = this.#results.get(command.id);
        if (judged?.problem) throw invalidResult(judged.toolCallId, judged.problem);
        return judged && judged.verdict === 'taken';
      }
      case 'workflow': {
        const last = this.#events.get(command.id);
        if (last?.type === 'workflow_event_refused' && last.problem) throw workflowError(last.problem);
        return last && (last.type === 'workflow_event_queued' ? 'waits' : last.type === 'workflow_changed');
      }
    }
  }
}
