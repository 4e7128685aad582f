import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client as Client2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as Stdio2 } from '@modelcontextprotocol/client/stdio';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as Stdio1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { mcpTools } from 'turnchart/mcp';
import { expect, onTestFinished, test } from 'vitest';
import { resultsIn, scripted } from '../support/agent.ts';

const SERVER = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

test.each([
  ['1.x', Client1, Stdio1],
  ['2.x', Client2, Stdio2],
])('an agent works with the filesystem server through the %s client', async (_, Client, Stdio) => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'turnchart-mcp-')));
  const at = (name) => join(folder, name);
  writeFileSync(at('pixel.png'), PIXEL, 'base64');
  const client = new Client({ name: 'test', version: '1.0.0' });
  onTestFinished(() => client.close().then(() => rmSync(folder, { recursive: true })));
  await client.connect(new Stdio({ command: process.execPath, args: [SERVER, folder], stderr: 'ignore' }));

  const tools = await mcpTools(client, { trustAnnotations: true });
  expect(tools.map(({ name }) => name)).toEqual((await client.listTools()).tools.map(({ name }) => name));
  expect(tools.find(({ name }) => name === 'read_text_file')).toMatchObject({ readOnly: true, exclusive: false });
  expect(tools.find(({ name }) => name === 'edit_file')).toMatchObject({ readOnly: false, exclusive: true });

  const edit = (oldText, newText) => ({
    tool: 'edit_file',
    input: { path: at('a.txt'), edits: [{ oldText, newText }] },
  });
  const calls = [
    { tool: 'write_file', input: { path: at('a.txt'), content: 'one two' } },
    edit('one', '1'),
    edit('two', '2'),
    { tool: 'read_text_file', input: { path: at('a.txt') } },
    { tool: 'read_media_file', input: { path: at('pixel.png') } },
    { tool: 'read_text_file', input: { path: at('missing.txt') } },
    { tool: 'write_file', input: { path: at('b.txt'), content: 7 } },
  ];
  const { agent } = scripted([calls, 'Done.', [calls[3]], 'The server is gone.'], { tools });
  const [read, image, missing, invalid] = resultsIn((await agent.run('Go')).messages).slice(3);
  expect(readFileSync(at('a.txt'), 'utf8')).toBe('1 2');
  expect(read.content).toEqual([{ type: 'text', text: '1 2' }]);
  expect(image.content).toEqual([{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } }]);
  expect(missing).toMatchObject({ is_error: true, content: expect.stringContaining('ENOENT') });
  expect(invalid).toMatchObject({ is_error: true, content: expect.stringContaining('input.content') });
  expect(existsSync(at('b.txt'))).toBe(false);

  await client.close();
  expect(resultsIn((await agent.run('Again')).messages)).toMatchObject([{ is_error: true }]);
});

test('the MCP example mends a file after an approval', () => {
  expect(execFileSync('npm', ['run', '--silent', 'example:mcp'], { encoding: 'utf8' }).trim().split('\n')).toEqual([
    'read_text_file: succeeded',
    'edit_file: approving',
    'edit_file: succeeded',
    'I fixed one typo.',
    'notes.txt now says: Buy pears',
  ]);
});
