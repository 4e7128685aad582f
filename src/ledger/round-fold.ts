import type { Fact } from './fact.ts';
import { type Approval, type AwaitedResult, isPending, type Round, withData } from './ledger.ts';
import { appended, replaced } from './own-list.ts';
import type { KeptResult } from './tool-outcome.ts';

/** A fact about one call of the tool turn in hand. */
export type CallFact = Extract<
  Fact,
  { type: `approval_${string}` | `result_${string}` | 'tool_started' | 'tool_parked' | 'tool_ended' }
>;

/** Adds facts about calls to a round. It never changes the round that it is given, and edits only its own copies of the lists. */
export class RoundFold {
  #ownStates: unknown;
  #ownApprovals: unknown;
  #ownAwaited: unknown;

  add(round: Round, fact: CallFact): Round {
    const { approvals, awaited } = round;
    switch (fact.type) {
      case 'approval_requested': {
        const { type: _, ...approval } = fact;
        return this.#withApprovals(round, appended(approvals, [approval], this.#ownApprovals));
      }
      case 'approval_decided': {
        const { decision } = fact;
        const at = approvals.findIndex((each) => isPending(each) && each.request.toolCallId === decision.toolCallId);
        if (at < 0) return round;
        const decided = { ...(approvals[at] as Approval), decision };
        return this.#withApprovals(round, replaced(approvals, at, decided, this.#ownApprovals));
      }
      case 'result_requested': {
        const { type: _, ...asked } = fact;
        return this.#withAwaited(round, appended(awaited, [asked], this.#ownAwaited));
      }
      case 'result_judged': {
        if (fact.verdict !== 'taken' && fact.verdict !== 'withdrawn') return round;
        const at = awaited.findIndex(({ request }) => request.toolCallId === fact.toolCallId);
        return at < 0 ? round : this.#withAwaited(round, awaited.toSpliced(at, 1));
      }
      case 'tool_started':
        return this.#withState(round, fact.index, 'started');
      case 'tool_parked':
        return this.#withState(round, fact.index, 'parked');
      case 'tool_ended': {
        let next = this.#withState(round, fact.index, fact.result);
        if (round.inFlight?.index === fact.index) next = { ...next, inFlight: undefined, returned: returnedIn(fact) };
        for (let at = approvals.length - 1; at >= 0; at--)
          if (approvals[at]?.index === fact.index) next = this.#withApprovals(next, next.approvals.toSpliced(at, 1));
        return fact.data === undefined ? next : withData(next, fact.index, fact.data);
      }
    }
  }

  #withApprovals(round: Round, approvals: Approval[]): Round {
    this.#ownApprovals = approvals;
    return { ...round, approvals };
  }

  #withAwaited(round: Round, awaited: AwaitedResult[]): Round {
    this.#ownAwaited = awaited;
    return { ...round, awaited };
  }

  #withState(round: Round, index: number, state: Round['states'][number]): Round {
    if (!(index in round.states)) throw new Error(`there is no tool call at position ${index}`);
    const states = replaced(round.states, index, state, this.#ownStates);
    this.#ownStates = states;
    return { ...round, states };
  }
}

function returnedIn({ output, data }: KeptResult): Round['returned'] {
  return { ...(output !== undefined && { output }), ...(data !== undefined && { data }) };
}
