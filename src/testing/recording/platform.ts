import { type Client, isFirstParty, isLegacyBedrock } from '../../api/client.ts';

/** The loop words a request for the API behind its client, and tells which that is by these fields. */
export const PLATFORM_FIELDS = {
  anthropic: {},
  cloud: { _supportsMessageThreads: false },
  'legacy-bedrock': { _supportsMessageThreads: false, awsSecretKey: null },
};

export type Platform = keyof typeof PLATFORM_FIELDS;

export function platformOf(client: Client): Platform {
  if (isLegacyBedrock(client)) return 'legacy-bedrock';
  return isFirstParty(client) ? 'anthropic' : 'cloud';
}
