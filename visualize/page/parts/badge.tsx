import type { ReactElement } from 'react';

const TONES = new Map(
  Object.entries({
    good: ['end_turn', 'completed', 'succeeded'],
    bad: ['error', 'failed', 'denied', 'refusal', 'context_overflow', 'damaged'],
    waiting: [
      'awaiting_approval',
      'paused',
      'suspended',
      'max_turns',
      'max_tokens',
      'no_progress',
      'unknown',
      'awaiting_result',
      'stop_condition',
      'orphaned',
    ],
    busy: ['running'],
  }).flatMap(([tone, statuses]) => statuses.map((status) => [status, tone])),
);

export function toneOf(status: string): string {
  return TONES.get(status) ?? 'plain';
}

export function Badge({ status }: { status: string }): ReactElement {
  return <span className={`badge ${toneOf(status)}`}>{status.replaceAll('_', ' ')}</span>;
}
