import type { AgentConfig } from '../../../runtime/config.ts';
import { isGoverned } from '../../../runtime/config.ts';
import { OptionError, subAgentOf } from '../played-values.ts';
import { type Actor, type ExchangeView, viewOf } from '../world.ts';
import type { Choice } from '../world-step.ts';
import { choice, endCall, inputOf, threw } from './calls.ts';
import { subAgentMoves } from './sub-agents.ts';

const IN_DOUBT = { outcome: 'failed', isUncertain: true } as const;

/** Whether a call of this tool can lead to something that the host is told of. */
export function mayAskHost(config: AgentConfig, name: string): boolean {
  const tool = config.tools.get(name);
  if (!tool) return false;
  const below = subAgentOf(tool);
  const asksBelow = below !== undefined && [...below.tools.keys()].some((each) => mayAskHost(below, each));
  return (
    Boolean(tool.needsApproval || config.hooks.beforeToolCall || !tool.run) || isGoverned(config, name) || asksBelow
  );
}

/** How a call that runs, or that waits for its result, may end. */
export function toolMoves(actor: Actor, view: ExchangeView): Choice[] {
  const { call } = inputOf(actor);
  const { config } = view;
  const { job, isWaiting, provided } = actor.notes;
  const isShown = isGoverned(config, call.name);
  const timeout = choice(call, 'tool.timeout', 'times out', (step) => endCall(step, actor, IN_DOUBT));
  const timeouts = config.tools.get(call.name)?.timeoutMs === undefined ? [] : [timeout];
  if (isWaiting || (job === 'wait' && !provided)) return timeouts.map((each) => ({ ...each, isShown: true }));
  const hookThrows = choice(call, 'tool.hookThrows', 'has afterToolCall throw', (step) =>
    endCall(step, actor, IN_DOUBT, threw),
  );
  if (provided) {
    const passes = choice(call, 'tool.succeed', 'has its result passed by afterToolCall', (step) =>
      endCall(step, actor, provided),
    );
    return [{ ...passes, isAutomatic: true }, hookThrows];
  }
  const endings = [
    ...successes(actor, view),
    choice(call, 'tool.fail', 'fails', (step) => endCall(step, actor, { outcome: 'failed' })),
    ...timeouts,
    ...(config.hooks.afterToolCall ? [hookThrows] : []),
  ];
  return [...endings.map((each) => ({ ...each, isShown })), ...subAgentMoves(actor, view)];
}

/** Only a workflow reads what a tool returns. */
function successes(actor: Actor, { config, values }: ExchangeView): Choice[] {
  const { call } = inputOf(actor);
  const isRead = isGoverned(config, call.name);
  const given = isRead ? values.outputsOf([call.name]) : undefined;
  return (given ?? [undefined]).map((output, at, { length }) => ({
    ...choice(call, 'tool.succeed', length > 1 ? `returns ${JSON.stringify(output)}` : 'succeeds', (step) => {
      endCall(step, actor, { outcome: 'succeeded', output });
      const { fault } = viewOf(step.tree, actor.ref._parent ?? actor.ref)?.context.ledger ?? {};
      if (isRead && !given && fault?.message.includes(`"${call.name}.done"`))
        throw new OptionError(
          `exploreMachine: list what the tool returns in \`bounds.outputs.${call.name}\`. With no output: ${fault.message}`,
        );
    }),
    isAutomatic: at === 0,
    // A real sub-agent would send requests of its own.
    isPlayable: at === 0 && !subAgentOf(config.tools.get(call.name)),
  }));
}
