import type {
  BetaTextCitation,
  BetaUsage,
  MessageCreateParamsBase,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Block, Message } from '../../history/message.ts';
import type { Gate } from './gate.ts';

/** A request's parsed body. The fields below are not enumerable, so it compares equal to the body alone. */
export interface FakeRequest extends MessageCreateParamsBase {
  /** By lower-case name. */
  readonly headers: Record<string, string>;
  /** The conversation as the server sees it: what a thread holds, then `messages`. */
  readonly history: Message[];
  /** The names of the tools that the model may call now. A toolset of the MCP connector is `mcp:<server>`. */
  readonly offered: string[];
  /** The names of the deferred tools that are neither loaded nor withdrawn, which a tool search could find. */
  readonly deferred: string[];
  /** The text of each system message that the model sees now. One that has been cleared is left out. */
  readonly guidance: string[];
}

/** Holds a response: at a gate, for `pause` ms, or for ever, in silence or with a ping every `pingMs`. */
export type Hold = Gate | { pause: number } | { fault: 'stall'; pingMs?: number };

/** Ends a stream early: with an SSE error (`overloaded_error` by default), a clean end of file, or a broken socket. */
type Break = { fault: 'error'; type?: string; message?: string } | { fault: 'cut' | 'disconnect' };

/** Something that happens to a stream, at the point where it stands in the script. */
export type Interruption = Hold | Break;

/** Streamed text: whole, or delta by delta with interruptions between. */
export type Deltas = string | readonly (string | Interruption)[];

/** An API block or stream event, sent as it is. Its type need not be one that the SDK knows. */
export type Raw = { type: string; [field: string]: unknown };

/** A call of a client tool. */
export interface ScriptedCall {
  tool: string;
  /** `{}` by default. */
  input?: unknown;
  /** The input's literal JSON text, which may be broken. Replaces `input`. */
  rawInput?: Deltas;
  /** By default derived from the history, and unique within it. */
  id?: string;
  /** The id of the server call whose code makes this call. */
  caller?: string;
  /** Closes the block with `incomplete: true`, as when `max_tokens` cuts it. */
  incomplete?: boolean;
}

/** A call of a tool that the API runs itself, followed by its result. */
export interface ScriptedServerCall {
  /** Its name, such as `web_search`. */
  serverTool: string;
  /** `{}` by default. */
  input?: unknown;
  /**
   * The `content` of the result's block. A web search also takes `[{ url, title }]`, and a tool search the names that
   * it finds. Without a result, the call stays open.
   */
  result?: unknown;
  id?: string;
}

/** Text, and the citations that support it, in the API's form. */
interface ScriptedText {
  text: Deltas;
  citations?: readonly (BetaTextCitation | Raw)[];
}

/** One block of a reply. A string is text. Thinking that has no signature gets one that the fake can verify. */
export type ScriptedBlock = string | ScriptedText | { thinking: Deltas } | ScriptedCall | Block | Raw;

/** A block, a server call with its result, or an interruption between two blocks. */
export type Part = ScriptedBlock | ScriptedServerCall | Interruption;

/** A reply in full. */
export interface ScriptedReply {
  content: string | readonly Part[];
  /** By default `tool_use` if a client tool is called, `compaction` if one was asked for, or else `end_turn`. */
  stop?: string | null;
  stopDetails?: object;
  stopSequence?: string;
  /** Laid over the counted tokens, or else over 10 in, 5 out and none cached. A `cache_creation` sets its total too. */
  usage?: Partial<BetaUsage>;
  /** A container's id. A reply that runs code has one by default. */
  container?: string;
  /** The request's by default. */
  model?: string;
}

/** An HTTP error in the API's format. `type` follows from `status` by default. */
export interface ScriptedError {
  status: number;
  type?: string;
  message?: string;
  /** With `thread_not_found`, the request's thread is also forgotten, as when it expires. */
  errorCode?: string;
  details?: object;
  headers?: Record<string, string>;
}

/** Recorded stream events, replayed as they are. */
export interface ScriptedEvents {
  events: readonly (Raw | { type: string } | Interruption)[];
}

/** The answer to one request. `before` holds back the response's headers. */
export type Step =
  | string
  | readonly Part[]
  | ((ScriptedReply | ScriptedError | ScriptedEvents | { fault: 'connection' | 'empty' }) & { before?: Hold });

/** Chooses a step. `index` counts the steps taken so far: a refused request takes none. */
export type StepFunction = (request: FakeRequest, index: number) => Step | Promise<Step>;

/** The steps in order, or one function that answers every request. */
export type Script = readonly (Step | StepFunction)[] | StepFunction;

export function isInterruption(part: string | object): part is Interruption {
  return typeof part === 'object' && ('fault' in part || 'pause' in part || 'pass' in part);
}

/** A step in its long form. Throws if a script has run out, or holds something that is no step. */
export async function takeStep(
  script: Script,
  request: FakeRequest,
  index: number,
): Promise<Exclude<Step, string | readonly Part[]>> {
  if (typeof script !== 'function' && index >= script.length) {
    throw new Error(`it has run out after ${script.length} step(s). Add a step for this request`);
  }
  const entry = typeof script === 'function' ? script : script[index];
  const step = typeof entry === 'function' ? await entry(request, index) : entry;
  if (typeof step === 'string' || Array.isArray(step)) return { content: step };
  if (step && ('content' in step || 'status' in step || 'events' in step)) return step;
  if (step && 'fault' in step && ['connection', 'empty'].includes(step.fault)) return step;
  throw new Error(`${JSON.stringify(step)} is not a step. Blocks and interruptions go inside an array`);
}
