import { testCaseOf } from './test-case.ts';
import type { Entry } from './trace.ts';

/** A vitest file that plays one Exchange again on the fake API. Recorded text enters it only inside one JSON value. */
export function toVitest(entries: readonly Entry[], exchangeId: string): string {
  return `import { createAgent, defineTool, type Exchange } from 'turnchart';
import { type FakeApi, fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';

/**
 * The agent under test. This one is rebuilt from the trace, and its tools answer as they did then.
 * To test your own, return \`yourAgent.with({ client })\` here.
 */
function agentUnderTest(client: FakeApi['client']) {
  const feedback = [...recorded.feedback];
  return createAgent({
    ...recorded.options,
    client,
    tools: recorded.tools.map((tool: { name: string; description?: string; input_schema?: object }) =>
      tool.input_schema ? recordedTool(tool.name, tool.description) : tool,
    ),
    hooks: { beforeFinish: () => (feedback.length > 0 ? { feedback: feedback.shift() } : undefined) },
  });
}

function recordedTool(name: string, description = '') {
  return defineTool({
    name,
    description,
    input: { type: 'object' },
    needsApproval: recorded.needApproval.includes(name),
    run(_input, { toolCallId }) {
      const { content, isError } = recorded.results[toolCallId] ?? { content: 'No result was recorded.' };
      if (isError) throw new Error(content);
      return content;
    },
  });
}

test('the agent does what it did in the trace', async () => {
  const api = fakeApi((_request, index) => {
    const round = recorded.rounds[index];
    // The trace ends here, so the Exchange does too.
    if (!round) exchange.abort();
    for (const prompt of round?.steering ?? []) exchange.steer(prompt);
    return round?.reply ?? 'The trace has no reply to this request.';
  });
  const exchange: Exchange = agentUnderTest(api.client).start(recorded.prompt, {
    ...recorded.start,
    onApproval: ({ toolCallId }) => recorded.decisions[toolCallId] ?? true,
  });
  const result = await exchange.result.catch((error) => error.result);

  expect(api.refusals).toEqual([]);
  const { model, system = '', tools = [] } = api.requests[0] ?? {};
  expect(model).toBe(recorded.options.model);
  expect(typeof system === 'string' ? system : system.map(({ text }) => text).join('')).toBe(recorded.options.system ?? '');
  expect(tools.map(nameOf)).toEqual(recorded.tools.map(nameOf));
  for (const [index, { userMessage }] of recorded.rounds.entries()) {
    const message = api.requests[index]?.history.findLast(({ role }) => role === 'user');
    if (userMessage) expect(message?.content, \`what request \${index + 1} told the model\`).toEqual(userMessage);
  }
  if (recorded.ending) expect(result).toMatchObject(recorded.ending);
});

function nameOf(tool: object) {
  return 'name' in tool ? tool.name : undefined;
}

const recorded = JSON.parse(\`${asTemplate(JSON.stringify(testCaseOf(entries, exchangeId), null, 2))}\`);
`;
}

function asTemplate(text: string): string {
  return text.replaceAll(/[\\`]|\$(?=\{)/g, '\\$&');
}
