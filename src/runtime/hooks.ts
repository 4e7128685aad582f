import type { Message } from '../history/message.ts';
import type { ApprovalRequest, Decision } from '../ledger/result.ts';
import type { Usage } from '../ledger/usage.ts';
import type { ToolContent } from '../tools/content.ts';

// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to say may simply not return
type Answer<T> = T | undefined | void | Promise<T | undefined | void>;

/** The second argument of a hook or an approver. `signal` fires when its answer is no longer wanted. */
export interface HookOptions<Context = unknown> {
  context: Context;
  signal: AbortSignal;
}

/** Where a host steps in. A hook that returns nothing changes nothing; one that throws stops the Exchange. */
export interface Hooks<Context = unknown, Output = unknown> {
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
    result: { toolCallId: string; name: string; input: unknown; content: ToolContent; isError: boolean },
    options: HookOptions<Context>,
  ) => Answer<{ content?: unknown; isError?: boolean }>;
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
  usage: Usage;
  /** Since the Exchange began, any suspension included. */
  elapsedMs: number;
  /** The calls of the tool turn that has just ended. */
  lastCalls: { toolCallId: string; name: string; input: unknown; isError: boolean }[];
}

export type StopWhen<Context = unknown> = (
  progress: Progress,
  options: HookOptions<Context>,
) => boolean | Promise<boolean>;

type Verdict = boolean | Omit<Decision, 'toolCallId'>;

/** Who answers approval requests: the handle (`wait`), a later `resume` (`suspend`), or a function. */
export type OnApproval<Context = unknown> =
  'wait' | 'suspend' | ((request: ApprovalRequest, options: HookOptions<Context>) => Verdict | Promise<Verdict>);
