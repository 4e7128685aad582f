export const COMPACTION_BETA = 'compact-2026-09-04';
export const THREADS_BETA = 'message-threads-2026-08-12';

export function withBeta(betas: string[] | undefined, beta: string): string[] {
  return betas?.includes(beta) ? betas : [...(betas ?? []), beta];
}
