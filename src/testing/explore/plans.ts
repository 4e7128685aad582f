import { isToolUse } from '../../history/message.ts';
import type { StopReason } from '../../ledger/result.ts';
import { isGoverned } from '../../runtime/config.ts';
import type { Move, MoveType } from '../report/move.ts';
import type { Bounds } from './bounds.ts';
import { type Call, callsOf, makeCall } from './moves/api.ts';
import { nestedAsksOf } from './moves/sub-agents.ts';
import { mayAskHost } from './moves/tools.ts';
import { subAgentOf } from './played-values.ts';
import { type ExchangeView, type Option, rootOf, type Segment, type Taken, viewOf, type World } from './world.ts';
import type { Choice } from './world-step.ts';

/** A way to steer an Exchange toward one thing that its host can see. The chart says what comes of it. */
export interface Plan {
  /** The next move, until the plan is through. */
  next(world: World, choices: Choice[], steps: readonly Taken[]): Choice | undefined;
  /** The whole plan as one move, unless the host saw nothing of it. */
  tell(segment: Segment): Option | undefined;
  /** It uses up one of `bounds.turns`. */
  isAsk?: boolean;
}

interface Setting {
  bounds: Bounds;
  mayAsk: boolean;
  /** The moves that the Exchange has now. */
  choices: Choice[];
}

/** What the API does when a plan prefers nothing else. */
const API_ORDINARY: MoveType[] = ['api.respond', 'api.tools', 'api.summary', 'api.answer', 'timer.fire'];

/** No agent has it, so a call of it takes a turn and runs nothing. */
const NO_TOOL = 'no_such_tool';
/** After this many turns of such calls, the loop stops for lack of progress. */
const MAX_IDLE_TURNS = 8;
/** With more calls than this to choose from, each is paired with the next and not with all. */
const MAX_PAIRED = 4;

const LIMITS: Partial<Record<StopReason, string>> = {
  max_turns: 'the model uses up its turns',
  no_progress: 'the model gets nowhere',
  stop_condition: 'the agent meets its stop condition',
};

/** What tools and hooks do by themselves when all goes well, and the host is not told of. */
export function isOrdinary({ isAutomatic, isShown }: Choice): boolean {
  return isAutomatic === true && !isShown;
}

export function plansFor(view: ExchangeView, setting: Setting): Plan[] {
  const { bounds, choices } = setting;
  const shown = choices.filter(({ isShown }) => isShown).map(single);
  if (!choices.some(({ move }) => move.type === 'api.respond')) return shown;
  const preferences = [
    ...view.values.answersOf(view.names, view.config).map(
      ({ text }) =>
        ({ move }: Choice) =>
          move.type === 'api.answer' && Object(move.blocks?.[0]).text === text,
    ),
    ...[...bounds.failures, ...bounds.replies].map(
      (name) =>
        ({ move }: Choice) =>
          move.type === `api.${name}`,
    ),
  ];
  const afterCalls =
    view.values.dictionary.interests.has('counts') && mayCall(view, bounds)
      ? preferences.map(preferring).map(afterACall)
      : [];
  return [...preferences.map(preferring), ...afterCalls, ...limitPlans(view, setting), ...askPlans(view, setting)];
}

function mayCall({ config }: ExchangeView, { turns, calls, tools }: Bounds): boolean {
  return turns > 0 && calls > 0 && (tools?.length ?? config.tools.size) > 0;
}

function idleCall(turn: number): Call[] {
  return [{ name: NO_TOOL, input: { turn } }];
}

function afterACall(plan: Plan): Plan {
  return {
    next: (world, choices, steps) =>
      steps.some(({ move }) => move?.type === 'api.tools')
        ? plan.next(world, choices, steps)
        : (nextCall(world, idleCall(0)) ?? ordinaryAmong(choices)),
    tell(segment) {
      const told = plan.tell(segment);
      return told && { move: { ...told.move, words: `after a tool call, ${told.move.words}` } };
    },
  };
}

function single(choice: Choice): Plan {
  return { next: (_world, _choices, steps) => (steps.length === 0 ? choice : undefined), tell: () => choice };
}

/** Makes this move whenever it can, until the Exchange ends. */
function preferring(isPreferred: (choice: Choice) => boolean): Plan {
  let preferred: Choice | undefined;
  return {
    next(_world, choices) {
      const choice = choices.find(isPreferred);
      preferred ??= choice;
      return choice ?? ordinaryAmong(choices);
    },
    tell: () => preferred && { move: { type: preferred.move.type, words: preferred.move.words } },
  };
}

function ordinaryAmong(choices: Choice[]): Choice | undefined {
  return choices.find(isOrdinary) ?? choices.find(({ move }) => API_ORDINARY.includes(move.type));
}

/** The next of these calls, if the reply that is being streamed does not have them all. */
function nextCall({ tree }: World, calls: readonly Call[]): Choice | undefined {
  const stream = [...tree.values()].find(({ notes }) => notes.job === 'stream');
  if (!stream?.notes.blocks || Object(stream.input).purpose !== 'reply') return undefined;
  const call = calls[stream.notes.blocks.filter(isToolUse).length];
  return call && makeCall(stream, viewOf(tree, stream.ref) as ExchangeView, call);
}

