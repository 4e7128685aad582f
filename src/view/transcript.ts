import { isBriefing } from '../history/briefing.ts';
import { readInput } from '../history/input.ts';
import { blocksOf, type Message, type Prompt, textOf } from '../history/message.ts';
import { besideResults } from '../history/results.ts';
import { type Citation, citationsIn, type ServerStep, serverStepOf } from '../history/server-tools.ts';
import type { ExchangeEvent, InputSource } from '../ledger/events.ts';
import type { Decision, StopReason } from '../ledger/result.ts';
import { outcomeOf, type ToolOutcome } from '../ledger/tool-outcome.ts';
import type { ToolContent } from '../tools/content.ts';

interface Placed {
  /** The same in a live view and each time the conversation is loaded. */
  id: string;
  /** Empty for history that a host passed in. */
  exchangeId: string;
  /** Set on what a sub-agent did. */
  parentToolCallId?: string;
}

interface InputEntry extends Placed {
  type: 'input';
  /** `user` is a person's words. `system` is another kind of input, or the loop's own nudge. */
  actor: 'user' | 'system';
  source: InputSource;
  text: string;
  content: Prompt;
  /** On an Exchange's first input: why that Exchange stopped short of an answer, or that it is suspended. */
  stopReason?: Exclude<StopReason, 'end_turn'>;
}

interface ReplyEntry extends Placed {
  type: 'reply';
  text: string;
  thinking: string;
  isStreaming: boolean;
  /** The sources that the text cites, once it is whole. */
  citations?: Citation[];
}

interface ToolEntry extends Placed {
  type: 'tool';
  toolCallId: string;
  name: string;
  input: unknown;
  /** Set once the call has asked for approval: the form in which an approver changes its input. */
  rawInput?: unknown;
  status: 'pending' | 'awaiting_approval' | 'awaiting_result' | 'running' | ToolOutcome;
  decision?: Decision;
  progress?: unknown;
  /** When the wait for its result from outside runs out. */
  deadline?: number;
  content?: ToolContent;
  /** What `toolResult` gave for the host. */
  data?: unknown;
  /** The result as JSON, if it came from outside or its tool is governed. */
  output?: unknown;
  /** It failed in a way that leaves its effect in doubt, as by timing out. */
  isUncertain?: true;
}

/** One thing that a UI shows. An entry is replaced, never changed, so comparing by identity is enough. */
export type TranscriptEntry = InputEntry | ReplyEntry | ToolEntry | (Placed & (ServerStep | { type: 'compaction' }));

/** The fold of events into what a UI shows. Each event costs the same, however long the transcript. */
export class Transcript {
  readonly #entries = new Map<string, TranscriptEntry>();
  /** The entry of each tool call that has not ended, by Exchange and call. */
  readonly #openCalls = new Map<string, string>();
  /** The latest LlmCall of each Exchange, and the calls that it has made. A call's id is unique only within one. */
  readonly #replies = new Map<string, { llmCallId: string; calls: string[]; serverSteps: string[] }>();
  /** The calls that run a sub-agent. */
  readonly #parents = new Set<string>();

  constructor(entries: readonly TranscriptEntry[] = []) {
    for (const entry of entries) {
      this.#set(entry);
      if (entry.type === 'tool' && entry.content === undefined)
        this.#openCalls.set(`${entry.exchangeId} ${entry.toolCallId}`, entry.id);
    }
  }

