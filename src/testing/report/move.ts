import type { AnyEventObject } from 'xstate';
import type { Block, ToolUse } from '../../history/message.ts';
import type { Brief } from '../../ledger/fact.ts';
import type { StopReason } from '../../ledger/result.ts';
import type { Bounds } from '../explore/bounds.ts';
import type { ScriptedError } from '../fake/script.ts';

/** Who moves, then how. `host` sends an event to the root machine. */
export type MoveType =
  | 'host'
  | `api.${'respond' | 'call' | 'answer' | 'tools' | 'toolsFillContext' | 'summary' | 'noSummary'}`
  | `api.${Bounds['replies'][number] | Bounds['failures'][number]}`
  | `check.${'pass' | 'ask' | 'deny' | 'invalid' | 'throw'}`
  | `tool.${'succeed' | 'fail' | 'timeout' | 'hookThrows'}`
  | `tool.subAgent${'Asks' | 'Awaits' | 'Stops' | 'Faults'}`
  | `brief.${'nothing' | 'tools' | 'guidance' | 'model' | 'stop' | 'throw'}`
  | `approver.${'approve' | 'deny' | 'throw'}`
  | `review.${'accept' | 'invalid' | 'feedback' | 'throw'}`
  | `stopWhen.${'goOn' | 'stop' | 'throw'}`
  | `store.${'load' | 'flush' | 'fill'}`
  | `process.${'crash' | 'resume' | 'restore' | 'reorder'}`
  | `agent.${StopReason}`
  | `actor.${'done' | 'error'}`
  | 'timer.fire';

/** One thing that the world does to the charts. */
export interface Move {
  type: MoveType;
  /** The move in plain words. */
  words: string;
  /** What the host sends. */
  event?: AnyEventObject;
  /** The call that a check, a tool or an approver answers. */
  toolCallId?: string;
  /** What the API streams, and the `stop_reason` if that ends the reply. */
  blocks?: Block[];
  stop?: string;
  /** The error that the API answers with. */
  response?: ScriptedError;
  /** What `beforeLlmCall` returns. */
  brief?: Brief;
}

/** The name under which `bounds.times` limits a move. */
export function kindOf({ type, event }: Move): string {
  return event?.type ?? type;
}

/** Whether a move answers something that the charts asked for, as opposed to coming unasked. */
export function isAnswer({ type }: Move): boolean {
  return type !== 'host' && type !== 'store.fill' && !type.startsWith('process.');
}

/** A call by its tool and its place in its turn, as in `read#2`. */
export function labelOf({ id, name }: Pick<ToolUse, 'id' | 'name'>): string {
  return `${name}#${id.slice(id.lastIndexOf('_') + 1)}`;
}
