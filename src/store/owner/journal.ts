import type { InboxEvent, Recovered } from '../../../machines/exchange/context.ts';
import type { Prompt } from '../../history/message.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import type { ErrorInfo } from '../../ledger/result.ts';
import type { ConversationError } from '../errors.ts';
import type { Entry } from '../log/record.ts';
import type { Replay } from '../log/replay.ts';

/** Where a stored Exchange's facts go. */
export interface Journal {
  write(entries: readonly Entry[]): void;
  /** Calls back, in order, once all that was written before is durable or has failed. */
  whenDurable(callback: () => void): void;
  /** Why nothing more can be written. */
  readonly failure: { error: ErrorInfo; cause: ConversationError } | undefined;
  /** How many records are durable. */
  readonly length: number;
  /** Keeps the `tool_ended` of a call that was answered without it. `at` is the journal's length when the call began. */
  keepLateResult(at: number, entry: Entry): void;
  /** What the log held when it was opened. */
  readonly past: Replay;
  /** Hears each event, for the text that followers see. */
  hear(event: ExchangeEvent): void;
  /** The journal of the sub-agent that a call runs. */
  nested(toolCallId: string): Journal;
}

/** What the journal needs of the live Exchange. */
export interface RunningExchange {
  send(event: InboxEvent): void;
  failStore(failure: NonNullable<Journal['failure']>): void;
}

/** The journal of an Exchange that is no sub-agent. It holds the lease and reads the inbox. */
export interface OwnerJournal extends Journal {
  /** What waited in the inbox when the log was claimed. The Exchange opens with these. */
  readonly waiting: readonly (InboxEvent | Recovered)[];
  /** Set if the claim is only to read the inbox of an orphan. It must stay `running`, so that a sweep still finds it. */
  leavesRunning: boolean;
  /** After a failure: the host's steering that neither the log nor the inbox has for the next owner. */
  readonly lostSteering: readonly Prompt[];
  /** Starts to renew the lease, and to hand over what arrives in the inbox. */
  connect(exchange: RunningExchange): void;
  /** Lets go of the conversation, once what was written is durable. */
  close(): void;
}
