import type { ExchangeKind } from '../history/input.ts';
import type { Prompt, ToolResult } from '../history/message.ts';
import type { Citation, ServerStep } from '../history/server-tools.ts';
import type { MendReason } from './fact.ts';
import type {
  ApprovalRequest,
  Decision,
  ErrorInfo,
  ExchangeResult,
  LlmCallPurpose,
  LlmCallRecord,
  ResultRequest,
} from './result.ts';
import type { ToolOutcome } from './tool-outcome.ts';
import type { WorkflowEvent, WorkflowState } from './workflow.ts';

/** Whose span a turn is. */
type TurnActor = 'user' | 'system' | 'assistant' | 'tool';

/** What a user or system turn carries: the Exchange's input, steering, a tool's late result, or words of the loop's own. */
export type InputSource = 'prompt' | 'steering' | 'late_result' | 'nudge';

/** An event, before it is told which Exchange it belongs to. */
export type EventBody<Output = unknown, State = WorkflowState> =
  | { type: 'exchange_start'; kind: ExchangeKind; resumed: boolean; conversationId?: string; workflow?: State }
  | { type: 'turn_start'; actor: 'assistant' | 'tool' }
  | { type: 'turn_start'; actor: 'user' | 'system'; inputId: string; source: InputSource; content: Prompt }
  | { type: 'llm_call_start'; llmCallId: string; model: string; purpose: LlmCallPurpose }
  | { type: 'text_delta'; llmCallId: string; text: string }
  | { type: 'thinking_delta'; llmCallId: string; text: string }
  | { type: 'tool_input_delta'; llmCallId: string; toolCallId: string; name: string; text: string }
  | (ServerStep & { llmCallId: string })
  | ({
      type: 'llm_call_end';
      /** Take back this call's text, and what it told of server tools. */
      discarded: boolean;
      citations?: Citation[];
    } & Omit<LlmCallRecord, 'exchangeId'>)
  | {
      type: 'retry';
      /** The attempt that comes next. */
      attempt: number;
      delayMs: number;
      model: string;
      error: ErrorInfo;
    }
  | { type: 'tool_call'; toolCallId: string; name: string; input: unknown }
  | ({ type: 'approval_request' } & ApprovalRequest)
  | ({ type: 'approval_resolved' } & Decision)
  | { type: 'tool_start'; toolCallId: string; name: string }
  | ({ type: 'result_request' } & ResultRequest)
  | { type: 'result_refused'; toolCallId: string; problem: string }
  | { type: 'tool_progress'; toolCallId: string; name: string; progress: unknown }
  | {
      type: 'tool_end';
      toolCallId: string;
      name: string;
      /** `discarded`: it began early and its reply was dropped. `suspended`: it comes again on `resume`. */
      outcome: ToolOutcome | 'discarded' | 'suspended';
      isError: boolean;
      /** The whole result, even when the model gets it cut to size. */
      content: NonNullable<ToolResult['content']>;
      /** What the model gets, if that is less. */
      truncated?: NonNullable<ToolResult['content']>;
      /** What `toolResult` gave for the host. */
      data?: unknown;
      /** The result as JSON, if it came from outside or its tool is governed. */
      output?: unknown;
      /** It failed in a way that leaves its effect in doubt, as by timing out. */
      isUncertain?: true;
    }
  | { type: 'workflow_changed'; event: WorkflowEvent; workflow: State }
  | {
      type: 'compaction';
      llmCallId: string;
      /** How many messages the summary replaced. */
      replaced: number;
    }
  | {
      type: 'history_mended';
      reason: MendReason;
      /** What changed, as a sentence. */
      change: string;
    }
  | { type: 'turn_end'; actor: TurnActor }
  | { type: 'exchange_end'; result: ExchangeResult<Output, State> };

/** Everything that an Exchange reports, as JSON. A sub-agent's events name the tool call that runs it. */
export type ExchangeEvent<Output = unknown, State = WorkflowState> = EventBody<Output, State> & {
  exchangeId: string;
  parentToolCallId?: string;
};
