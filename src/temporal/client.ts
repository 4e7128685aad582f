import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import * as z from 'zod';
import { checkPrompt, type Decision, type ExchangeKind, type Prompt, type Store } from '../index.ts';
import { Connection } from '../store/connection.ts';
import { Sender } from '../store/sender.ts';
import { postInput } from './content.ts';
import {
  type InputOrder,
  ORDER_SIGNAL,
  type Order,
  STATUS_QUERY,
  WORKFLOW_TYPE,
  type WorkflowState,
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

/** Talks to conversations that Temporal runs. A call that has resolved is durable, whether or not a worker is up. */
export interface ConversationClient {
  /** Queues an Exchange, and gives its id. An `id` that the conversation has seen adds nothing, so a retry is safe. */
  send(conversationId: string, prompt: Prompt, options?: { id?: string; kind?: ExchangeKind }): Promise<string>;
  /** Adds a user turn to the Exchange in hand. If it comes too late for that, it gets an Exchange of its own. */
  steer(conversationId: string, prompt: Prompt, options?: { id?: string }): Promise<string>;
  /** The first decision on a call stands, and one for a call that awaits none does nothing. */
  approve(conversationId: string, toolCallId: string, options?: { by?: string }): Promise<void>;
  /** Like `approve`. The model is told the reason. */
  deny(conversationId: string, toolCallId: string, reason?: string, options?: { by?: string }): Promise<void>;
  /** Aborts the Exchange in hand. Queued input still runs. */
  abort(conversationId: string): Promise<void>;
  /** Needs a worker, as every Temporal query does. */
  status(conversationId: string): Promise<WorkflowStatus>;
  /** Resolves once every input has been run, which may first need approvals. */
  whenIdle(conversationId: string): Promise<WorkflowStatus>;
}

// A worker would fail for ever on a value that the agent or the store refuses, so it is refused here.
// 240 characters fit Temporal's 1,000 bytes for a workflow's id.
const id = z
  .string()
  .regex(/^(?=.*\S)[^\0\p{Cs}]{1,240}$/su, 'Expected 1 to 240 characters, with no NUL or lone surrogate');
const KINDS: { [Kind in ExchangeKind]: Kind } = {
  user: 'user',
  notification: 'notification',
  event: 'event',
  reminder: 'reminder',
};
const SCHEMAS = {
  client: z.strictObject({
    client: z.object({ workflow: z.object({ signalWithStart: z.function() }) }),
    store: z.object({ append: z.function(), post: z.function() }),
    taskQueue: id,
    heartbeatTimeoutMs: z.int().min(1000).optional(),
  }),
  conversation: z.object({ conversationId: id }),
  send: z.strictObject({ id: id.optional(), kind: z.enum(KINDS).optional() }),
  steer: z.strictObject({ id: id.optional() }),
  decision: z.strictObject({
    toolCallId: id,
    approved: z.boolean(),
    reason: z.string().optional(),
    by: z.string().optional(),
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

  /** The id is checked before `prepare` posts anything. */
  async function signal(conversationId: string, prepare: () => Promise<Order | undefined>): Promise<void> {
    const workflowId = workflowIdOf(conversationId);
    const order = await prepare();
    if (!order) return;
    const state: WorkflowState = { conversationId, heartbeatTimeoutMs };
    await client.workflow.signalWithStart(WORKFLOW_TYPE, {
      workflowId,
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
    given: { id?: string; kind?: ExchangeKind } = {},
  ): Promise<string> {
    checkPrompt(prompt);
    check(SCHEMAS[type], given);
    const { id = `ex_${crypto.randomUUID()}`, kind } = given;
    await signal(conversationId, async () => ({
      type,
      id,
      key: await postInput(store, conversationId, { type, id }, { prompt, kind }),
    }));
    return id;
  }

  async function decide(conversationId: string, decision: Decision): Promise<void> {
    check(SCHEMAS.decision, decision);
    await signal(conversationId, async () => {
      const sender = await Sender.load(new Connection(store, conversationId));
      const posted = await sender?.post({ type: 'decide', decision });
      return posted && { type: 'decide', key: posted.key };
    });
  }

  async function ask(question: () => Promise<WorkflowStatus>): Promise<WorkflowStatus> {
    try {
      return await question();
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return { state: 'idle', inputs: [], awaiting: [], last: null };
      throw error;
    }
  }

  return {
    send: (...rest) => input('send', ...rest),
    steer: (...rest) => input('steer', ...rest),
    approve: (conversationId, toolCallId, given) => decide(conversationId, { ...given, toolCallId, approved: true }),
    deny: (conversationId, toolCallId, reason, given) =>
      decide(conversationId, { ...given, toolCallId, approved: false, reason }),
    abort: (conversationId) => signal(conversationId, async () => ({ type: 'abort' })),
    status: (conversationId) => ask(() => client.workflow.getHandle(workflowIdOf(conversationId)).query(STATUS_QUERY)),
    whenIdle: (conversationId) => ask(() => client.workflow.getHandle(workflowIdOf(conversationId)).result()),
  };
}
