import {
  type AnyActorRef,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyTransitionDefinition,
  type InspectionEvent,
  isMachineSnapshot,
} from 'xstate';
import { conversationOf, type Fork, observe, transitionsIn } from '../../src/inspection/index.ts';
import type { RerunEntry } from '../trace/trace.ts';
import type { Breakpoints } from './breakpoints.ts';
import { LiveTrack, lineageOf } from './live-track.ts';
import type { Log } from './log.ts';

/** Hears XState's inspection events, and gives each to the track of its root actor. */
export class Probe {
  readonly #log: Log;
  readonly #breakpoints: Breakpoints;
  readonly #roots = new WeakMap<AnyActorRef, LiveTrack>();
  readonly #tracks = new Map<number, LiveTrack>();
  /** By conversation: the track that goes on if its suspended Exchange is resumed. */
  readonly #suspended = new Map<string | undefined, LiveTrack>();
  /** By conversation: the root that runs it here. */
  readonly #owners = new Map<string | undefined, AnyActorRef>();
  /** The roots that joined an Exchange which is being recorded, as a page does when it is refreshed. */
  readonly #followers = new WeakSet<AnyActorRef>();
  /** The actors that were sent an event in this tick, with its type. */
  readonly #addressed = new Map<AnyActorRef, string>();
  #isStopped = false;

  constructor(log: Log, breakpoints: Breakpoints) {
    this.#log = log;
    this.#breakpoints = breakpoints;
    log.subscribe(({ id, status }) => {
      if (status !== 'dropped') return;
      this.#suspended.delete(this.#tracks.get(id)?.conversationId);
      this.#tracks.delete(id);
    });
  }

  /** A fault in recording is reported, and does not reach the actors. */
  readonly inspect = (event: InspectionEvent): void => observe((each) => this.#inspect(each), event);

  #inspect(event: InspectionEvent): void {
    if (this.#isStopped || event.type === '@xstate.actor' || event.type === '@xstate.action') return;
    const actor = event.actorRef as AnyActorRef;
    const { type } = event.event;
    if (event.type === '@xstate.event') {
      if (event.sourceRef) this.#noteThrow(event.sourceRef as AnyActorRef);
      if (this.#addressed.size === 0) queueMicrotask(() => this.#noteThrows());
      this.#addressed.set(actor, type);
      if (type !== 'xstate.init') return;
    }
    const snapshot = 'snapshot' in event ? event.snapshot : actor.getSnapshot();
    // An actor takes its first microsteps when it is made, and may never be started.
    const isUnborn =
      event.type === '@xstate.microstep' &&
      !this.#followers.has(actor) &&
      !this.#roots.get(rootOf(actor))?.follows(actor);
    if (isMachineSnapshot(snapshot) && !isUnborn) this.#record(actor, snapshot, event.event, transitionsIn(event));
  }

  /** The track with this id, if it was recorded here and is still held. */
  track(id: number): LiveTrack | undefined {
    return this.#tracks.get(id);
  }

  /** Opens the track of a fork with what its log holds so far, for its resumed Exchange to go on in. Gives its id. */
  openFork(fork: Fork, origin: RerunEntry): number {
    const track = this.#open();
    track.beginWith(fork, origin);
    this.#suspended.set(fork.conversationId, track);
    return track.id;
  }

  /** Notes the crash of the process that had these actors, the root first. The one that resumes goes on in its track. */
  noteCrash(actors: readonly AnyActorRef[]): void {
    const [root] = actors;
    const track = root?.getSnapshot().status === 'active' && this.#roots.get(root);
    if (!track) return;
    track.crash(actors);
    this.#owners.delete(track.conversationId);
    this.#suspended.set(track.conversationId, track);
  }

  stop(): void {
    this.#isStopped = true;
    for (const track of this.#tracks.values()) track.stop();
    this.#breakpoints.clear();
  }

  #record(
    actor: AnyActorRef,
    snapshot: AnyMachineSnapshot,
    event: AnyEventObject,
    taken: AnyTransitionDefinition[],
  ): void {
    const root = rootOf(actor);
    if (actor === root && !this.#roots.has(root) && this.#onlyFollows(root, snapshot)) return;
    const track = this.#roots.get(root) ?? this.#attach(root);
    track.step(actor, snapshot, event, taken);
    if (actor !== root || snapshot.status === 'active' || !track.conversationId) return;
    if (this.#owners.get(track.conversationId) === root) this.#owners.delete(track.conversationId);
    if (snapshot.output?.stopReason === 'suspended') this.#suspended.set(track.conversationId, track);
  }

  /** A follower would only repeat the owner's row, so it is recorded from when it takes over. */
  #onlyFollows(root: AnyActorRef, snapshot: AnyMachineSnapshot): boolean {
    const { id, isJoined } = conversationOf(root);
    if (isJoined && this.#owners.has(id)) this.#followers.add(root);
    return this.#followers.has(root) && !snapshot.matches('running');
  }

  #attach(root: AnyActorRef): LiveTrack {
    const { id, isJoined } = conversationOf(root);
    const track = (isJoined && this.#suspended.get(id)) || this.#open();
    if (track.conversationId) this.#suspended.delete(id);
    if (id !== undefined && !this.#owners.has(id)) this.#owners.set(id, root);
    track.attach(root, id);
    this.#roots.set(root, track);
    return track;
  }

  #open(): LiveTrack {
    const track = new LiveTrack(this.#log, this.#breakpoints);
    this.#tracks.set(track.id, track);
    return track;
  }

  /** XState tells an inspector nothing when a guard or an action throws, so each actor is looked at after its event. */
  #noteThrows(): void {
    for (const actor of this.#addressed.keys()) this.#noteThrow(actor);
    this.#addressed.clear();
  }

  #noteThrow(actor: AnyActorRef): void {
    const type = this.#addressed.get(actor);
    if (type === undefined || this.#isStopped) return;
    const snapshot = actor.getSnapshot();
    if (isMachineSnapshot(snapshot) && snapshot.status === 'error') this.#record(actor, snapshot, { type }, []);
  }
}

function rootOf(actor: AnyActorRef): AnyActorRef {
  return lineageOf(actor).at(-1) as AnyActorRef;
}