  entries(): TranscriptEntry[] {
    return [...this.#entries.values()];
  }

  /** Adds messages that have no events. */
  addHistory(messages: readonly Message[]): void {
    const calls = new Map<string, ToolEntry>();
    for (const [index, message] of messages.entries()) {
      if (isBriefing(message)) continue;
      const { role, content } = message;
      const place = { id: `history.${index}`, exchangeId: '' };
      const blocks = blocksOf(content);
      const said = typeof content === 'string' ? content : besideResults(blocks);
      for (const block of blocks) {
        const call = block.type === 'tool_result' && calls.get(block.tool_use_id);
        if (call) this.#set({ ...call, status: outcomeOf(block), content: block.content ?? '' });
      }
      if (role === 'user' && said.length > 0) {
        const input = readInput(said);
        this.#set({ ...place, type: 'input', ...input, text: textOf(input.content) });
      }
      if (role !== 'assistant') continue;
      const text = textOf(blocks);
      const thinking = blocks.map((block) => (block.type === 'thinking' ? block.thinking : '')).join('');
      if (blocks[0]?.type === 'compaction') this.#set({ ...place, id: `${place.id}.summary`, type: 'compaction' });
      const citations = citationsIn(blocks);
      if (text || thinking)
        this.#set({ ...place, type: 'reply', text, thinking, isStreaming: false, ...(citations && { citations }) });
      for (const block of blocks) {
        const step = serverStepOf(block);
        if (step) this.#set({ ...place, ...step, id: `${place.id}.${step.type}.${step.toolCallId}` });
        if (block.type !== 'tool_use') continue;
        const { id: toolCallId, name, input } = block;
        const entry: ToolEntry = {
          ...place,
          id: `${place.id}.${toolCallId}`,
          type: 'tool',
          toolCallId,
          name,
          input,
          status: 'pending',
        };
        calls.set(toolCallId, entry);
        this.#set(entry);
      }
    }
  }

  add(event: ExchangeEvent): void {
    switch (event.type) {
      case 'text_delta':
      case 'thinking_delta': {
        const known = this.#entries.get(event.llmCallId) as ReplyEntry | undefined;
        const reply = known ?? {
          ...placed(event, event.llmCallId),
          type: 'reply',
          text: '',
          thinking: '',
          isStreaming: true,
        };
        this.#set(
          event.type === 'text_delta'
            ? { ...reply, text: reply.text + event.text }
            : { ...reply, thinking: reply.thinking + event.text },
        );
        break;
      }
      case 'turn_start':
        if ('content' in event) {
          const { actor, source, content } = event;
          this.#set({ ...placed(event, event.inputId), type: 'input', actor, source, text: textOf(content), content });
        }
        break;
      case 'llm_call_start':
        // A call that a crash cut short is made again under the same id.
        this.#takeBack(event);
        this.#replies.set(event.exchangeId, { llmCallId: event.llmCallId, calls: [], serverSteps: [] });
        break;
      case 'server_tool_call':
      case 'server_tool_result': {
        const { llmCallId, ...step } = event;
        const id = `${llmCallId}.${step.type}.${step.toolCallId}`;
        this.#replies.get(event.exchangeId)?.serverSteps.push(id);
        this.#set({ ...step, id });
        break;
      }
      case 'llm_call_end':
        this.#endReply(event);
        break;
      case 'tool_call':
        this.#addCall(event);
        break;
      case 'approval_request':
        this.#updateCall(event, { status: 'awaiting_approval', input: event.input, rawInput: event.rawInput });
        break;
      case 'approval_resolved': {
        const { type: _, exchangeId: __, parentToolCallId: ___, ...decision } = event;
        const edit = decision.input !== undefined && { input: decision.input };
        this.#updateCall(event, { status: 'pending', decision, ...edit });
        break;
      }
      case 'tool_start':
        this.#updateCall(event, { status: 'running' });
        break;
      case 'result_request': {
        const { input, deadline } = event;
        this.#updateCall(event, { status: 'awaiting_result', input, ...(deadline !== undefined && { deadline }) });
        break;
      }
      case 'tool_progress':
        this.#updateCall(event, { progress: event.progress });
        break;
      case 'tool_end':
        this.#endCall(event);
        break;
      case 'compaction':
        this.#set({ ...placed(event, event.llmCallId), type: 'compaction' });
        break;
      case 'exchange_start':
        this.setStopReason(event.exchangeId, undefined);
        break;
      case 'exchange_end':
        this.#replies.delete(event.exchangeId);
        if (event.parentToolCallId === undefined) this.setStopReason(event.exchangeId, event.result.stopReason);
        break;
      default:
    }
  }

