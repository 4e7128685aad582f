import { quote } from '../quote.ts';
import { isAnyModel } from './any-model.ts';
import { type Detour, type Disturbance, disturbanceOf, type LiveMove } from './moves.ts';
import type { CheckOptions } from './options.ts';
import type { Choice, OpenDetour, Schedule, Selection, Taken } from './schedule.ts';
import type { StateKeys } from './state-keys.ts';
import type { Trace } from './trace.ts';

/** A choice that a variant passed by. With a script there is no state, and nothing is skipped. */
export interface Branch {
  choice: Choice;
  keys: StateKeys | undefined;
}

/** With `anyModel` these are ordinary, so they do not count against `depth`. */
const FREE: readonly Disturbance[] = ['denial', 'order'];
/** Only a hook that is shown the history could notice these. */
const LOCAL = ['overload', 'steer'];

/** Picks each move of one variant by its schedule, and notes the moves that it could have made. */
export class Scheduler {
  readonly path: { words: string; isMarked: boolean }[] = [];
  readonly taken: Taken[] = [];
  readonly further: Branch[] = [];
  readonly #schedule: Schedule;
  readonly #options: CheckOptions<unknown>;
  readonly #branchesAfter: number | undefined;
  readonly #passes = new Map<string, number>();
  /** How many of the trace's entries are in `path`, and how many there were at the last choice. */
  #told = 0;
  #chosenAt = 0;
  #state = '';

  constructor(schedule: Schedule, options: CheckOptions<unknown>, branchesAfter: number | undefined) {
    this.#schedule = schedule;
    this.#options = options;
    this.#branchesAfter = branchesAfter;
  }

  /** Whether the schedule has made all its choices, so that what lies ahead is new. */
  get isBranching(): boolean {
    return this.taken.length === this.#branchesAfter;
  }

  /** The move that the schedule makes at a point. */
  choose(point: number, ordinary: LiveMove, detours: readonly Detour[]): LiveMove {
    const { taken } = this;
    const open = detours.flatMap((detour) => this.#ifOpen(detour));
    const selection = this.#schedule({ number: point, open, passes: this.#passes, taken });
    const exit = open.find(({ detour }) => selection && isMeantBy(selection, detour));
    if (!exit) {
      for (const { detour } of open) this.#passes.set(detour.name, (this.#passes.get(detour.name) ?? 0) + 1);
      if (ordinary.words) this.path.push({ words: ordinary.words, isMarked: false });
      return ordinary;
    }
    const { detour, isDisturbance } = exit;
    const { name } = detour;
    const value = selection?.value;
    const calls = detour.type === 'api.tools' ? (value as unknown[]).length : undefined;
    const menu = 'menu' in detour ? detour.menu : undefined;
    taken.push({ point, name, value, calls, isDisturbance, menu, passes: this.#passes.get(name) ?? 0 });
    this.#passes.clear();
    this.#chosenAt = this.#told;
    const move = 'menu' in detour ? detour.moveFor(value) : detour;
    this.path.push({ words: move.words, isMarked: disturbanceOf(detour) !== undefined });
    return move;
  }

  /** Adds to the last step what the loop made of it, where no step of its own would show that. */
  tell({ entries }: Trace): void {
    const last = this.path.at(-1);
    for (const entry of entries.slice(this.#told)) {
      const state = 'workflow' in entry && entry.workflow ? quote(entry.workflow.value) : this.#state;
      if (last && this.#state && state !== this.#state) last.words += ` The workflow is in ${state}.`;
      this.#state = state;
      if (last && entry.type === 'tool_end' && entry.outcome === 'denied' && !last.words.endsWith('is denied.'))
        last.words += ` ${entry.name} is refused.`;
    }
    this.#told = entries.length;
  }

  /** The replies that add a call to the last one. If one of its calls did not start, a shorter reply does the same. */
  wider(trace: Trace): Choice[] {
    const last = this.taken.at(-1);
    if (!last?.menu?.wider || this.#branchesAfter === undefined) return [];
    const [reply, ...later] = trace.entries.slice(this.#chosenAt).filter((entry) => entry.type === 'asked');
    const hasStarted = ({ id }: { id: string }): boolean =>
      trace.callOf(id)?.steps.some((step) => step === 'tool_start' || step === 'result_request') ?? false;
    if (!reply?.calls.every(hasStarted)) return [];
    const next = later.find(({ exchangeId }) => exchangeId === reply.exchangeId);
    return last.menu
      .wider(last.value, next?.offered ?? [])
      .map((item) => ({ ...item, point: last.point, name: last.name }));
  }

  #ifOpen(detour: Detour): OpenDetour[] {
    const { skip, script } = this.#options;
    const kind = disturbanceOf(detour);
    if (kind && skip?.includes(kind)) return [];
    return [{ detour, isDisturbance: kind !== undefined && !(isAnyModel(script) && FREE.includes(kind)) }];
  }

  branch(point: number, detours: readonly Detour[], keys: StateKeys | undefined): void {
    for (const { detour, isDisturbance } of detours.flatMap((each) => this.#ifOpen(each))) {
      const { name } = detour;
      const items = 'menu' in detour ? detour.menu.items() : [{ isLocal: LOCAL.includes(name) }];
      for (const item of items) this.further.push({ choice: { ...item, point, name, isDisturbance }, keys });
    }
  }
}

/** A selection may come from `only`, and so may have been edited. */
function isMeantBy({ name, value }: Selection, detour: Detour): boolean {
  const isReply = Array.isArray(value) && value.length > 0 && value.every(Array.isArray);
  return detour.name === name && (detour.type === 'api.tools' ? isReply : 'menu' in detour === (value !== undefined));
}
