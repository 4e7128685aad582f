import { textOf } from '../../history/message.ts';
import type { ExchangeEvent, ExchangeResult } from '../../index.ts';
import { totalInputTokens } from '../../ledger/usage.ts';
import { excerpt } from '../../printable.ts';
import { DISCARDED_NOTICE } from '../../ui/discarded.ts';
import { describeCall, describeRetry } from '../wording.ts';
import type { Screen } from './screen.ts';

type EventOf<Type> = Extract<ExchangeEvent, { type: Type }>;

/**
 * Shows one Exchange as it runs. A terminal gets the text as it streams. A pipe cannot take text back, so it gets the
 * answer alone, at the end, and what the model says on the way goes to stderr.
 */
export class Progress {
  readonly #screen: Screen;
  readonly #inputs = new Map<string, unknown>();
  #hasStreamed = false;
  /** What the current assistant turn has said and stderr has not shown, by LlmCall. */
  readonly #said = new Map<string, string>();

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  add(event: ExchangeEvent): void {
    const isOwn = event.parentToolCallId === undefined;
    const indent = isOwn ? '' : '    ';
    if (isOwn) this.#addText(event);
    switch (event.type) {
      case 'tool_call':
      case 'approval_request':
        this.#inputs.set(event.toolCallId, event.input);
        break;
      case 'tool_start':
        this.#screen.note(`${indent}→ ${describeCall(event.name, this.#inputs.get(event.toolCallId))}`);
        break;
      case 'tool_progress': {
        const { name, progress } = event;
        const text = typeof progress === 'string' ? progress : JSON.stringify(progress);
        this.#screen.note(`${indent}· ${name}: ${excerpt(text)}`, 'dim');
        break;
      }
      case 'tool_end':
        this.#endCall(event, indent);
        break;
      case 'retry':
        this.#screen.note(`${indent}↻ ${describeRetry(event)}`, 'yellow');
        break;
      case 'history_mended':
        this.#screen.note(`${indent}· ${event.change}`, 'yellow');
        break;
      case 'compaction':
        this.#screen.note(`${indent}· Compacted ${event.replaced} messages`, 'dim');
        break;
      default:
    }
  }

  #addText(event: ExchangeEvent): void {
    const screen = this.#screen;
    if (event.type === 'text_delta') {
      this.#said.set(event.llmCallId, (this.#said.get(event.llmCallId) ?? '') + event.text);
      if (screen.isLive) screen.answer(event.text);
      this.#hasStreamed = screen.isLive;
    } else if (event.type === 'llm_call_end') {
      if (event.stopReason === 'end_turn') screen.endLine();
      const wasSaid = event.discarded && this.#said.delete(event.llmCallId);
      if (wasSaid && screen.isLive) screen.note(DISCARDED_NOTICE.trim(), 'dim');
    } else if (event.type === 'tool_call' && !screen.isLive) {
      const said = [...this.#said.values()].join('').trim();
      if (said) screen.note(said);
      this.#said.clear();
    } else if (event.type === 'turn_start' && event.actor === 'assistant') {
      this.#said.clear();
    } else if (event.type === 'exchange_end') {
      if (!this.#hasStreamed) screen.answer(event.result.text);
      screen.endLine();
    }
  }

  #endCall({ toolCallId, name, outcome, content }: EventOf<'tool_end'>, indent: string): void {
    this.#inputs.delete(toolCallId);
    const text = excerpt(textOf(content), 72);
    if (outcome === 'succeeded') this.#screen.note(`${indent}✓ ${name}${text && `: ${text}`}`, 'dim');
    else if (outcome === 'failed')
      this.#screen.note(`${indent}✗ ${name} failed: ${excerpt(textOf(content), 300)}`, 'red');
    else this.#screen.note(`${indent}✗ ${name}: ${OUTCOMES[outcome]}`, 'yellow');
  }
}

const OUTCOMES = {
  denied: 'denied',
  interrupted: 'interrupted, and may have taken effect',
  unknown: 'outcome unknown, since the process stopped while it ran',
  not_run: 'not run',
  discarded: 'dropped with its reply',
  suspended: 'suspended',
};

/** The last line of a run. `in` includes cached tokens. */
export function summaryLine({ turns, usage }: ExchangeResult): string {
  return `[turns: ${turns} | tokens: ${totalInputTokens(usage)} in (${usage.cacheReadTokens} cached) / ${usage.outputTokens} out]`;
}
