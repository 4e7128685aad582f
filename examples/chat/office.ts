import { type Agent, type ApprovalRequest, type Decision, ExchangeError, type Store } from 'turnchart';
import { nameOf } from './login.ts';
import type { Shop } from './shop.ts';
import type { Visit } from './tools.ts';

export type ChatSummary = { id: string; title: string };
export type ManagerRequest = ApprovalRequest & { conversationId: string; who: string; when: number; words: string };

/** All that the shop does with its conversations, other than to chat. A conversation's id is `<customer>/<chat>`. */
export class Office {
  readonly agent: Agent<Visit>;
  readonly #store: Store;
  readonly #shop: Shop;

  constructor(agent: Agent<Visit>, store: Store, shop: Shop) {
    this.agent = agent;
    this.#store = store;
    this.#shop = shop;
  }

  visitOf(conversationId: string): Visit {
    return { shop: this.#shop, customer: conversationId.slice(0, conversationId.indexOf('/')) };
  }

  async chatsOf(customer: string): Promise<ChatSummary[]> {
    const prefix = `${customer}/`;
    const rows = await this.#store.list({ prefix, order: 'recent', limit: 20 });
    return Promise.all(
      rows.map(async ({ id }) => {
        const first = (await this.agent.load(id)).transcript.find((entry) => entry.type === 'input');
        return { id: id.slice(prefix.length), title: first?.text.slice(0, 60) || 'A file' };
      }),
    );
  }

  /** What waits for a manager, oldest first. */
  async requests(): Promise<ManagerRequest[]> {
    const rows = await this.#store.list({ status: 'suspended' });
    const requests = rows.map(async ({ id: conversationId, updatedAt: when }) => {
      const { pendingApprovals, transcript } = await this.agent.load(conversationId);
      const inputs = transcript.filter((entry) => entry.type === 'input');
      const words = inputs.findLast((entry) => entry.actor === 'user' && !entry.parentToolCallId)?.text ?? '';
      return pendingApprovals.map((each) => ({ ...each, conversationId, who: nameOf(conversationId), when, words }));
    });
    return (await Promise.all(requests)).flat().sort((a, b) => a.when - b.when);
  }

  /** Gives the call's status afterwards, which tells the truth even if another decision or a Stop came first. */
  async decide(conversationId: string, decision: Decision): Promise<string> {
    await this.#resume(conversationId, [decision]);
    const calls = (await this.agent.load(conversationId)).transcript.filter((entry) => entry.type === 'tool');
    return calls.find(({ toolCallId }) => toolCallId === decision.toolCallId)?.status ?? 'not_run';
  }

  /** Goes on with each Exchange whose server has died. Every server can do this: one of them wins, and the rest follow. */
  async sweep(): Promise<void> {
    for (const { id } of await this.#store.list({ status: 'running', orphaned: true })) void this.#resume(id);
  }

  async #resume(id: string, decisions: Decision[] = []): Promise<void> {
    const { result } = this.agent.resume(id, { decisions, context: this.visitOf(id), onApproval: 'suspend' });
    await result.catch((error) => console.error(error instanceof ExchangeError ? error.message : error));
  }
}
