import { type ExchangeEvent, type ExchangeResult, textOf, totalInputTokens } from '../../index.ts';
import { excerpt } from '../../printable.ts';
import { DISCARDED_NOTICE, serverResultText } from '../../shown-text.ts';
import { describeCall, describeRetry, describeState } from '../wording.ts';
import type { Screen } from './screen.ts';

type EventOf<Type> = Extract<ExchangeEvent, { type: Type }>;

/**
 * Shows one Exchange as it runs. A terminal gets the text as it streams. A pipe cannot take text back, so it gets the
 * answer alone, at the end, and what the model says on the way goes to stderr.
 */
export class Progress {
  readonly #screen: Screen;
  readonly #inputs = new Map<string, unknown>();
  readonly #serverTools = new Map<string, string>();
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
      case 'server_tool_call':
        this.#serverTools.set(event.toolCallId, event.name);
        this.#screen.note(`${indent}→ ${describeCall(event.name, event.input)}`);
        break;
      case 'server_tool_result': {
        const name = this.#serverTools.get(event.toolCallId) ?? 'A server tool';
        this.#noteResult(name, event.isError, serverResultText(event.content), indent);
        break;
      }
      case 'llm_call_end':
        for (const source of new Set(event.discarded ? [] : event.citations?.map(sourceOf)))
          this.#screen.note(`${indent}· Source: ${source}`, 'dim');
        break;
      case 'workflow_changed':
        this.#screen.note(`· Workflow: ${excerpt(event.event.type)} → ${describeState(event.workflow.value)}`, 'dim');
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
    if (outcome === 'succeeded' || outcome === 'failed')
      this.#noteResult(name, outcome === 'failed', textOf(content), indent);
    else this.#screen.note(`${indent}✗ ${name}: ${OUTCOMES[outcome]}`, 'yellow');
  }

  #noteResult(name: string, isError: boolean, whole: string, indent: string): void {
    const text = excerpt(whole, isError ? 300 : 72);
    if (isError) this.#screen.note(`${indent}✗ ${name} failed: ${text}`, 'red');
    else this.#screen.note(`${indent}✓ ${name}${text && `: ${text}`}`, 'dim');
  }
}

/** On one line, since a page's title is anybody's text and must not pass for a line of ours. */
function sourceOf(citation: object): string {
  const { title, document_title, document_index, url, source } = Object(citation);
  const name = excerpt(
    title ?? document_title ?? (document_index === undefined ? '' : `Document ${document_index + 1}`),
  );
  const address = url ?? source;
  return address ? `${name} <${excerpt(address, 2000)}>`.trimStart() : name;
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
