import type { FakeRequest, ScriptedReply, Step, StepFunction } from '../../testing/index.ts';

/** What the scripted model does, and how fast. */
export interface Scenario {
  prompt: string;
  script: readonly (Step | StepFunction)[];
  /** The wait before each streamed word. Tools and backoff take a multiple of it. */
  paceMs: number;
  /** Whether Edit asks first. */
  needsApproval: boolean;
}

const READ = { tool: 'Read', input: { path: 'src/cart.js' } };
const GREP = { tool: 'Grep', input: { pattern: 'total(' } };
const EDIT = { tool: 'Edit', input: { path: 'src/cart.js', old: 'item.price', new: 'item.price * item.quantity' } };

const PROMPT = 'Three apples cost as much as one. Find the bug and fix it.';

function tokens(uncached: number, cacheWrite: number, cacheRead: number, output: number): ScriptedReply['usage'] {
  return {
    input_tokens: uncached,
    cache_creation_input_tokens: cacheWrite,
    cache_read_input_tokens: cacheRead,
    output_tokens: output,
  };
}

/** The last reply follows what Edit really did. */
function answer({ history }: FakeRequest): string {
  const results = history.at(-1)?.content;
  return Array.isArray(results) && results.some((block) => block.type === 'tool_result' && block.is_error)
    ? 'I changed nothing. To fix it, multiply by item.quantity in src/cart.js.'
    : 'Fixed: total() in src/cart.js now multiplies each price by its quantity.';
}

/** `reference` is 3 turns, 2 tool rounds and 3 tool calls. `paced` adds a retry, a fourth call and an approval. */
export const scenarios = {
  reference: {
    prompt: PROMPT,
    paceMs: 0,
    needsApproval: false,
    script: [
      { content: ["I'll read the cart and see who calls it.", READ, GREP], usage: tokens(20, 300, 0, 110) },
      { content: ['total() adds each price once, whatever the quantity.', EDIT], usage: tokens(20, 200, 300, 130) },
      (request) => ({ content: answer(request), usage: tokens(20, 140, 500, 80) }),
    ],
  },
  paced: {
    prompt: PROMPT,
    paceMs: 60,
    needsApproval: true,
    script: [
      {
        content: [{ text: ['Let me look at ', { fault: 'error', type: 'overloaded_error', message: 'Overloaded' }] }],
        usage: tokens(20, 300, 0, 5),
      },
      {
        content: [
          {
            thinking: 'A total that ignores the count suggests a missing multiplication. Check what is promised, too.',
          },
          "I'll read the cart and the README, and see who calls it.",
          READ,
          { tool: 'Read', input: { path: 'README.md' } },
          GREP,
        ],
        usage: tokens(20, 0, 300, 160),
      },
      {
        content: ['The README promises price times quantity, but total() adds each price once.', EDIT],
        usage: tokens(20, 290, 300, 130),
      },
      (request) => ({ content: answer(request), usage: tokens(20, 150, 590, 80) }),
    ],
  },
} satisfies Record<string, Scenario>;
