import type { AnyActorRef, AnyActorScope, AnyEventObject, AnyMachineSnapshot, AnyStateMachine, Snapshot } from 'xstate';
import { actors, withRuntime } from '#runtime';
import type { ExchangeContext } from '../../machines/exchange/context.ts';
import { exchangeMachine } from '../../machines/exchange.ts';
import { isAwaitedInSnapshot, isDoneEventQueued, isQueued, parentOf } from '../xstate-internals.ts';
import { attach, attachmentOf } from './attachment.ts';
import type { AgentConfig } from './config.ts';
import { type Implementations, LeanMachine } from './lean-machine.ts';
import { type PersistedExchange, persisted, restoredContext } from './snapshot.ts';
import { requestFrom } from './start-request.ts';

/** On the last snapshot of a host's child: says whether the host has yet to take the done event. */
const IS_UNHEARD = Symbol('isUnheard');

/**
 * The Exchange chart as actor logic. XState makes every transition. This adds the two things that a chart cannot say:
 * each actor gets a `LiveExchange` for as long as it runs, and is persisted as its ledger.
 */
export class ExchangeLogic extends LeanMachine {
  /** The agent behind an actor that has no start request. */
  readonly agentConfig: AgentConfig | undefined;

  constructor(
    agentConfig?: AgentConfig,
    implementations: Implementations = { ...exchangeMachine.implementations, actors },
  ) {
    super(exchangeMachine.config, implementations);
    this.agentConfig = agentConfig;
  }

  override provide(implementations: Parameters<AnyStateMachine['provide']>[0]): ExchangeLogic {
    return new ExchangeLogic(this.agentConfig, super.provide(implementations).implementations);
  }

  /** Children are not started: a new actor has none, and those of an actor that is started again are stale. */
  override start(snapshot: AnyMachineSnapshot, scope?: AnyActorScope): void {
    if (snapshot.status !== 'active' || !scope) return;
    const attachment = attach(scope.self);
    const request = attachment.request ?? requestFrom(this.agentConfig as AgentConfig, snapshot.context);
    withRuntime(scope.self, (LiveExchange) => {
      attachment.live = new LiveExchange(scope.self, request);
      attachment.live.open();
    });
  }

  override transition(snapshot: AnyMachineSnapshot, event: AnyEventObject, scope: AnyActorScope): AnyMachineSnapshot {
    const live = attachmentOf(scope.self)?.live;
    if (!live) return super.transition(snapshot, event, scope);
    // A follower's chart stays in `opening`, so its tags come from the owner's log.
    if (live.relay?.takes(event)) return { ...snapshot, tags: new Set(live.relay.tags) };
    // A finished actor drops its mailbox, so the Exchange ends only after the input that is already in it.
    if (event.type === 'flushed' && isQueued(scope.self, isHostInput)) {
      scope.self.send(event);
      return snapshot;
    }
    if (event.type === 'xstate.stop') live.abandon();
    else scope.defer(live.publish);
    try {
      // React's StrictMode stops an actor and starts it again from where it stood, so that is treated as a restore.
      const isRestarted = event.type === 'opened' && snapshot.value !== 'opening';
      const from = isRestarted ? this.restoreSnapshot(this.getPersistedSnapshot(snapshot), scope) : snapshot;
      const next = super.transition(from, event, scope);
      if (next.status === 'error') live.abandon({ cause: next.error });
      if (next.status === 'done') {
        live.handBackLostSteering(next);
        noteUnheard(next, scope.self);
      }
      return withoutEndedCalls(next);
    } catch (cause) {
      live.abandon({ cause });
      throw cause;
    }
  }

  /** XState tells a parent of its child's end only once. A child that is saved before then must end again. */
  override getPersistedSnapshot(snapshot: AnyMachineSnapshot): Snapshot<unknown> {
    const isUnheard = (snapshot as { [IS_UNHEARD]?: () => boolean })[IS_UNHEARD]?.();
    return persisted(snapshot, isUnheard ? 'active' : snapshot.status);
  }

  override restoreSnapshot(snapshot: Snapshot<unknown>, scope: AnyActorScope): AnyMachineSnapshot {
    const { version, output, error } = snapshot as PersistedExchange;
    const context = restoredContext(snapshot as PersistedExchange);
    const parent = parentOf(scope.self);
    const isUnheard = !version && snapshot.status === 'done' && parent && isAwaitedInSnapshot(scope.self, parent);
    const status = isUnheard ? 'active' : snapshot.status;
    const state = status === 'done' ? { value: finalStateOf(context), output } : { value: 'opening' };
    return super.restoreSnapshot({ ...state, status, error, context, children: {} } as never, scope);
  }
}

/** The events of a host that still matter when the Exchange is all but over. */
export function isHostInput({ type }: AnyEventObject): boolean {
  return type === 'steer' || type === 'workflow';
}

/**
 * XState keeps a finished child until it is stopped, and makes a new snapshot to stop each one. This drops an LlmCall
 * as it ends, and the ToolExecutions of a turn together.
 */
function withoutEndedCalls(snapshot: AnyMachineSnapshot): AnyMachineSnapshot {
  const { context, children } = snapshot;
  const haveToolsEnded = context.slots.actors.length === 0 && children[0] !== undefined;
  if (!haveToolsEnded && children.llmCall?.getSnapshot().status !== 'done') return snapshot;
  const active: Record<string, AnyActorRef> = {};
  for (const id in children) if (children[id]?.getSnapshot().status === 'active') active[id] = children[id];
  return { ...snapshot, children: active };
}

function noteUnheard(last: AnyMachineSnapshot, actor: AnyActorRef): void {
  const parent = parentOf(actor);
  if (!parent) return;
  const before = parent.getSnapshot();
  const isUnheard = (): boolean => parent.getSnapshot() === before || isDoneEventQueued(actor, parent);
  Object.defineProperty(last, IS_UNHEARD, { value: isUnheard });
}

function finalStateOf({ ledger: { stopReason } }: ExchangeContext): string {
  if (stopReason === 'aborted' || stopReason === 'suspended') return stopReason;
  return stopReason === 'end_turn' ? 'answered' : stopReason === 'error' ? 'failed' : 'stopped';
}

/** The logic of every Exchange that has a start request. All agents share it, which keeps an agent cheap to make. */
export const sharedLogic: AnyStateMachine = new ExchangeLogic();
