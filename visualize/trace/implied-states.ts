import type { ExchangeEvent, StopReason } from '../../src/index.ts';

const FINAL_STATES: Partial<Record<StopReason, string>> = {
  end_turn: 'answered',
  aborted: 'aborted',
  suspended: 'suspended',
  error: 'failed',
};

/** Says which state of the Exchange chart an event of a stored log stands for. */
export class ImpliedStates {
  /** By Exchange: the last event of each call that runs or waits. */
  readonly #calls = new Map<string, Map<string, ExchangeEvent['type']>>();

  /** The state's key, or nothing if the event leaves the chart where it was. */
  after(event: ExchangeEvent): string | undefined {
    switch (event.type) {
      case 'exchange_start':
        return 'opening';
      case 'turn_start':
        return `${event.actor}Turn`;
      case 'llm_call_start':
        return event.purpose === 'compaction' ? 'compacting' : 'calling';
      case 'retry':
        return 'backoff';
      case 'tool_call':
        return 'executing';
      case 'tool_start':
      case 'tool_end':
      case 'approval_request':
      case 'approval_resolved':
      case 'result_request':
        return this.#toolState(event);
      case 'exchange_end':
        return FINAL_STATES[event.result.stopReason] ?? 'stopped';
      default:
        return undefined;
    }
  }

  #toolState({ type, exchangeId, toolCallId }: ExchangeEvent & { toolCallId: string }): string {
    const calls = this.#calls.get(exchangeId) ?? new Map();
    this.#calls.set(exchangeId, calls);
    if (type === 'tool_end') calls.delete(toolCallId);
    else calls.set(toolCallId, type);
    const stages = new Set(calls.values());
    const isBusy = stages.has('tool_start');
    if (stages.has('approval_request')) return isBusy ? 'partlyWaiting' : 'awaitingApproval';
    if (stages.has('result_request')) return isBusy ? 'partlyAwaitingResult' : 'awaitingResult';
    return 'executing';
  }
}
