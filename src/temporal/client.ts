import { type Client, type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import * as z from 'zod';
import { EXCHANGE_KINDS } from '../history/input.ts';
import { type Conversation, checkPrompt, type Decision, type ExchangeKind, type Prompt, type Store } from '../index.ts';
import { pendingResults } from '../ledger/ledger.ts';
import { strictJson } from '../ledger/patch.ts';
import type { ResultBody } from '../ledger/result.ts';
import type { WorkflowEvent } from '../ledger/workflow.ts';
import { readDecision } from '../runtime/decision.ts';
import { readResult } from '../runtime/provided-result.ts';
import { Connection } from '../store/connection/connection.ts';
import { resultCommand } from '../store/inbox/messages.ts';
import { Sender } from '../store/inbox/sender.ts';
import { Log } from '../store/log/log.ts';
import { postInput } from './content.ts';
import { postEvent, wasTaken } from './events.ts';
import {
  type ConversationState,
  type InputOrder,
  ORDER_SIGNAL,
  type Order,
  STATUS_QUERY,
  WORKFLOW_TYPE,
  type WorkflowStatus,
} from './protocol.ts';

/** What `createConversationClient` takes. */
export interface ConversationClientOptions {
  /** Your Temporal client. */
  client: Client;
  /** The store that the workers use. */
  store: Store;
  taskQueue: string;
  /** How long a silent worker keeps its Exchanges before another takes them. 30,000 by default. */
  heartbeatTimeoutMs?: number;
}

/** Where a conversation stands. `pendingResults` and `workflow` are read from the store, so Temporal never sees them. */
export interface TemporalStatus extends WorkflowStatus, Pick<Conversation, 'pendingResults' | 'workflow'> {}

interface InputOptions {
  id?: string;
  kind?: ExchangeKind;
  /** The input of the agent's workflow, as JSON. Only the conversation's first Exchange reads it. */
  workflowInput?: unknown;
}

interface VerdictOptions {
  /** Ends the wait for a worker. What was sent is stored, and a worker will still judge it. */
  signal?: AbortSignal;
}

/** Talks to conversations that Temporal runs. A call that has resolved is durable, whether or not a worker is up. */
export interface ConversationClient {
  /** Queues an Exchange, and gives its id. An `id` that the conversation has seen adds nothing, so a retry is safe. */
  send(conversationId: string, prompt: Prompt, options?: InputOptions): Promise<string>;
  /** Adds a user turn to the current Exchange. If it comes too late for that, it gets an Exchange of its own. */
  steer(conversationId: string, prompt: Prompt, options?: { id?: string }): Promise<string>;
  /** The first decision on a call stands, and one for a call that awaits none does nothing. */
  approve(conversationId: string, toolCallId: string, options?: { input?: unknown; by?: string }): Promise<void>;
  /** Like `approve`. The model is told the reason. */
  deny(conversationId: string, toolCallId: string, reason?: string, options?: { by?: string }): Promise<void>;
  /**
   * Gives the result of a call that waits for one, and waits for a worker to judge it. False if that call awaits none.
   * Rejects with `invalid_result` if `output` does not fit the tool's schema, and the call goes on waiting.
   */
  provideResult(
    conversationId: string,
    toolCallId: string,
    result: ResultBody,
    options?: VerdictOptions,
  ): Promise<boolean>;
  /** Has a worker do `agent.sendEvent`, and gives its answer or its error. A repeat with the same `id` does nothing. */
  sendEvent(conversationId: string, event: WorkflowEvent, options?: VerdictOptions & { id?: string }): Promise<boolean>;
  /** Aborts the current Exchange. Queued input still runs. */
  abort(conversationId: string): Promise<void>;
  /** Needs a worker, as every Temporal query does. */
  status(conversationId: string): Promise<TemporalStatus>;
  /** Resolves once every input has been run, which may first need approvals or results. */
  whenIdle(conversationId: string): Promise<TemporalStatus>;
}

// A worker would fail for ever on a value that the agent or the store refuses, so it is refused here.
// 240 characters fit Temporal's 1,000 bytes for the id of one of its workflows.
const id = z
  .string()
  .regex(/^(?=.*\S)[^\0\p{Cs}]{1,240}$/su, 'Expected 1 to 240 characters, with no NUL or lone surrogate');
const abortSignal = z.instanceof(AbortSignal).optional();
const SCHEMAS = {
  client: z.strictObject({
    client: z.object({ workflow: z.object({ signalWithStart: z.function() }) }),
    store: z.object({ append: z.function(), post: z.function() }),
    taskQueue: id,
    heartbeatTimeoutMs: z.int().min(1000).optional(),
  }),
  conversation: z.object({ conversationId: id }),
  send: z.strictObject({
    id: id.optional(),
    kind: z.enum(EXCHANGE_KINDS).optional(),
    workflowInput: z.unknown().optional(),
  }),
  steer: z.strictObject({ id: id.optional() }),
  decision: z.strictObject({
    toolCallId: id,
    approved: z.boolean(),
    reason: z.string().optional(),
    by: z.string().optional(),
    input: z.unknown().optional(),
  }),
  result: z.strictObject({ signal: abortSignal }),
  event: z.object({
    event: z.object({ type: z.string().min(1) }),
    options: z.strictObject({ id: id.optional(), signal: abortSignal }),
  }),
};

function check(schema: z.ZodType, value: unknown): void {
  const { error } = schema.safeParse(value);
  if (error) throw new TypeError(`turnchart/temporal was given a wrong value.\n${z.prettifyError(error)}`);
}

function workflowIdOf(conversationId: string): string {
  check(SCHEMAS.conversation, { conversationId });
  return `turnchart:${conversationId}`;
}

/**
 * Makes the client for conversations whose workers poll `taskQueue`.
 *
 * @example
 * const conversations = createConversationClient({ client, store, taskQueue: 'agents' });
 * await conversations.send('ticket-7', 'Refund order 7', { id: requestId });
 */
export function createConversationClient(options: ConversationClientOptions): ConversationClient {
  check(SCHEMAS.client, options);
  const { client, store, taskQueue, heartbeatTimeoutMs = 30_000 } = options;

  /** Checks the id, so that nothing is posted under one that Temporal would refuse. */
  function connect(conversationId: string): Connection {
    workflowIdOf(conversationId);
    return new Connection(store, conversationId);
  }

  async function sendOrder(conversationId: string, order: Order): Promise<void> {
    const state: ConversationState = { conversationId, heartbeatTimeoutMs };
    await client.workflow.signalWithStart(WORKFLOW_TYPE, {
      workflowId: workflowIdOf(conversationId),
      taskQueue,
      args: [state],
      signal: ORDER_SIGNAL,
      signalArgs: [order],
    });
  }

  async function input(
    type: InputOrder['type'],
    conversationId: string,
    prompt: Prompt,
    given: InputOptions = {},
  ): Promise<string> {
    checkPrompt(prompt);
    check(SCHEMAS[type], given);
    const { id = `ex_${crypto.randomUUID()}`, kind } = given;
    const { workflowInput } = strictJson({ workflowInput: given.workflowInput }, 'send');
    const key = await postInput(connect(conversationId), { type, id }, { prompt, kind, workflowInput });
    await sendOrder(conversationId, { type, id, key });
    return id;
  }

  async function decide(conversationId: string, given: Decision): Promise<void> {
    check(SCHEMAS.decision, given);
    const decision = readDecision('turnchart/temporal', given);
    const sender = await Sender.load(connect(conversationId));
    const posted = await sender?.post({ type: 'decide', decision });
    if (posted) await sendOrder(conversationId, { type: 'decide', key: posted.key });
  }

  async function provideResult(
    conversationId: string,
    toolCallId: string,
    body: ResultBody,
    given: VerdictOptions = {},
  ): Promise<boolean> {
    check(SCHEMAS.result, given);
    const command = resultCommand(readResult('provideResult', { ...body, toolCallId }));
    const sender = await Sender.load(connect(conversationId));
    if (!sender) return false;
    sender.expectsOwner = true;
    const wake = (key: string): Promise<void> => sendOrder(conversationId, { type: 'decide', key });
    return (await sender.send(command, { wake, signal: given.signal })) === true;
  }

  async function sendEvent(
    conversationId: string,
    event: WorkflowEvent,
    given: VerdictOptions & { id?: string } = {},
  ): Promise<boolean> {
    check(SCHEMAS.event, { event, options: given });
    const connection = connect(conversationId);
    const sent = { event: strictJson(event, 'sendEvent: event'), id: given.id ?? crypto.randomUUID() };
    const key = await postEvent(connection, sent);
    await sendOrder(conversationId, { type: 'event', key });
    return wasTaken(connection, key, sent.id, given.signal);
  }

  async function statusBy(
    conversationId: string,
    read: (handle: WorkflowHandle) => Promise<WorkflowStatus>,
  ): Promise<TemporalStatus> {
    const handle = client.workflow.getHandle(workflowIdOf(conversationId));
    const status = await read(handle).catch((error: unknown): WorkflowStatus => {
      if (error instanceof WorkflowNotFoundError) return { state: 'idle', inputs: [], awaiting: [], last: null };
      throw error;
    });
    const { ledger } = (await Log.load(connect(conversationId))).state;
    return { ...status, pendingResults: pendingResults(ledger), ...(ledger.workflow && { workflow: ledger.workflow }) };
  }

  return {
    send: (...rest) => input('send', ...rest),
    steer: (...rest) => input('steer', ...rest),
    approve: (conversationId, toolCallId, given) => decide(conversationId, { ...given, toolCallId, approved: true }),
    deny: (conversationId, toolCallId, reason, given) =>
      decide(conversationId, { ...given, toolCallId, approved: false, reason }),
    provideResult,
    sendEvent,
    abort: (conversationId) => sendOrder(conversationId, { type: 'abort' }),
    status: (conversationId) => statusBy(conversationId, (handle) => handle.query(STATUS_QUERY)),
    whenIdle: (conversationId) => statusBy(conversationId, (handle) => handle.result()),
  };
}
