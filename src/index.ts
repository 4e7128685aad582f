export type { ConversationEvent, ConversationInput } from '../machines/conversation.ts';
export type { ExchangeInput, HostEvent } from '../machines/exchange/context.ts';
export type { ExchangeTag } from '../machines/exchange.ts';
export type { ApprovalRequestEvent, ResultRequestEvent, WorkflowChangedEvent } from '../machines/outbox.ts';
export type { Agent, ForkOptions, ResumeOptions, StartOptions } from './agent/agent.ts';
export { createAgent } from './agent/create-agent.ts';
export type { View, ViewSnapshot } from './agent/create-view.ts';
export type { Exchange, FinishedResult } from './agent/exchange.ts';
export type {
  ConversationContext,
  ConversationMachine,
  ExchangeContext,
  ExchangeMachine,
  StoredExchangeInput,
  StoredMachine,
} from './agent/machine-types.ts';
export type { AgentOptions } from './agent/options.ts';
export type { ExchangeKind } from './history/input.ts';
export { type Message, type Prompt, textOf } from './history/message.ts';
export type { ExchangeEvent } from './ledger/events.ts';
export type {
  ApprovalRequest,
  Decision,
  ErrorInfo,
  ExchangeResult,
  LlmCallRecord,
  ProvidedResult,
  ResultBody,
  ResultRequest,
  StopReason,
} from './ledger/result.ts';
export { totalInputTokens, type Usage } from './ledger/usage.ts';
export type { WorkflowEvent, WorkflowState } from './ledger/workflow.ts';
export type { Hooks, OnApproval, Progress } from './runtime/hooks.ts';
export type { Instrument } from './runtime/instrument.ts';
export { intercept, type PendingEffect } from './runtime/intercept.ts';
export { checkPrompt } from './runtime/start-request.ts';
export { watch } from './runtime/watch.ts';
export { ConversationError, type ConversationErrorCode } from './store/errors.ts';
export type { Conversation } from './store/log/conversation.ts';
export { memoryStore } from './store/memory.ts';
export {
  type ConversationFilter,
  type ConversationStanding,
  type ConversationStatus,
  type ConversationSummary,
  type InboxMessage,
  type LeaseRenewal,
  type LeaseRequest,
  type Store,
  StoreConflictError,
  type StoredRecord,
} from './store/store.ts';
export type { ToolPolicy } from './tools/policy.ts';
export {
  defineTool,
  type OutsideTool,
  type Tool,
  type ToolContext,
  type ToolOptions,
} from './tools/tool.ts';
export { type RichResult, toolResult } from './tools/tool-result.ts';
export type { TranscriptEntry } from './view/transcript.ts';
export { createView, ExchangeError, optionsOf } from './without-runtime.ts';
export type { WorkflowEvents, WorkflowTypes } from './workflow/inferred.ts';
