import { type AnyActorRef, type InspectionEvent, isMachineSnapshot, type Observer, type Snapshot } from 'xstate';
import { parentOf } from '../src/inspection/index.ts';
import { isPlain } from '../src/json/is-object.ts';
import { Keys } from './trace/keys.ts';
import { redacted } from './trace/redact.ts';
import { loopChartOf, visibleContext } from './trace/visible.ts';

const MAX_ITEMS = 3;
const MAX_TEXT = 200;
const MAX_LEVELS = 6;

/** The parts of a machine's config that hold data and not structure. */
const DATA_FIELDS = ['context', 'input', 'output', 'params', 'meta'];

/**
 * An `inspect` callback that feeds an inspector of `@statelyai/inspect`. That package serialises every snapshot whole,
 * so this gives it short texts, the end of each list, the type of each event, and no secret.
 *
 * @example
 * const agent = createAgent({ client, model, inspect: toStately(createBrowserInspector()) });
 */
export function toStately(inspector: { inspect: Observer<InspectionEvent> }): (event: InspectionEvent) => void {
  const keys = new Keys();
  return (event) => {
    const actor = event.actorRef as AnyActorRef;
    if (event.type === '@xstate.event' && event.event.type === 'xstate.init') keys.learnFrom(actor);
    const base = { rootId: event.rootId, actorRef: standIn(actor, keys) };
    if (event.type === '@xstate.actor') inspector.inspect.next?.({ ...base, type: event.type });
    if (event.type !== '@xstate.event' && event.type !== '@xstate.snapshot') return;
    const cause = { type: redacted(event.event.type) };
    inspector.inspect.next?.(
      event.type === '@xstate.event'
        ? {
            ...base,
            type: event.type,
            event: cause,
            sourceRef: event.sourceRef && standIn(event.sourceRef as AnyActorRef, keys),
          }
        : { ...base, type: event.type, event: cause, snapshot: trimSnapshot(event.snapshot, keys) },
    );
  };
}

/** As much of an actor as Stately's inspector reads. */
function standIn(actor: AnyActorRef, keys: Keys): InspectionEvent['actorRef'] {
  const { id, sessionId } = actor;
  const parent = parentOf(actor);
  return {
    id,
    sessionId,
    _parent: parent && { sessionId: parent.sessionId },
    get logic() {
      const snapshot = actor.getSnapshot();
      return { config: isMachineSnapshot(snapshot) ? structureOf(snapshot.machine.config, false) : undefined };
    },
    getSnapshot: () => trimSnapshot(actor.getSnapshot(), keys),
  } as unknown as InspectionEvent['actorRef'];
}

function trimSnapshot(snapshot: Snapshot<unknown>, keys: Keys): Snapshot<unknown> {
  const { status } = snapshot;
  const machine = isMachineSnapshot(snapshot) && {
    value: snapshot.value,
    context: redacted(trim(visibleContext(snapshot), keys)),
    // An LlmCall's reply and a tool's result are outputs. What a host's machine gives is the host's own.
    output: loopChartOf(snapshot) && redacted(trim(snapshot.output, keys)),
  };
  return { status, ...machine } as Snapshot<unknown>;
}

function trim(value: unknown, keys: Keys, level = 0): unknown {
  if (typeof value === 'string') {
    const text = keys.hide(value);
    return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text;
  }
  if (!Array.isArray(value) && !isPlain(value)) return value;
  if (level === MAX_LEVELS) return '[…]';
  if (!Array.isArray(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [keys.hide(key), trim(item, keys, level + 1)]),
    );
  const kept = value.slice(-MAX_ITEMS).map((item) => trim(item, keys, level + 1));
  return value.length > MAX_ITEMS ? [`[${value.length - MAX_ITEMS} earlier]`, ...kept] : kept;
}

/** `isNames` marks an object whose keys are the author's own names for states or events, and not fields of XState. */
function structureOf(config: unknown, isNames: boolean): unknown {
  if (Array.isArray(config)) return config.map((item) => structureOf(item, false));
  if (!isPlain(config)) return typeof config === 'function' ? { type: config.name } : redacted(config);
  const fields = Object.entries(config).filter(([key]) => isNames || !DATA_FIELDS.includes(key));
  return Object.fromEntries(
    fields.map(([key, item]) => [key, structureOf(item, !isNames && (key === 'states' || key === 'on'))]),
  );
}
