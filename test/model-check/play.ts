import assert from 'node:assert/strict';
import { createActor } from 'xstate';
import { blocksOf } from '../../src/history/message.ts';
import { createAgent, memoryStore } from '../../src/index.ts';
import { pendingApprovals, pendingResults } from '../../src/ledger/ledger.ts';
import { ArgumentError } from '../../src/store/driver/arguments.ts';
import { PathApi } from '../../src/testing/explore/path-api.ts';
import { playRun } from '../../src/testing/explore/play.ts';
import { fakeApi } from '../../src/testing/index.ts';
import { Tally } from '../../src/testing/report/report.ts';
import { castAgent } from './cast.ts';
import { CONVERSATION } from './disk.ts';
import { manualClock } from './manual-clock.ts';
import { rootFor } from './scenarios.ts';

const ON_APPROVAL = { host: 'wait', resume: 'suspend' };

// The code behind a store is loaded on first use, which takes longer than a step may.
await createAgent({ client: fakeApi([]).client, model: 'any', store: memoryStore() }).load(CONVERSATION);

const tick = () => new Promise(setImmediate);

/**
 * Plays a path of the model against a live agent, through the SDK client and the fake API, and fails at the first step
 * after which the two differ. Adds the states and transitions that the live actors took to `taken`.
 */
export async function play(scenario, run, taken = new Tally()) {
  const clock = manualClock();
  const path = new PathApi([run.start, ...run.steps]);
  const stage = new Stage(scenario, run, path.api.client, clock, taken);
  try {
    await playRun(run, path, stage, 0);
  } finally {
    stage.kill();
    clock.release();
  }
}

function nameOfCall({ steps }, id) {
  return steps.flatMap(({ move }) => move.blocks ?? []).find((block) => block.id === id)?.name;
}

const isSubAgentCall = (run, id) => nameOfCall(run, id) === 'delegate';

/** Everything around the live agent: its API, its store, its clock, and the cues that its tools and hooks wait for. */
class Stage {
  #cues = new Map();
  #runs = [];
  #began = [];
  #followers = [];
  #toolTimers = new Map();
  #store = memoryStore();
  #process;

  constructor(scenario, run, client, clock, taken) {
    Object.assign(this, { scenario, run, client, clock, taken });
    Object.assign(this, castAgent(scenario, this));
  }

