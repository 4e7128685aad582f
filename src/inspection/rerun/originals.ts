import type { AnyActorRef, AnyEventObject } from 'xstate';
import type { Opened } from '../../../machines/exchange/context.ts';
import { outboxOf } from '../../../machines/outbox.ts';
import type { Fact } from '../../ledger/fact.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { attachmentOf } from '../../runtime/attachment.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { LiveExchange } from '../../runtime/live-exchange.ts';
import { type Entry, type LogRecord, toRecords } from '../../store/log/record.ts';
import { Owner } from '../../store/owner/owner.ts';
import { importedWorkflow } from '../../workflow/opening.ts';

/** What it takes to run an Exchange again. Unlike a trace it is not redacted, so it never leaves the process. */
export interface Original {
  config: AgentConfig;
  context(): unknown;
  records(): Promise<LogRecord[]>;
}

/** The Exchanges of one root actor, for running again. For one with no store, this keeps the log that it would have had. */
export class Originals {
  readonly #originals = new Map<string, Original>();
  readonly #writers = new WeakMap<LiveExchange, (entry: Entry) => void>();
  /** How many of the facts in an outbox's list have been written. */
  readonly #written = new WeakMap<Fact[], number>();

  get(exchangeId: string): Original | undefined {
    return this.#originals.get(exchangeId);
  }

  /** Called after each microstep of an Exchange, with the event that it was for. */
  collect(actor: AnyActorRef, event: AnyEventObject): void {
    const live = attachmentOf(actor)?.live;
    if (!live) return;
    if (event.type === 'opened' && !this.#writers.has(live)) this.#begin(live, event as Opened);
    const write = this.#writers.get(live);
    const { facts } = outboxOf(actor);
    if (!write) return;
    for (const fact of facts.slice(this.#written.get(facts))) write(fact);
    this.#written.set(facts, facts.length);
  }

  #begin(live: LiveExchange, { ledger, resumed }: Opened): void {
    const { config, journal, request } = live;
    const above = request.parent && this.#writers.get(request.parent.exchange);
    const opening: Entry[] = resumed ? [] : [{ type: 'prefix_set', ...config.prefix }, ...openingFacts(ledger)];
    if (above) {
      const toolCallId = request.parent?.toolCallId as string;
      const write = (entry: Entry): void => above({ type: 'sub_agent', toolCallId, entry });
      for (const entry of opening) write(entry);
      this.#writers.set(live, write);
    } else if (journal instanceof Owner) {
      this.#originals.set(ledger.exchangeId, originalOf(config, request.context, live.chart.scope, journal.connection));
    } else if (!resumed && !live.isRefused && !request.parent) {
      const records = toRecords(opening, 0) as LogRecord[];
      const log = { load: async () => [...records] };
      this.#originals.set(ledger.exchangeId, originalOf(config, request.context, live.chart.scope, log));
      this.#writers.set(live, (entry) => records.push(...(toRecords([entry], records.length) as LogRecord[])));
    }
  }
}

function originalOf(
  config: AgentConfig,
  context: unknown,
  scope: unknown,
  log: { load(): Promise<LogRecord[]> },
): Original {
  return { config, context: () => context ?? config.contextFor(scope), records: () => log.load() };
}

function openingFacts(ledger: Ledger): Fact[] {
  const { messages, contextTokens, workflow, exchangeId, kind, inbox, maxTurns, startedAt: at, container } = ledger;
  const history: Fact[] = messages.length > 0 ? [{ type: 'history_imported', messages, contextTokens }] : [];
  const content = inbox[0]?.content ?? '';
  return [
    ...history,
    ...importedWorkflow(workflow ?? undefined),
    { type: 'exchange_started', exchangeId, kind, content, maxTurns, at, container: container ?? undefined },
  ];
}
