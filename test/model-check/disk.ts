import { withFacts } from '../../src/ledger/fold.ts';
import { pendingApprovals } from '../../src/ledger/ledger.ts';
import { violate } from '../../src/testing/explore/invariants.ts';
import { afterHostEvent, afterRestore, NEW_MONITOR } from '../../src/testing/explore/monitor.ts';
import { open, openingOf } from '../../src/testing/explore/moves/process.ts';
import { ledgerKey, monitorKey } from '../../src/testing/explore/state-key.ts';
import { rootOf, viewOf } from '../../src/testing/explore/world.ts';
import { labelOf } from '../../src/testing/report/move.ts';

export const CONVERSATION = 'conversation';

const STORE_FAULT = { type: 'fault', error: { code: 'store_failed', message: 'The disk is full.' } };

const isResumable = ({ stopReason }) => stopReason === null || stopReason === 'suspended';
const flushIn = (tree) => [...tree.values()].find(({ src }) => src === 'flushStore');

/** The model of a store, and of the crashes and resumptions around it. */
export class Disk {
  log = null;
  /** `full` fails the next write, and every one after it. The Exchange has yet to be told of `failing`. */
  health = 'fine';
  /** The monitor as of the last write. No effect begins after a failed one, so it misses none. */
  monitor = NEW_MONITOR;
  /** The Exchange's last write has landed, and is not acknowledged yet. */
  isClosing = false;
  /** What the resumption in hand brought. */
  decisions = [];

  #with(changes) {
    return Object.assign(new Disk(), this, changes);
  }

  get isLost() {
    return this.health === 'failed';
  }

  /** The next process owes only what the log holds. */
  get resumed() {
    if (!this.log) return undefined;
    const { aborted, inbox, waitingEvents } = this.log;
    return {
      ...afterRestore(this.monitor),
      stop: aborted ? 'abort' : null,
      owed: inbox.filter(({ source }) => source === 'steering').length,
      queued: waitingEvents.map(({ event }) => event),
    };
  }

  key(mayRepeat) {
    const { log, monitor, ...rest } = this;
    return JSON.stringify([rest, monitorKey(monitor)]) + (log && ledgerKey(log, mayRepeat));
  }

  write(facts) {
    if (this.log?.stopReason !== null || facts.length === 0) return this;
    if (this.health !== 'fine') return this.health === 'full' ? this.#with({ health: 'failing' }) : this;
    const log = withFacts(this.log, facts);
    return this.#with({ log, isClosing: log.stopReason !== null });
  }

  nextInternalStep(step) {
    if (this.health === 'failing') {
      return () => {
        step.disk = this.#with({ health: 'failed' });
        step.send(rootOf(step.tree).ref, STORE_FAULT);
      };
    }
    const flush = this.isClosing ? undefined : flushIn(step.tree);
    return flush && (() => step.answer(flush, this.isLost ? STORE_FAULT : { type: 'flushed' }));
  }

  afterMove({ tree }) {
    if (this.isLost) return this;
    const { snapshot, notes } = rootOf(tree);
    if (snapshot.matches('running') && ledgerKey(this.log, true) !== ledgerKey(snapshot.context.ledger, true))
      violate('log', 'The chart knows something that its facts do not say.');
    return this.#with({ monitor: notes.monitor });
  }

  /** The store's answers to the Exchange. */
  answers({ tree }, approver) {
    const { ref, snapshot } = rootOf(tree);
    if (snapshot.value === 'opening') {
      const make = (step) => this.#load(step, viewOf(tree, ref), approver);
      return [{ move: { type: 'store.load', words: 'the log is loaded' }, make }];
    }
    const flush = flushIn(tree);
    const make = (step) => step.answer(flush, { type: 'flushed' });
    return flush ? [{ move: { type: 'store.flush', words: 'the last write is acknowledged' }, make }] : [];
  }

  #load(step, view, approver) {
    const { log, decisions } = this;
    const ledger = log && isResumable(log) ? withFacts(log, [{ type: 'exchange_resumed' }]) : log;
    const opening = ledger ? { ledger, resumed: true, decisions } : openingOf(view);
    step.disk = this.#with({ log: opening.ledger, decisions: [] });
    open(step, view, { ...opening, conversationId: CONVERSATION }, approver);
  }

  /** What may happen to the process and its disk. */
  failures({ tree }) {
    const { log, health } = this;
    const { machine, status, value } = rootOf(tree).snapshot;
    const restart = (type, words, decisions = []) => ({
      move: { type, words, decisions },
      make: (step) => this.#restart(step, machine, decisions),
    });
    if (status === 'active') {
      if (value === 'opening' || health !== 'fine') return [];
      const make = (step) => Object.assign(step, { disk: this.#with({ health: 'full' }) });
      const crash = restart('process.crash', 'the process dies, and another resumes');
      return log.stopReason === null
        ? [crash, { move: { type: 'store.fill', words: 'the disk fills up' }, make }]
        : [crash];
    }
    if (!log || !isResumable(log)) return [];
    const pending = log.stopReason === 'suspended' ? pendingApprovals(log) : [];
    return [
      restart('process.resume', 'the host resumes'),
      ...pending.flatMap(({ toolCallId, name }) =>
        [true, false].map((approved) => {
          const words = `the host resumes, and ${approved ? 'approves' : 'denies'} ${labelOf({ id: toolCallId, name })}`;
          return restart('process.resume', words, [{ toolCallId, approved }]);
        }),
      ),
    ];
  }

  /** Nothing is left of the old process but its log, and what its tools did. */
  #restart(step, machine, decisions) {
    const monitor = decisions.reduce(
      (seen, { toolCallId, approved }) => afterHostEvent(seen, { type: approved ? 'approve' : 'deny', toolCallId }),
      this.monitor,
    );
    step.disk = this.#with({ health: 'fine', monitor, decisions, isClosing: false });
    step.startRoot(machine, undefined);
  }
}
