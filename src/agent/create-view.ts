import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import type { ConversationContext } from '../../machines/conversation.ts';
import type { ExchangeContext } from '../../machines/exchange/context.ts';
import { chartOf } from '../../machines/identity.ts';
import type { ExchangeEvent } from '../ledger/events.ts';
import type { ApprovalRequest, ExchangeResult, ResultRequest } from '../ledger/result.ts';
import type { WorkflowState } from '../ledger/workflow.ts';
import { attach, attachmentOf, subscribe } from '../runtime/attachment.ts';
import { observe } from '../runtime/watch.ts';
import { copied, copiedEvent } from '../to-host.ts';
import { historyEntries, ledgerEntries } from '../view/ledger-entries.ts';
import { Transcript, type TranscriptEntry } from '../view/transcript.ts';

/** A timer, since animation frames stop in a hidden tab and do not exist on a server. */
const FRAME_MS = 17;

/** What a UI shows at one moment. It is replaced, never changed. */
export interface ViewSnapshot {
  /** `awaiting_approval`, or else `awaiting_result`, as soon as one call waits, even while others run. */
  status: 'idle' | 'running' | 'awaiting_approval' | 'awaiting_result' | 'suspended';
  /** The latest Exchange. */
  exchangeId: string | null;
  transcript: readonly TranscriptEntry[];
  /** The reply that is arriving now. It is in the transcript too. */
  streamingText: string;
  pendingApprovals: readonly ApprovalRequest[];
  pendingResults: readonly ResultRequest[];
  /** Where the agent's workflow stands, if it has one. */
  workflow?: WorkflowState;
  /** How the last Exchange ended, until the next one starts. */
  result: ExchangeResult | null;
}

/** A store in the shape that React's `useSyncExternalStore` takes. Neither function needs `this`. */
export interface View {
  /** Calls back after a change, at most 60 times a second. Returns the way to stop. */
  subscribe(listener: () => void): () => void;
  /** Always current, and the same object until something changes. */
  getSnapshot(): ViewSnapshot;
}

/**
 * What the Exchanges at or below an actor have said and done, for any UI framework. An actor has one view, which lives
 * as long as it does, so this is safe to call on every render and there is nothing to dispose of.
 *
 * @example
 * const view = createView(actor);
 * const { transcript, status } = useSyncExternalStore(view.subscribe, view.getSnapshot);
 */
export function createView(actor: AnyActorRef): View {
  if (typeof Object(actor).getSnapshot !== 'function') {
    throw new TypeError('createView takes an XState actor, such as `exchange.actor` or what useActorRef returns.');
  }
  const attachment = attach(actor);
  attachment.view ??= openView(actor);
  return attachment.view as View;
}

function openView(actor: AnyActorRef): View {
  const subscriptions = new Set<{ listener: () => void }>();
  let state = new ViewState(actor);
  let snapshot: ViewSnapshot | undefined;
  let isDue = false;

  function notify(): void {
    isDue = false;
    for (const { listener } of [...subscriptions]) observe(listener, undefined);
  }

  subscribe(actor, 'listeners', (event) => {
    if (event.type === 'tool_input_delta') return;
    if (event.type === 'exchange_start' && state.isReplacedBy(event.exchangeId)) state = new ViewState(actor);
    state.add(event);
    snapshot = undefined;
    if (isDue || subscriptions.size === 0) return;
    isDue = true;
    setTimeout(notify, FRAME_MS);
  });

  return {
    subscribe(listener) {
      const subscription = { listener };
      subscriptions.add(subscription);
      return () => void subscriptions.delete(subscription);
    },
    getSnapshot() {
      snapshot ??= state.snapshot();
      return snapshot;
    },
  };
}