  setStopReason(exchangeId: string, reason: StopReason | undefined): void {
    const stopReason = reason === 'end_turn' ? undefined : reason;
    const prompt = this.#entries.get(`${exchangeId}.input1`) as InputEntry | undefined;
    if (!prompt || prompt.stopReason === stopReason) return;
    const { stopReason: _, ...unended } = prompt;
    this.#set(stopReason ? { ...unended, stopReason } : unended);
  }

  #set(entry: TranscriptEntry): void {
    this.#entries.set(entry.id, entry);
    if (entry.parentToolCallId !== undefined) this.#parents.add(entry.parentToolCallId);
  }

  #takeBack({ llmCallId, exchangeId }: { llmCallId: string; exchangeId: string }): void {
    const reply = this.#replies.get(exchangeId);
    this.#entries.delete(llmCallId);
    if (reply?.llmCallId === llmCallId) for (const id of reply.serverSteps) this.#entries.delete(id);
  }

  #endReply(event: EventOf<'llm_call_end'>): void {
    const { llmCallId, exchangeId, discarded, stopReason, outcome, citations } = event;
    const reply = this.#entries.get(llmCallId) as ReplyEntry | undefined;
    if (discarded) this.#takeBack(event);
    else if (reply) this.#set({ ...reply, isStreaming: false, ...(citations && { citations }) });
    // Calls that began early are part of the reply only if it ended by asking for them.
    if (outcome === 'completed' && stopReason === 'tool_use') return;
    for (const id of this.#replies.get(exchangeId)?.calls ?? []) this.#entries.delete(id);
  }

  #addCall(event: EventOf<'tool_call'>): void {
    const { exchangeId, toolCallId, name, input } = event;
    const key = `${exchangeId} ${toolCallId}`;
    if (this.#openCalls.has(key)) return;
    const reply = this.#replies.get(exchangeId);
    const id = `${reply?.llmCallId ?? exchangeId}.${toolCallId}`;
    reply?.calls.push(id);
    this.#openCalls.set(key, id);
    this.#set({ ...placed(event, id), type: 'tool', toolCallId, name, input, status: 'pending' });
  }

  #updateCall(
    { exchangeId, toolCallId }: { exchangeId: string; toolCallId: string },
    change: Partial<ToolEntry>,
  ): void {
    const entry = this.#entries.get(this.#openCalls.get(`${exchangeId} ${toolCallId}`) ?? '') as ToolEntry | undefined;
    if (entry) this.#set({ ...entry, ...change });
  }

  #endCall(event: EventOf<'tool_end'>): void {
    const key = `${event.exchangeId} ${event.toolCallId}`;
    if (event.outcome === 'suspended') return;
    if (event.outcome === 'discarded') this.#entries.delete(this.#openCalls.get(key) ?? '');
    else
      this.#updateCall(event, {
        status: event.outcome,
        content: event.content,
        ...('data' in event && { data: event.data }),
        ...('output' in event && { output: event.output }),
        ...(event.isUncertain && { isUncertain: true }),
      });
    this.#openCalls.delete(key);
    this.#endCallsBelow(event.toolCallId);
  }

  /** A suspended sub-agent that is then stopped is never run again, so its calls get no events of their own. */
  #endCallsBelow(parentToolCallId: string): void {
    if (!this.#parents.delete(parentToolCallId)) return;
    for (const [key, id] of this.#openCalls) {
      const entry = this.#entries.get(id) as ToolEntry | undefined;
      if (entry?.parentToolCallId !== parentToolCallId) continue;
      this.#set({
        ...entry,
        status: /^(running|awaiting_result)$/.test(entry.status) ? 'interrupted' : 'not_run',
        content: '',
      });
      this.#openCalls.delete(key);
      this.#endCallsBelow(entry.toolCallId);
    }
  }
}

type EventOf<Type> = Extract<ExchangeEvent, { type: Type }>;

function placed({ exchangeId, parentToolCallId }: ExchangeEvent, id: string): Placed {
  return parentToolCallId === undefined ? { id, exchangeId } : { id, exchangeId, parentToolCallId };
}
