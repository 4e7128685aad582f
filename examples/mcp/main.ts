import { mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { createAgent } from 'turnchart';
import { mcpTools } from 'turnchart/mcp';
import { fakeApi } from 'turnchart/testing';

const folder = await realpath(await mkdtemp(join(tmpdir(), 'turnchart-mcp-')));
const path = join(folder, 'notes.txt');
await writeFile(path, 'Buy paers');

// Use `new Anthropic()` for a real model.
const { client } = fakeApi([
  [{ tool: 'read_text_file', input: { path } }],
  [{ tool: 'edit_file', input: { path, edits: [{ oldText: 'paers', newText: 'pears' }] } }],
  'I fixed one typo.',
]);

const server = fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'));
const mcp = new Client({ name: 'turnchart-example', version: '1.0.0' });

try {
  await mcp.connect(new StdioClientTransport({ command: process.execPath, args: [server, folder], stderr: 'ignore' }));
  const tools = await mcpTools(mcp, {
    policy: { '*': false, read_text_file: { readOnly: true }, edit_file: { needsApproval: true } },
  });
  const exchange = createAgent({ client, model: 'claude-sonnet-5-6', tools }).start(`Fix the typos in ${path}`);
  exchange.on('approval_request', ({ name, toolCallId }) => {
    console.log(`${name}: approving`);
    return exchange.approve(toolCallId);
  });
  exchange.on('tool_end', ({ name, outcome }) => console.log(`${name}: ${outcome}`));
  console.log((await exchange.result).text);
  console.log(`notes.txt now says: ${await readFile(path, 'utf8')}`);
} finally {
  await mcp.close();
  await rm(folder, { recursive: true });
}
