import type { ExchangeEvent } from '../../index.ts';
import { serverResultText } from '../../shown-text.ts';
import type { OutgoingLine } from './outgoing.ts';

type Call = Extract<ExchangeEvent, { type: 'server_tool_call' }>;

/** Sends the calls of the API's own tools in the same lines as other calls, so that a host shows them. Each gets an end. */
export class ServerTools {
  readonly #open = new Map<string, Call>();

  linesFor(event: ExchangeEvent): OutgoingLine[] {
    switch (event.type) {
      case 'server_tool_call':
        this.#open.set(event.toolCallId, event);
        return [{ type: 'tool_running', ...this.#identity(event.toolCallId), args: event.input }];
      case 'server_tool_result': {
        const { toolCallId, isError, content } = event;
        const output = { output: serverResultText(content), output_type: 'text', content };
        return [this.#end('tool_result', toolCallId, { status: isError ? 'error' : 'success', ...output })];
      }
      case 'llm_call_end':
        return event.discarded ? this.#cancel('discarded', ({ llmCallId }) => llmCallId === event.llmCallId) : [];
      case 'exchange_end': {
        const outcome = event.result.stopReason === 'suspended' ? 'suspended' : 'interrupted';
        return this.#cancel(outcome, ({ exchangeId }) => exchangeId === event.exchangeId);
      }
      default:
        return [];
    }
  }

  #cancel(outcome: string, isOver: (call: Call) => boolean): OutgoingLine[] {
    const calls = [...this.#open.values()].filter(isOver);
    return calls.map(({ toolCallId }) => this.#end('tool_cancelled', toolCallId, { reason: outcome, outcome }));
  }

  #end(type: string, toolCallId: string, fields: object): OutgoingLine {
    const line = { type, ...this.#identity(toolCallId), ...fields };
    this.#open.delete(toolCallId);
    return line;
  }

  /** The name is not known if the call was made before a resume. */
  #identity(toolCallId: string): object {
    return { call_id: toolCallId, tool_name: this.#open.get(toolCallId)?.name ?? 'server_tool', server: true };
  }
}
