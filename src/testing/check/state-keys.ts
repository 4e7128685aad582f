import { canonical } from '../../json/text.ts';
import type { AgentProfile } from './agent-profile.ts';
import type { Wait } from './moves.ts';
import type { Trace } from './trace.ts';
import type { WatchedWorkflow } from './workflow.ts';

/**
 * The state of a variant, as keys that are more and more exact. Only `exact` ever lets the search skip a move. The others
 * decide what it tries first, which matters when it cannot try everything.
 */
export interface StateKeys {
  /** The workflow's state and what is on offer. */
  local: string;
  /** And which tools have run. */
  outline: string;
  /** And their inputs, and what has been read, in no order. */
  rough: string;
  /** All that the user's code could know, unless it sees the history itself. */
  exact: string;
  /** The user's code sees the history, so no other state stands in for this one. */
  isUnique: boolean;
  /** The tools that the workflow governs. The model is free to call the others at any time. */
  governed: readonly string[];
  /** One of them has started, and the workflow has yet to hear its outcome. */
  isInCall: boolean;
}

/** The side effects and the reads of the user's code so far. */
class SideEffects {
  /** In order, since each may have changed the world or the agent's memory. */
  readonly effects: string[] = [];
  /** The reads since the last effect. The code may remember one, so only repeats are left out. */
  readonly recent = new Set<string>();
  /** The reads from before the last effect. */
  readonly earlier = new Set<string>();
  /** For each effect that no workflow governs, the reads just before it. */
  readonly readsBefore: string[][] = [];

  effect(what: unknown[], mayRestOnReads: boolean): void {
    this.effects.push(canonical(what));
    if (mayRestOnReads) this.readsBefore.push([...this.recent]);
    for (const each of this.recent) this.earlier.add(each);
    this.recent.clear();
  }

  read(what: unknown[]): void {
    const key = canonical(what);
    this.earlier.delete(key);
    this.recent.delete(key);
    this.recent.add(key);
  }
}

function sideEffectsOf(trace: Trace, profile: AgentProfile): SideEffects {
  const past = new SideEffects();
  const hasRun = new Set<string>();
  for (const entry of trace.entries) {
    if (entry.type === 'crashed' && profile.forgets && past.effects.length + past.recent.size > 0)
      past.effect([entry.type], false);
    const call = 'toolCallId' in entry ? trace.callOf(entry.toolCallId) : undefined;
    if (!call) continue;
    const { id, owner, name, input } = call;
    const isRead = profile.isRead(owner, name);
    const read = (...what: unknown[]): void => past.read([owner, name, input, ...what]);
    const effect = (...what: unknown[]): void =>
      past.effect([owner, name, input, ...what], !profile.isGoverned(owner, name));
    if (entry.type === 'ran') {
      // A call that runs again keeps its id, which may be an idempotency key, so it differs from a new one.
      if (isRead) read();
      else effect(hasRun.has(id));
      hasRun.add(id);
    } else if (entry.type === 'hooked') (isRead ? read : effect)(entry.hook, entry.isError);
    else if (entry.type === 'returned' && isRead) read(entry.content);
    else if (entry.type === 'provided') read(entry.result);
  }
  return past;
}

/** The name and input of the latest call, if that changed nothing. To make it again leads back to the same state. */
export function lastReadIn(trace: Trace, profile: AgentProfile): unknown {
  const last = trace.entries.findLast(({ type }) => ['tool_end', 'crashed', 'workflow_changed'].includes(type));
  const call = last?.type === 'tool_end' ? trace.callOf(last.toolCallId) : undefined;
  return call?.steps.includes('returned') && profile.isInert(call.owner, call.name) && [call.name, call.input];
}

export function stateKeysOf(
  trace: Trace,
  waits: readonly Wait[],
  workflow: WatchedWorkflow | undefined,
  profile: AgentProfile,
): StateKeys {
  const { effects, readsBefore, earlier, recent } = sideEffectsOf(trace, profile);
  const open = trace.openCalls();
  const waiting = waits.map(({ id, kind }) => [kind, open.findIndex((call) => call.id === id), trace.askerOf(id)]);
  const isAborted = trace.entries.some(({ type }) => type === 'aborted');
  const local = canonical([workflow?.state?.value, trace.offers()]);
  const ran = trace.entries.flatMap((entry) => (entry.type === 'ran' ? entry.tool.name : []));
  const governed = ran.filter((name) => workflow?.governs(name));
  // Many a rule is about which ran last, such as a test or an edit.
  const notable = [upToTwice(governed), [...new Set(governed.toReversed())], [...new Set(ran)].sort()];
  const outline = canonical([local, waiting, isAborted, notable, open.map(({ name, steps }) => [name, steps])]);
  const inputs = open.map(({ owner, input }) => [owner, input]);
  const turns = trace.openTurns().filter(([owner]) => profile.countsTurns(owner));
  const queued = workflow?.queued;
  return {
    governed: workflow?.governed ?? [],
    isInCall: open.some(({ name, steps }) => workflow?.governs(name) && steps.includes('tool_start')),
    local,
    outline,
    rough: canonical([outline, inputs, queued, upToTwice(effects), [...earlier, ...recent].sort()]),
    exact: canonical([
      outline,
      inputs,
      queued,
      effects,
      readsBefore,
      [...earlier],
      [...recent],
      workflow?.state,
      turns,
    ]),
    isUnique: profile.seesHistory,
  };
}

/** Whether all that could be done at this point can as well be done at another, which the search also comes to. */
export function isCoveredElsewhere(trace: Trace, profile: AgentProfile): boolean {
  const open = trace.openCalls();
  const last = open.at(-1);
  if (!last || !profile.model || profile.seesHistory) return false;
  // To disturb a call that has no effect is to disturb the reply before it, or the one after.
  if (open.length === 1) return profile.isInert(last.owner, last.name);
  // A governed call waits, unseen by the user's code, behind another. The model could ask for it in its next reply.
  return last.steps.length === 1 && open.every(({ owner, name }) => profile.takesTurns(owner, name));
}

function upToTwice(items: readonly string[]): string[] {
  return items.toSorted().filter((item, index, sorted) => item !== sorted[index - 2]);
}
