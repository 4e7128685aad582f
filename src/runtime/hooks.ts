import type { RequestParams } from '../api/request.ts';
import type { Message } from '../history/message.ts';
import type { ApprovalRequest, Decision, LlmCallRecord } from '../ledger/result.ts';
import type { Usage } from '../ledger/usage.ts';
import type { ToolContent } from '../tools/content.ts';

// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to say may simply not return
type Answer<T> = T | undefined | void | Promise<T | undefined | void>;

/** The second argument of a hook or an approver. `signal` fires when its answer is no longer wanted. */
export interface HookOptions<Context = unknown> {
  context: Context;
  signal: AbortSignal;
}

/** What `beforeLlmCall` is told. */
interface Situation extends Omit<Progress, 'lastCalls'> {
  messages: readonly Message[];
}

/** What `beforeLlmCall` may ask for. It holds for one generation. */
interface Direction {
  /** The names of the tools on offer. A call to any other gets an error, and does not run. */
  tools?: readonly string[];
  /** Your own words, with system authority. Never put a user's or a tool's text here. */
  guidance?: string;
  model?: string;
  /** Merged over the agent's. It is stored with the conversation, so it may not hold `mcp_servers` and their tokens. */
  params?: RequestParams;
  /** Sends nothing, and ends the Exchange with `stop_condition`. */
  action?: 'stop';
}

/** Where a host steps in. A hook that returns nothing changes nothing; one that throws stops the Exchange. */
export interface Hooks<Context = unknown, Output = unknown> {
  /** Asked once before each generation, and not again for a retry or after a restart. */
  beforeLlmCall?: (situation: Situation, options: HookOptions<Context>) => Answer<Direction>;
  /**
   * `input` is as the model wrote it, and `parsed` as the tool would get it. A new `input` is validated like the
   * model's. `allow` does not waive the tool's own `needsApproval`.
   *
   * It is asked again just before an approved call runs, with `approval` set. Only a denial counts then, unless the
   * approver changed the input.
   */
  beforeToolCall?: (
    call: { toolCallId: string; name: string; input: Record<string, unknown>; parsed: unknown; approval?: Decision },
    options: HookOptions<Context>,
  ) => Answer<{ action?: 'allow' | 'deny' | 'ask'; reason?: string; input?: unknown }>;
  /** Sees what a tool returned or threw before anyone else does. `content` takes whatever a tool may return. */
  afterToolCall?: (
    result: {
      toolCallId: string;
      name: string;
      input: unknown;
      content: ToolContent;
      isError: boolean;
      data?: unknown;
    },
    options: HookOptions<Context>,
  ) => Answer<{ content?: unknown; isError?: boolean; data?: unknown }>;
  /** `feedback` sends the model back to work, three times at most. */
  beforeFinish?(
    answer: { text: string; output: Output; messages: readonly Message[] },
    options: HookOptions<Context>,
  ): Answer<{ feedback: string }>;
}

/** What `stopWhen` is asked about. */
export interface Progress {
  turns: number;
  toolRounds: number;
  toolCalls: number;
  /** The sum over `llmCalls`. */
  usage: Usage;
  /** Those of sub-agents too. Like `messages`, they are frozen. */
  llmCalls: readonly LlmCallRecord[];
  /** Since the Exchange began, any suspension included. */
  elapsedMs: number;
  /** The calls of the tool turn that has just ended. Empty if that was a sub-agent's. */
  lastCalls: { toolCallId: string; name: string; input: unknown; isError: boolean; data?: unknown }[];
}

export type StopWhen<Context = unknown> = (
  progress: Progress,
  options: HookOptions<Context>,
) => boolean | Promise<boolean>;

type Verdict = boolean | Omit<Decision, 'toolCallId'>;

/** Who answers approval requests: the handle (`wait`), a later `resume` (`suspend`), or a function. */
export type OnApproval<Context = unknown> =
  'wait' | 'suspend' | ((request: ApprovalRequest, options: HookOptions<Context>) => Verdict | Promise<Verdict>);
