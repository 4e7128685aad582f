import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import type Anthropic from '@anthropic-ai/sdk';
import { type Agent, createAgent, defineTool, type Message } from 'turnchart';
import { type McpClient, mcpTools } from 'turnchart/mcp';
import { sqliteStore } from 'turnchart/sqlite';
import * as z from 'zod';

const writePlan = defineTool({
  name: 'write_plan',
  description: 'Write down the steps of the research',
  input: z.object({ steps: z.array(z.string()) }),
  readOnly: true,
  run: () => 'The plan is noted.',
});

// These two have an `output` and no `run`, so a call waits until somebody gives its result.
const askUser = defineTool({
  name: 'ask_user',
  description: 'Ask the user a question',
  input: z.object({ question: z.string() }),
  output: z.string(),
});
const forecast = defineTool({
  name: 'forecast',
  description: 'Run the forecasting job on a figure. It takes a long time.',
  input: z.object({ latest: z.number() }),
  output: z.object({ nextYear: z.number() }),
});

/** Each stage lasts until a call of its tool has succeeded. */
const STAGES = [
  { tool: 'write_plan', guidance: 'See what data there is, and write a plan.' },
  { tool: 'ask_user', guidance: 'Ask the user what the plan leaves open.' },
  { tool: 'forecast', guidance: 'Get the figures, and run the forecast.' },
  { tool: 'publish', guidance: 'Publish what you found.' },
];

/** Read from the history, so that a process that resumes the Exchange finds the same stage. */
function hasSucceeded(name: string, messages: readonly Message[]): boolean {
  const blocks = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const ids = new Set(blocks.flatMap((block) => (block.type === 'tool_use' && block.name === name ? block.id : [])));
  return blocks.some((block) => block.type === 'tool_result' && !block.is_error && ids.has(block.tool_use_id));
}

export async function createResearcher(client: Anthropic, mcp: McpClient, folder: string): Promise<Agent> {
  const publish = defineTool({
    name: 'publish',
    description: 'Publish the finding',
    input: z.object({ finding: z.string() }),
    run: ({ finding }) => appendFile(join(folder, 'published.txt'), `${finding}\n`),
  });
  // A deferred tool costs no tokens until the model's search finds it.
  const data = await mcpTools(mcp, { policy: { '*': { readOnly: true, params: { defer_loading: true } } } });
  const search = { type: 'tool_search_tool_regex_20251119', name: 'tool_search_tool_regex' } as const;
  const always = [search, ...data].map(({ name }) => name);

  return createAgent({
    client,
    model: 'claude-sonnet-5-6',
    store: sqliteStore(join(folder, 'research.db')),
    tools: [search, ...data, writePlan, askUser, forecast, publish],
    hooks: {
      beforeLlmCall({ messages }) {
        const stage = STAGES.find(({ tool }) => !hasSucceeded(tool, messages));
        if (!stage) return { tools: always, guidance: 'Tell the user what you published.' };
        return { tools: [...always, stage.tool], guidance: stage.guidance };
      },
    },
  });
}
