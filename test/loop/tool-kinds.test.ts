import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { betaMemoryTool } from '@anthropic-ai/sdk/helpers/beta/memory';
import { BetaAbstractBrowserToolset20260801 } from '@anthropic-ai/sdk/helpers/beta/toolsets';
import { createAgent, memoryStore } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import { MODEL, never, resultsIn, scripted, spyTool } from '../support/agent.ts';

const inputSchema = { type: 'object' };
const agentWith = (tool) => createAgent({ client: fakeApi([]).client, model: MODEL, tools: [tool] });
const search = { type: 'web_search_20250305', name: 'web_search' };

const KINDS = [
  ['one of ours', (run) => spyTool('a', { run })],
  ['a betaTool', (run) => betaTool({ name: 'a', description: 'Runs', inputSchema, run })],
  ["the SDK's memory tool", (run) => betaMemoryTool({ view: run })],
  ['a built-in tool with a run', (run) => ({ type: 'bash_20250124', name: 'bash', run })],
];

async function callOnce(tool, startOptions = {}, options = {}) {
  const script = [[{ tool: tool.name, input: { command: 'view' } }], 'Done.'];
  const { agent, api } = scripted(script, { tools: [tool], ...options });
  const [result] = resultsIn((await agent.run('Go', startOptions)).messages);
  return { result, sent: api.requests[0].tools[0] };
}

describe.each(KINDS)('a policy that is spread over %s', (_, make) => {
  it.each([true, false])('is asked with the context, and is not sent (approved: %s)', async (approved) => {
    const steps = [];
    const needsApproval = ({ command }, { context }) => steps.push(`${context.user} wants ${command}`) > 0;
    const tool = { ...make(() => String(steps.push('ran'))), needsApproval, idempotent: true };
    const { sent } = await callOnce(tool, { context: { user: 'ann' }, onApproval: () => approved });
    expect(steps).toEqual(approved ? ['ann wants view', 'ran'] : ['ann wants view']);
    expect(sent).not.toHaveProperty('idempotent');
  });

  it('bounds the time of a call', async () => {
    expect((await callOnce({ ...make(never), timeoutMs: 5 })).result.content).toContain('timed out');
  });

  it.each([
    [{ needsApproval: 'yes' }, /`needsApproval` must be/],
    [{ readOnly: null }, /`readOnly` must be/],
    [{ timeoutMs: -1 }, /`timeoutMs` must be/],
    [{ needApproval: true }, /no option `needApproval`/],
    [{ needsAproval: true }, /no option `needsAproval`/],
    [{ requires_approval: true }, /no option `requires_approval`/],
    [{ readonly: true }, /no option `readonly`/],
    [{ timeout: 5 }, /no option `timeout`/],
  ])('is refused when it is %j', (policy, message) => {
    expect(() => agentWith({ ...make(() => ''), ...policy })).toThrow(message);
  });
});

describe('an SDK-style tool', () => {
  class Orders {
    name = 'orders';
    input_schema = inputSchema;
    definition = { table: 'private' };
    input = 'private';
    configs = { password: 'private' };
    timeout = 5;
    isLocked = true;
    get description() {
      return 'Finds orders';
    }
    needsApproval() {
      return this.isLocked;
    }
    run(_, { context, toolUse, toolCallId }) {
      return `${this.timeout} for ${context.user}, ${toolUse.id === toolCallId}`;
    }
  }

  it("has only the API's fields sent or stored, and runs with its own fields and the context", async () => {
    const [store, asked] = [memoryStore(), []];
    const onApproval = ({ name }) => asked.push(name) > 0;
    const options = { conversationId: 'c', context: { user: 'ann' }, onApproval };
    const { result, sent } = await callOnce(new Orders(), options, { store, cache: false });
    expect(sent).toEqual({ name: 'orders', description: 'Finds orders', input_schema: inputSchema });
    expect([result.content, asked]).toEqual(['5 for ann, true', ['orders']]);
    expect(JSON.stringify(await store.load('c'))).not.toContain('private');
  });

  it('of a built-in type keeps the fields of that type alone', async () => {
    const definition = { type: 'text_editor_20250728', name: 'str_replace_based_edit_tool', max_characters: 100 };
    const { sent } = await callOnce({ ...definition, root: '/home', description: 'Ours', run: () => 'ran' });
    expect(sent).toEqual(definition);
  });
});

describe('createAgent refuses', () => {
  class Browser extends BetaAbstractBrowserToolset20260801 {}

  it.each([
    [{ type: 'bash_20250124', name: 'bash' }, /bash_20250124.*Add a `run`/],
    [{ type: 'memory_20250818', name: 'memory' }, /memory_20250818.*Add a `run`/],
    [{ type: 'computer_20251124', name: 'computer' }, /computer_20251124.*Add a `run`/],
    [{ type: 'wait_20261101', name: 'wait' }, /wait_20261101.*cannot run/],
    [{ type: 'computer_toolset_20260801' }, /computer_toolset_20260801.*cannot run.*defineTool/],
    [new Browser({ browserState: () => ({ tabs: [] }) }), /browser_toolset_20260801.*cannot run.*defineTool/],
  ])('a tool whose calls nothing could answer %#', (tool, message) => {
    expect(() => agentWith(tool)).toThrow(message);
  });

  it.each([
    [{ ...search, needsApproval: true }, /web_search_20250305.*run by the API.*`needsApproval`/],
    [{ ...search, run() {} }, /run by the API.*`run`/],
    [{ type: 'mcp_toolset', mcp_server_name: 'files', timeoutMs: 5 }, /mcp_toolset.*`timeoutMs`/],
    [{ ...spyTool('a'), description: 'Other' }, /no option `description`/],
    [{ ...spyTool('a'), params: { strict: true } }, /no option `params`/],
    [{ ...spyTool('a'), name: 'b' }, /another `name`/],
  ])('a setting that would have no effect %#', (tool, message) => {
    expect(() => agentWith(tool)).toThrow(message);
  });
});