/** What a view shows. It begins with what the actors have done so far, and each event updates it. */
class ViewState {
  readonly #transcript: Transcript;
  readonly #running = new Set<string>();
  /** A view that is made inside a listener can hear an event that it has just replayed. */
  readonly #replayed = new WeakSet<ExchangeEvent>();
  #exchangeId: string | null = null;
  #result: ExchangeResult | null = null;
  #workflow: WorkflowState | undefined;
  #shownWorkflow: { original?: WorkflowState; copy?: WorkflowState } = {};
  readonly #approvalsIn = waitingIn('awaiting_approval', ({ toolCallId, name, input, rawInput }) => ({
    toolCallId,
    name,
    input,
    rawInput,
  }));
  readonly #resultsIn = waitingIn('awaiting_result', ({ toolCallId, name, input, deadline }) => ({
    toolCallId,
    name,
    input,
    ...(deadline !== undefined && { deadline }),
  }));
  #isBlank: boolean;

  constructor(root: AnyActorRef) {
    const sources = sourcesAt(root);
    // Each history numbers its entries from 0.
    const past = sources.flatMap(({ entries }, index) =>
      index === 0 ? entries : entries.map((entry) => ({ ...entry, id: `${entry.id}.${index}` })),
    );
    this.#transcript = new Transcript(copied(past));
    this.#isBlank = past.length === 0;
    for (const { events, latest, workflow } of sources) {
      for (const event of events) this.add(event);
      if (workflow) this.#workflow = workflow;
      if (latest) this.#replayed.add(latest);
    }
  }

  /**
   * Whether the view must be read afresh when this Exchange starts. The first may continue a history that is not shown
   * yet, and a stopped one may start again from where it stood, as under React's StrictMode.
   */
  isReplacedBy(exchangeId: string): boolean {
    return this.#isBlank || (this.#result?.exchangeId === exchangeId && this.#result.stopReason === 'aborted');
  }

  add(original: ExchangeEvent): void {
    if (this.#replayed.has(original)) return;
    // A workflow's context may be large and change often, so it is copied only for a snapshot.
    const event = original.type === 'workflow_changed' ? original : copiedEvent(original);
    this.#transcript.add(event);
    if (event.parentToolCallId !== undefined) return;
    if ('workflow' in event) this.#workflow = event.workflow;
    if (event.type === 'turn_start') this.#isBlank = false;
    if (event.type !== 'exchange_start' && event.type !== 'exchange_end') return;
    this.#exchangeId = event.exchangeId;
    this.#result = event.type === 'exchange_end' ? event.result : null;
    this.#workflow = this.#result?.workflow ?? this.#workflow;
    if (event.type === 'exchange_start') this.#running.add(event.exchangeId);
    else this.#running.delete(event.exchangeId);
  }

  snapshot(): ViewSnapshot {
    const transcript = this.#transcript.entries();
    const pendingApprovals = this.#approvalsIn(transcript);
    const pendingResults = this.#resultsIn(transcript);
    const reply = transcript.findLast((entry) => entry.type === 'reply' && entry.parentToolCallId === undefined);
    const atRest = this.#result?.stopReason === 'suspended' ? 'suspended' : 'idle';
    const atWork =
      pendingApprovals.length > 0 ? 'awaiting_approval' : pendingResults.length > 0 ? 'awaiting_result' : 'running';
    if (this.#shownWorkflow.original !== this.#workflow)
      this.#shownWorkflow = { original: this.#workflow, copy: copied(this.#workflow) };
    return {
      status: this.#running.size > 0 ? atWork : atRest,
      exchangeId: this.#exchangeId,
      transcript,
      streamingText: reply?.type === 'reply' && reply.isStreaming ? reply.text : '',
      pendingApprovals,
      pendingResults,
      ...(this.#workflow && { workflow: this.#shownWorkflow.copy }),
      result: this.#result,
    };
  }
}

type ToolEntry = Extract<TranscriptEntry, { type: 'tool' }>;

/** Gives the same array while the same calls wait, so that an effect which depends on it does not run for each token. */
function waitingIn<Request>(
  status: ToolEntry['status'],
  requestOf: (entry: ToolEntry) => Request,
): (transcript: readonly TranscriptEntry[]) => readonly Request[] {
  let known: ToolEntry[] = [];
  let requests: Request[] = [];
  return (transcript) => {
    const entries = transcript.filter((entry): entry is ToolEntry => entry.type === 'tool' && entry.status === status);
    if (entries.length !== known.length || entries.some((entry, index) => entry !== known[index])) {
      known = entries;
      requests = entries.map(requestOf);
    }
    return requests;
  };
}

/** One Exchange or idle conversation: what it began with, and what has happened since. */
interface Source {
  entries: TranscriptEntry[];
  events: readonly ExchangeEvent[];
  latest?: ExchangeEvent;
  workflow?: WorkflowState | null;
}

function sourcesAt(actor: AnyActorRef): Source[] {
  const recording = attachmentOf(actor)?.live?.recording;
  if (recording) return [{ entries: recording.past(), events: recording.events(), latest: recording.latest }];
  const { machine, context, children = {}, output } = Object(actor.getSnapshot()) as Partial<AnyMachineSnapshot>;
  if (chartOf(machine) === 'exchange') return restoredSources(context, output);
  const below = Object.values<AnyActorRef>(children).flatMap(sourcesAt);
  if (below.length > 0 || chartOf(machine) !== 'conversation') return below;
  const { messages, result, workflow } = context as ConversationContext;
  return [{ entries: historyEntries(messages), events: result ? [endOf(result)] : [], workflow }];
}

/** An Exchange with no recording has either not opened, or come out of a snapshot and not been started. */
function restoredSources({ ledger }: ExchangeContext, result: ExchangeResult | undefined): Source[] {
  const { exchangeId, kind } = ledger;
  if (!exchangeId) return [];
  const event: ExchangeEvent = result ? endOf(result) : { type: 'exchange_start', exchangeId, kind, resumed: true };
  return [{ entries: ledgerEntries(ledger), events: [event], workflow: ledger.workflow }];
}

function endOf(result: ExchangeResult): ExchangeEvent {
  return { type: 'exchange_end', exchangeId: result.exchangeId, result };
}
