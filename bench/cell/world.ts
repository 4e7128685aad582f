export interface ToolInput {
  id: number;
  data: string;
}

/** All that a contender is given. */
export interface World {
  fetch: typeof fetch;
  runTool(input: ToolInput): Promise<string>;
  /** Whether the server is to hold the history. */
  thread: boolean;
  /** Whether the tool may be declared free of side effects. */
  readOnly: boolean;
  /** Present if each call needs approval. It resolves when that is given. */
  askApproval?: () => Promise<void>;
}

/** Runs one whole Exchange in a fresh conversation, and reports its text as it streams. */
export type RunExchange = (onText: (text: string) => void) => Promise<unknown>;

/** What a file in `contenders/` or `interfaces/` exports as `prepare`. It is called once, before any timing. */
export type Prepare = (world: World) => RunExchange | Promise<RunExchange>;

export const apiKey = 'dummy-key';
/** Never dialled: the injected `fetch` ignores the address. */
export const baseURL = 'http://127.0.0.1:9';
export const model = 'claude-sonnet-5-6';
export const maxTokens = 4096;
export const maxSteps = 100_000;
export const prompt = 'Do the work.';
export const name = 'work';
export const description = 'Does one piece of work.';
