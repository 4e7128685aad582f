import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { gate } from 'turnchart/testing';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { chatSuite } from '../embedding/chat-suite.ts';
import { scripted, spyTool } from '../support/agent.ts';

// As a dev dependency, ai 7 would fill every install on Node 20 with warnings about engines.
const folder = mkdtempSync(join(tmpdir(), 'turnchart-ai-'));
afterAll(() => rmSync(folder, { recursive: true }));
execFileSync(
  'npm',
  [
    'install',
    '--prefix',
    folder,
    '--prefer-offline',
    '--ignore-scripts',
    '--no-audit',
    'ai@7.1.21',
    '@ai-sdk/react@4.0.192',
  ],
  { stdio: 'pipe' },
);
vi.doMock('ai', () => import(join(folder, 'node_modules/ai/dist/index.js')));
const { AbstractChat, DefaultChatTransport } = await import('ai');
const { toUIMessageResponse } = await import('turnchart/ui');

/** The class behind useChat, with a plain object where React's state would be. */
function chatWith(script, options) {
  const { agent } = scripted(script, options);
  const state = {
    status: 'ready',
    messages: [],
    snapshot: structuredClone,
    pushMessage: (message) => state.messages.push(message),
    replaceMessage: (index, message) => state.messages.splice(index, 1, message),
  };
  const fetch = async () => toUIMessageResponse(agent.start('Go'), { thinking: true });
  return new AbstractChat({ state, transport: new DefaultChatTransport({ fetch }) });
}

const shown = ({ lastMessage }) =>
  lastMessage.parts.flatMap((part) => part.text ?? (part.toolName ? `${part.toolName} ${part.state}` : []));

test('with ai 7, a page that renders its messages as they are shows a retried reply once', async () => {
  const held = gate();
  const read = { tool: 'read' };
  const broken = [{ thinking: 'Hm' }, read, { text: ['Hel', held, { fault: 'disconnect' }] }];
  const chat = chatWith([['Looking', read], broken, 'Hello'], { tools: [spyTool('read', { readOnly: true })] });
  const sending = chat.sendMessage({ text: 'Go' });
  await expect.poll(() => shown(chat)).toHaveLength(5);
  held.open();
  await sending;
  expect([chat.status, ...shown(chat)]).toEqual(['ready', 'Looking', 'read output-available', 'Hello']);
});

test('with ai 7, a refusal leaves no text behind', async () => {
  const held = gate();
  const chat = chatWith([{ content: [{ text: ['Sure', held] }], stop: 'refusal' }]);
  const sending = chat.sendMessage({ text: 'Go' });
  await expect.poll(() => shown(chat)).toEqual(['Sure']);
  held.open();
  await sending;
  expect([chat.status, ...shown(chat)]).toEqual(['ready']);
});

test('with ai 7, a chat page that esbuild bundles as one file starts', async () => {
  const contents = `
    import { useChat } from '@ai-sdk/react';
    import { withoutDiscarded } from ${JSON.stringify(resolve('dist/src/ui/index.js'))};
    console.log(typeof useChat, typeof withoutDiscarded);`;
  const outfile = join(folder, 'page.mjs');
  // An app has one copy of ai and of zod.
  const setup = (bundler) =>
    bundler.onResolve({ filter: /^(ai|zod)(\/|$)/ }, ({ path, kind, resolveDir }) =>
      resolveDir.startsWith(folder) ? undefined : bundler.resolve(path, { kind, resolveDir: folder }),
    );
  const plugins = [{ name: 'one-copy', setup }];
  await build({ stdin: { contents, resolveDir: folder }, bundle: true, format: 'esm', outfile, plugins });
  expect(execFileSync(process.execPath, [outfile], { encoding: 'utf8' })).toBe('function function\n');
});

chatSuite(await import('ai'), await import('turnchart/ui'));

describe('in Chromium', async () => {
  const { shopJourneys, useShop } = await import('../embedding/shop-site.ts');
  const alias = ['ai', '@ai-sdk/react'].map((name) => ({
    find: new RegExp(`^${name}$`),
    replacement: join(folder, 'node_modules', name, 'dist/index.js'),
  }));
  shopJourneys(useShop({ alias, dedupe: ['react'] }).shopWith);
});
