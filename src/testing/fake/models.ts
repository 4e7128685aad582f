/** What a model takes, where models differ. */
export interface Model {
  takesPrefill: boolean;
  takesForcedTool: boolean;
  /** It takes `role: 'system'` among the messages. */
  takesSystemRole: boolean;
  /** The values of `thinking.type` that it refuses. */
  refusedThinking: string[];
  /** Its thinking is valid only under the system prompt, tools and messages that came before it. */
  bindsThinking: boolean;
  contextWindow: number;
  maxOutputTokens: number;
  /** A shorter prefix is not cached. */
  minCachedTokens: number;
}

const NAME = /(?:(\d)-(?:(\d)-)?)?(opus|sonnet|haiku|fable|mythos)(?:-(\d)(?:-(\d))?(?!\d))?/;

/**
 * Reads the family and version from a model's name on any platform. A name with neither counts as the newest Opus.
 * Docs: errors, thinking-troubleshooting, preserved-thinking, context-windows, prompt-caching and
 * mid-conversation-system-messages.
 */
export function modelNamed(name: string): Model {
  const [, oldMajor, oldMinor, family = 'opus', major = oldMajor, minor = oldMinor] = NAME.exec(name) ?? [];
  const version = major ? Number(`${major}.${minor ?? 0}`) : Number.POSITIVE_INFINITY;
  const alwaysThinks = family === 'fable' || family === 'mythos';
  const bindsThinking = version >= (alwaysThinks ? 5.1 : 5.5);
  const isRefused = {
    enabled: version >= 4.7,
    adaptive: version < 4.6,
    disabled: alwaysThinks || (bindsThinking && family !== 'haiku'),
    between_tools: family !== 'sonnet' || version < 5.5,
  };
  return {
    takesPrefill: version < 4.6,
    takesForcedTool: !bindsThinking || family === 'haiku',
    takesSystemRole: version >= (family === 'sonnet' || family === 'haiku' ? 5.5 : 4.8),
    refusedThinking: Object.entries(isRefused).flatMap(([type, refused]) => (refused ? [type] : [])),
    bindsThinking,
    contextWindow: version < 4.6 ? 200_000 : 1_000_000,
    maxOutputTokens: version < 4.6 ? 64_000 : 128_000,
    minCachedTokens: family !== 'sonnet' && version < 4.7 ? 4096 : 1024,
  };
}
