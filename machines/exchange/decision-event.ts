import type { Decision } from '../../src/ledger/result.ts';
import type { HostEvent } from './context.ts';

export function decisionEvent({ approved, ...decision }: Decision): HostEvent {
  return { ...decision, type: approved ? 'approve' : 'deny' };
}

export function decisionOf(event: Extract<HostEvent, { type: 'approve' | 'deny' }>): Decision {
  const { type, toolCallId, ...rest } = event;
  return { ...rest, toolCallId, approved: type === 'approve' };
}