function limitPlans(view: ExchangeView, { bounds }: Setting): Plan[] {
  const { config, context } = view;
  const { maxTurns, turns } = context.ledger;
  const hasTools = mayCall(view, bounds);
  const plan = (preferences: MoveType[], callsAt: (step: number) => Call[], first?: Choice): Plan => ({
    next: (world, choices, { length }) =>
      (length === 0 ? first : undefined) ??
      choices.find(({ move }) => preferences.includes(move.type)) ??
      nextCall(world, callsAt(length)) ??
      ordinaryAmong(choices),
    tell({ to }) {
      const stopReason: StopReason = to.snapshot.output?.stopReason;
      const words = LIMITS[stopReason];
      // The real hooks would have their own say at each of these turns.
      return words === undefined
        ? undefined
        : { move: { type: `agent.${stopReason}`, words }, isPlayable: !config.stopWhen && !config.hooks.beforeLlmCall };
    },
  });
  const skip = maxTurns - turns > MAX_IDLE_TURNS ? skipToTurn(maxTurns - 1) : undefined;
  return [
    hasTools && maxTurns > 0 && plan([], idleCall, skip),
    hasTools && plan([], () => idleCall(0)),
    hasTools && config.stopWhen && plan(['stopWhen.stop'], idleCall),
    // The hook has been asked for this generation, so another is needed: after a call, or else after a cut.
    config.hooks.beforeLlmCall &&
      (hasTools ? plan(['brief.stop'], idleCall) : plan(['brief.stop', 'api.cut'], () => [])),
    config.hooks.beforeFinish && plan(['review.feedback'], () => []),
  ].filter((each) => !!each);
}

/** Stands for many turns of calls that went well, which it would take long to play. */
function skipToTurn(turns: number): Choice {
  return {
    move: { type: 'api.tools', words: `the model takes ${turns} turns` },
    isPlayable: false,
    make(step) {
      const { snapshot, ...root } = rootOf(step.tree);
      const context = { ...snapshot.context, ledger: { ...snapshot.context.ledger, turns } };
      step.tree.set(root.ref, { ...root, snapshot: { ...snapshot, context } });
      step.see(root.ref, (monitor) => ({ ...monitor, turns }));
    },
  };
}

/** One reply with a call that the host hears of, or with two, since a second request may come before the first is answered. */
function askPlans(view: ExchangeView, { bounds, mayAsk }: Setting): Plan[] {
  const { config } = view;
  if (bounds.calls === 0 || bounds.turns === 0) return [];
  const calls = callsOf(view, bounds).filter(({ name }) => mayAskHost(config, name));
  // A workflow bounds its own calls, and may need more turns than other requests are given.
  const governed = calls.filter(({ name }) => isGoverned(config, name));
  const plans = governed.map((call) => ({ ...askPlan([call], 0), isAsk: false }));
  if (!mayAsk) return plans;
  const others = calls.filter((call) => !governed.includes(call));
  const own = others.filter(({ name }) => !subAgentOf(config.tools.get(name)));
  const secondsAfter = (at: number): Call[] => (own.length > MAX_PAIRED ? [own[(at + 1) % own.length] as Call] : own);
  const pairs = bounds.calls > 1 ? own.flatMap((first, at) => secondsAfter(at).map((second) => [first, second])) : [];
  return [
    ...plans,
    ...[...others.map((call) => [call]), ...pairs].map((reply) => askPlan(reply, 0)),
    ...others.flatMap((call) =>
      nestedAsksOf(view, call.name)
        .map((_, at) => askPlan([call], at))
        .slice(1),
    ),
  ];
}

function isNestedAsk({ type }: Move): boolean {
  return type === 'tool.subAgentAsks' || type === 'tool.subAgentAwaits';
}

/** `nested` says which request a sub-agent makes. */
function askPlan(calls: readonly Call[], nested: number): Plan {
  return {
    isAsk: true,
    next(world, choices, steps) {
      const asking =
        choices.find(({ move }) => move.type === 'check.ask') ??
        choices.filter(({ move }) => isNestedAsk(move))[nested];
      const isOver = steps.some(({ move }) => move?.type === 'api.tools');
      return isOver
        ? (asking ?? choices.find(isOrdinary))
        : (asking ?? nextCall(world, calls) ?? ordinaryAmong(choices));
    },
    tell({ letters, steps }) {
      const moves = steps.flatMap(({ move }) => move ?? []);
      const called = moves.flatMap(({ type, words }) =>
        type === 'api.call' ? words.replace('the model calls ', '') : [],
      );
      const asked = moves.flatMap((move) => (isNestedAsk(move) ? `, and ${move.words}` : []));
      const words = `the model calls ${called.join(' and ')}${asked.join('')}`;
      return letters.length > 0 ? { move: { type: 'api.call', words } } : undefined;
    },
  };
}
