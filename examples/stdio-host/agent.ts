import { createAgent, defineTool } from 'turnchart';
import { type FakeRequest, fakeApi } from 'turnchart/testing';
import * as z from 'zod';

const restart = defineTool({
  name: 'restart',
  description: 'Restart a service',
  input: z.object({ service: z.string() }),
  needsApproval: true,
  run({ service }) {
    console.log(`(a tool's console.log goes to stderr: restarting ${service})`);
    return `${service} is up again`;
  },
});

function report({ history }: FakeRequest): string {
  const content = history.at(-1)?.content;
  const failed = Array.isArray(content) && content.some((block) => block.type === 'tool_result' && block.is_error);
  return failed ? 'I may not restart that one, so I left it running.' : 'Done: it is up again.';
}

// The model is scripted. For a real one, pass `client: new Anthropic()`.
const api = fakeApi(
  [
    [{ text: ['Restarting the ', { fault: 'disconnect' }] }],
    ['Restarting the cache.', { tool: 'restart', input: { service: 'cache' } }],
    report,
    ['Restarting the database.', { tool: 'restart', input: { service: 'database' } }],
    report,
  ],
  { deltaMs: 10 },
);

export default createAgent({ client: api.client, model: 'claude-sonnet-5-6', tools: [restart] });
