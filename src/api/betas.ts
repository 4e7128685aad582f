export const COMPACTION_BETA = 'compact-2026-09-04';
export const THREADS_BETA = 'message-threads-2026-08-12';
export const TOOL_CHANGES_BETA = 'mid-conversation-tool-changes-2026-07-01';
export const CLEAR_AT_BETA = 'mid-conversation-system-clear-at-2026-08-21';

export function withBeta(betas: string[] | undefined, beta: string): string[] {
  return betas?.includes(beta) ? betas : [...(betas ?? []), beta];
}