  cue(key) {
    return new Promise((resolve) => this.#cues.set(key, [...(this.#cues.get(key) ?? []), resolve]));
  }

  /** A tool's timer is set just before it runs. */
  ran(toolCallId) {
    this.#runs.push(toolCallId);
    if (nameOfCall(this.run, toolCallId) === 'slow') this.#toolTimers.set(toolCallId, this.clock.latest());
  }

  launch({ decisions, snapshot } = {}) {
    this.kill();
    const process = { isDiskFull: false, isDead: false };
    this.#process = process;
    const inspect = (event) => {
      process.root ??= event.actorRef;
      if (event.type !== '@xstate.microstep' || process.isDead) return;
      this.taken.inspect(event);
      const { call } = event.snapshot.context;
      if (event.event.type === 'wait' && call.name === 'hook') this.#toolTimers.set(call.id, this.clock.latest());
      // The actor is busy now, so a follower waits in its mailbox.
      for (const follower of this.#followers.splice(0)) process.root.send(follower);
    };
    const { isStored, approver = 'host', input } = this.scenario;
    if (!isStored && approver === 'host') {
      const { machine, ...options } = rootFor(this.scenario, this.agent);
      createActor(machine, { ...options, snapshot, inspect }).start();
      return;
    }
    const agent = this.agent.with({ inspect, store: isStored ? this.#storeFor(process) : undefined });
    const onApproval = approver === 'function' ? this.approver : ON_APPROVAL[approver];
    const options = { ...input, conversationId: isStored ? CONVERSATION : undefined, onApproval };
    if (decisions) agent.resume(CONVERSATION, { decisions, onApproval, takeOver: true });
    else if (onApproval) agent.start('Go.', options);
    else agent.run('Go.', options).catch(() => {});
  }

  kill() {
    if (!this.#process) return;
    this.#process.isDead = true;
    this.#process.root.stop();
    this.#cues.clear();
  }

  make({ move, step }) {
    this.#began.push(...step.began.filter((id) => !isSubAgentCall(this.run, id)));
    if (move) this.#move(move);
    else this.launch();
  }

  #move(move) {
    const [who, how] = move.type.split('.');
    const { root } = this.#process;
    const timer = this.#toolTimers.get(move.toolCallId);
    if (move.follower) this.#followers.push(move.follower);
    if (move.type === 'host') root.send(move.event);
    else if (move.type === 'process.restore')
      this.launch({ snapshot: JSON.parse(JSON.stringify(root.getPersistedSnapshot())) });
    else if (who === 'process') this.launch(move);
    else if (move.type === 'store.fill') this.#process.isDiskFull = true;
    else if (move.type === 'tool.timeout') this.clock.fire((each) => each === timer);
    else if (move.type === 'api.stall' || who === 'timer')
      this.clock.fire((each) => ![...this.#toolTimers.values()].includes(each));
    else if (who === 'tool' && isSubAgentCall(this.run, move.toolCallId))
      this.#give(`subAgent ${move.toolCallId}`, move);
    else if (who === 'brief') this.#give(who, move);
    else if (move.words.endsWith('returns "broken"')) this.#give(`tool ${move.toolCallId}`, 'broken');
    else if (who === 'store') this.#give(move.type);
    else if (who !== 'api') this.#give(move.toolCallId ? `${who} ${move.toolCallId}` : who, how);
  }

  /** Nothing here happens until it is given its cue. */
  runsOn() {
    return false;
  }

  check({ world }) {
    const { root } = this.#process;
    const live = { actors: sorted(liveActors(root, `/${root.logic.id}`)), began: this.#runs.toSorted() };
    const model = { actors: modelActors(world), began: this.#began.toSorted() };
    if (JSON.stringify(live) !== JSON.stringify(model)) assert.deepEqual(live, model);
  }

  #give(key, verdict) {
    const waiting = this.#cues.get(key);
    assert(waiting, `The model answers "${key}", and the live agent has not asked. Path: ${this.run.name}`);
    this.#cues.delete(key);
    for (const resolve of waiting) resolve(verdict);
  }

  /** The one store as a process sees it. Loading and the last write's acknowledgement wait for their moves. */
  #storeFor(process) {
    const store = this.#store;
    return {
      ...store,
      // The model knows only the log, so a result that could not be written is not kept for the next process.
      post: async () => {},
      load: (id) => this.cue('store.load').then(() => store.load(id)),
      append: async (id, length, records, ...rest) => {
        if (process.isDead) return new Promise(() => {});
        // Like a real disk, it fails only after all that needs no disk has run.
        if (process.isDiskFull) await tick();
        // An error of this class is not tried again.
        if (process.isDiskFull) throw new ArgumentError('The disk is full.');
        await store.append(id, length, records, ...rest);
        if (records.at(-1).status !== 'running') await this.cue('store.flush');
      },
    };
  }
}

function modelActors({ tree }) {
  return sorted([...tree.values()].map(({ path, snapshot }) => [path, summaryOf(snapshot)]));
}

function liveActors(actor, path) {
  const snapshot = actor.getSnapshot();
  const children = Object.values(snapshot.children ?? {}).filter((child) => child.getSnapshot().status === 'active');
  return [
    [path, summaryOf(snapshot.machine && snapshot)],
    ...children.flatMap((child) => liveActors(child, `${path}/${child.id}`)),
  ];
}

function sorted(entries) {
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** All that the model claims to know. Wording, ids of Exchanges, usage and times are the live agent's own. */
function summaryOf(snapshot) {
  if (!snapshot) return 'effect';
  const { value, status, context } = snapshot;
  const { ledger } = context;
  if (!ledger) return { value, status, history: context.messages?.map(shapeOf), workflow: context.workflow?.value };
  const { turns, toolRounds, toolCalls, phase, stopReason, inbox, llmCalls, messages } = ledger;
  // After a store's failure it is the runtime that says what was lost, which test/store/outage.test.ts checks.
  const undelivered = ledger.error?.code === 'store_failed' ? undefined : snapshot.output?.undelivered.length;
  return {
    value,
    status,
    counts: { turns, toolRounds, toolCalls, inbox: inbox.length, undelivered },
    phase,
    stopReason,
    llmCalls: llmCalls.flatMap((call) =>
      call.exchangeId === ledger.exchangeId ? `${call.purpose} ${call.model} ${call.outcome}` : [],
    ),
    history: messages.map(shapeOf),
    pending: [...pendingApprovals(ledger), ...pendingResults(ledger)].map(({ toolCallId }) => toolCallId),
    workflow: ledger.workflow?.value,
    waitingEvents: ledger.waitingEvents.map(({ event }) => event.type),
    hasFault: ledger.fault !== null,
  };
}

function shapeOf({ role, content }) {
  const blocks = blocksOf(content).map(({ type, id, tool_use_id, is_error }) =>
    [type, id ?? tool_use_id, is_error && 'error'].filter(Boolean).join(' '),
  );
  return `${role}: ${blocks.join(', ')}`;
}
