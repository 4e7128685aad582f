import type { Context } from '@temporalio/activity';
import { optionsOf } from '../agent/lookup.ts';
import {
  type Agent,
  ConversationError,
  type Exchange,
  type ExchangeError,
  type ExchangeEvent,
  type ExchangeResult,
  type ResultRequest,
  type Store,
} from '../index.ts';
import { excerpt } from '../printable.ts';
import { keyOf } from '../store/inbox/messages.ts';
import { readInput, readStagedDecision } from './content.ts';
import { type Progress, readProgress } from './progress.ts';
import type { InputOrder, Orders, Report } from './protocol.ts';

type Action = (exchange: Exchange) => unknown;

/** One attempt of the activity. What it does follows from the log, so any number of attempts do the work once. */
export async function advance(
  activity: Context,
  store: Store,
  orders: Orders,
  agent: Agent,
  onEvent: ((event: ExchangeEvent) => unknown) | undefined,
): Promise<Report> {
  const { conversationId, input, steering } = orders;
  const before = await readProgress(store, conversationId);
  const isNew = input && before.unfinished === undefined && !before.entered.has(input.id);
  const content = isNew ? await readInput(store, conversationId, input.key) : undefined;
  if (!content && before.unfinished === undefined)
    return { awaiting: [], spent: input ? [input.key] : [], last: before.last };

  const actions = await actionsFor(store, orders, before);
  const onApproval = 'suspend';
  const { prompt, kind, workflowInput } = content ?? {};
  if (input && workflowInput !== undefined && !optionsOf(agent)?.workflow)
    return refused(input, '`workflowInput` needs a workflow. Pass one to createAgent.');
  const exchange = prompt
    ? agent.start(prompt, { conversationId, exchangeId: input?.id, kind, workflowInput, onApproval })
    : agent.resume(conversationId, { onApproval });
  if (onEvent) exchange.on('*', onEvent);
  for (const action of actions) action(exchange);
  stopOnCancellation(activity, exchange);
  try {
    await exchange.accepted;
  } catch (error) {
    // A deploy can bring back a state that the machine lacks, so that is tried again. A wrong input stays wrong.
    const { code, message } = error as ExchangeError;
    if (input && content && code === 'workflow_error' && !before.hasWorkflow) return refused(input, message);
    throw error;
  }
  const { stopReason, pendingApprovals, pendingResults } = await resultOf(exchange);
  if (stopReason === 'suspended' && activity.cancellationSignal.aborted)
    throw new Error(`Conversation ${JSON.stringify(conversationId)} was suspended, for another worker to resume.`);

  const { entered, last } = await readProgress(store, conversationId);
  return {
    awaiting: pendingApprovals.map(({ toolCallId }) => toolCallId),
    ...waitFor(pendingResults),
    spent: (input ? [input, ...steering] : steering).filter(({ id }) => entered.has(id)).map(({ key }) => key),
    last,
  };
}

function waitFor(requests: readonly ResultRequest[]): Pick<Report, 'awaitsResult' | 'waitMs'> {
  const first = requests.reduce((least, { deadline = least }) => Math.min(least, deadline), Number.POSITIVE_INFINITY);
  return {
    awaitsResult: requests.length > 0,
    waitMs: Number.isFinite(first) ? Math.max(0, first - Date.now()) : undefined,
  };
}

/** An input with which the agent's workflow cannot begin is given up, so that it holds up no other. */
function refused({ id, key }: InputOrder, message: string): Report {
  const refusal = { code: 'workflow_error', message: excerpt(message, 1000) };
  return { awaiting: [], spent: [key], last: { exchangeId: id, stopReason: 'error', refusal } };
}

/** Tells the current Exchange to abort, through the inbox. A cancellation would reach it only with a heartbeat. */
export async function interrupt(store: Store, { conversationId, input }: Orders): Promise<void> {
  const { unfinished, entered } = await readProgress(store, conversationId);
  const exchangeId = unfinished ?? (entered.has(input?.id) ? undefined : input?.id);
  if (exchangeId === undefined) return;
  await store.post(conversationId, { key: keyOf('abort', crypto.randomUUID()), type: 'abort', exchangeId });
}

/** Fetches what the orders need, so that all can be given in one tick, before the Exchange takes a step. */
async function actionsFor(store: Store, orders: Orders, { entered }: Progress): Promise<Action[]> {
  const actions: Action[] = orders.abort ? [(exchange) => exchange.abort()] : [];
  for (const { key } of orders.decisions) {
    const decision = await readStagedDecision(store, key);
    if (!decision) continue;
    const { toolCallId, approved, reason, by } = decision;
    actions.push((exchange) =>
      approved ? exchange.approve(toolCallId, { by }) : exchange.deny(toolCallId, reason, { by }),
    );
  }
  for (const { id, key } of orders.steering) {
    const input =
      entered.has(id) || id === orders.input?.id ? undefined : await readInput(store, orders.conversationId, key);
    if (input) actions.push((exchange) => exchange.steer(input.prompt, { id }));
  }
  return actions;
}

/** A shutdown, a missed heartbeat and a paused activity cancel it too, and none of those means "abort". */
function stopOnCancellation(activity: Context, exchange: Exchange): void {
  activity.cancelled.catch(() =>
    activity.cancellationDetails?.cancelRequested ? exchange.abort() : exchange.suspend(),
  );
}

/** An API's error is an outcome like any other; only the store's are worth another attempt. */
function resultOf(exchange: Exchange): Promise<ExchangeResult> {
  return exchange.result.catch((error: ExchangeError) => {
    if (error.cause instanceof ConversationError) throw error;
    return error.result;
  });
}
