import { initialTransition, transition } from 'xstate';
import type { Decision } from '../../ledger/result.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import { workflowFacts } from '../../workflow/opening.ts';
import { ConversationError, unlessConflict } from '../errors.ts';
import { Follower, type FollowListener } from '../follower/follower.ts';
import type { Log } from '../log/log.ts';
import type { Entry } from '../log/record.ts';
import { adopting, type Claim, claim } from './claim.ts';
import { type Intent, type OwnershipEvent, ownershipMachine } from './ownership.ts';

/** The agent that claims. One with no `prefix` leaves a fork's `system` and tools for the next agent to set. */
type Claimant = Pick<AgentConfig, 'governor'> & Partial<Pick<AgentConfig, 'prefix'>>;

/** Runs the ownership chart for a conversation's latest Exchange, until this process owns it or has its result. */
export async function claimOrFollow(
  loaded: Log,
  intent: Intent,
  decisions: Decision[],
  listener: FollowListener,
  agent: Claimant,
): Promise<Claim> {
  let follower: Follower | undefined;
  let [snapshot] = initialTransition(ownershipMachine, intent);
  const take = (event: OwnershipEvent): void => {
    [snapshot] = transition(ownershipMachine, snapshot, event);
  };
  // There is no need to ask about the lease first: the store refuses a claim while another process holds it.
  take({ type: 'seen', status: loaded.status, isLeased: false });
  try {
    if (intent === 'follow') follower = await Follower.begin(loaded, intent, decisions, listener);
    for (;;) {
      const log = follower?.log ?? loaded;
      if (snapshot.matches('over')) return { ledger: log.state.ledger, prefix: log.state.prefix };
      if (snapshot.matches('ownerLost')) throw ownerLost(log.connection.id);
      if (snapshot.matches('claiming')) {
        const won = await tryToClaim(log, intent, agent);
        take({ type: won ? 'claimWon' : 'claimRefused' });
        if (won) return won;
      }
      follower ??= await Follower.begin(loaded, intent, decisions, listener);
      const news = await follower.next();
      if ('ledger' in news) return news;
      take(news);
      if (follower.hasWaitedOneLease) take({ type: 'waitedOneLease' });
    }
  } catch (error) {
    if (follower && error instanceof ConversationError) return follower.endedWith(error);
    throw error;
  } finally {
    follower?.end(snapshot.matches('owner'));
  }
}

/** Throws, before anything is written, if this agent could not go on with the conversation's workflow. */
export async function tryToClaim(log: Log, intent: Intent, agent: Claimant): Promise<Claim | undefined> {
  const { workflow, round } = log.state.ledger;
  const needsWorkflow = intent !== 'stop' || round.inFlight !== undefined;
  const entries: Entry[] = [
    ...(needsWorkflow ? workflowFacts(agent.governor, workflow) : []),
    { type: 'exchange_resumed' },
  ];
  const { isFreshFork, prefix, ledger } = log.state;
  if (intent === 'stop') entries.push({ type: 'abort_requested' });
  else if (isFreshFork && agent.prefix) {
    const adoption = adopting(prefix, agent.prefix, ledger.messages);
    entries.push(...(adoption.length > 0 ? adoption : [{ type: 'prefix_set', ...agent.prefix } as const]));
  }
  return unlessConflict(claim(log, entries, intent !== 'takeOver'));
}

function ownerLost(id: string): ConversationError {
  const message = `The process that ran conversation ${JSON.stringify(id)} is gone, and no other took over. Call resume().`;
  return new ConversationError('owner_lost', message);
}
