import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { memoryStore } from 'turnchart';
import { gate } from 'turnchart/testing';
import { chatResponse, toUIMessages } from 'turnchart/ui';
import { build } from 'vite';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { textsOf, usePages } from '../embedding/page.ts';
import { scripted, spyTool } from '../support/agent.ts';

const HOOK = /## Write the page\s+`{3}ts\n(.*?)^`{3}/ms.exec(readFileSync('docs/chat.md', 'utf8'))[1];
const PAGE = `
import { createElement as h, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { callStatus } from 'turnchart/ui';
import { useAgentChat } from './hook.ts';

function Page({ history }) {
  const [notice, notify] = useState('');
  const chat = (window.chat = useAgentChat(history, notify));
  const parts = chat.messages.flatMap(({ parts }) => parts).filter(({ type }) => type !== 'step-start');
  return h('main', { id: chat.status }, h('output', {}, notice), ...parts.map((part) => h('p', {}, part.text ?? callStatus(part))));
}
createRoot(document.body).render(h(Page, { history: await (await fetch('/api/chat')).json() }));
`;

const open = usePages();
// Inside the package, so that the page finds its imports.
const root = mkdtempSync(resolve('dist-recipes-'));
afterAll(() => rmSync(root, { recursive: true }));
beforeAll(async () => {
  writeFileSync(join(root, 'hook.ts'), HOOK);
  writeFileSync(join(root, 'page.js'), PAGE);
  writeFileSync(join(root, 'index.html'), '<script type="module" src="./page.js"></script>');
  await build({ root, logLevel: 'error', resolve: { alias: { 'turnchart/ui': resolve('src/ui/index.ts') } } });
});

async function siteWith(script) {
  const { agent } = scripted(script, { store: memoryStore(), tools: [spyTool('ship', { needsApproval: true })] });
  const options = { conversationId: 'c', userApproves: ['ship'] };
  const site = { isBroken: false, posts: 0, tab };
  const app = new Hono()
    .post('/api/chat', async (c) => {
      site.posts++;
      return site.isBroken ? c.body(null, 500) : chatResponse(agent, await c.req.json(), options);
    })
    .get('/api/chat', async (c) => c.json(toUIMessages((await agent.load('c')).transcript, options)))
    .use(serveStatic({ root: join(root, 'dist') }));
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  async function tab() {
    const page = await open(`http://127.0.0.1:${server.address().port}`);
    await page.waitForLoadState('networkidle');
    return page;
  }
  return site;
}

const shown = (page) => textsOf(page.locator('p'));
const notice = (page) => textsOf(page.locator('output'));
const send = (page, text) => page.evaluate((text) => void window.chat.sendMessage({ text }), text);
const decide = (page, approved) =>
  page.evaluate((approved) => {
    const { approval } = window.chat.messages.at(-1).parts.at(-1);
    return window.chat.addToolApprovalResponse({ id: approval.id, approved });
  }, approved);

it.each(['the same tab', 'another tab'])('says why a message from %s is refused, and shows the answer', async (who) => {
  const held = gate();
  const site = await siteWith([[{ text: ['On', held, 'e'] }]]);
  const first = await site.tab();
  const second = who === 'another tab' ? await site.tab() : first;
  await send(first, 'A');
  await shown(first).toEqual(['A', 'On']);
  await send(second, 'B');
  await notice(second).toEqual([expect.stringContaining('still being answered')]);
  await shown(second).toEqual(['A', 'On']);
  held.open();
  await shown(second).toEqual(['A', 'One']);
  await second.locator('#ready').waitFor();
});

it('follows the answer in a tab whose decision came too late', async () => {
  const held = gate();
  const site = await siteWith([[{ tool: 'ship' }], [{ text: ['Ship', held, 'ped'] }]]);
  const first = await site.tab();
  await send(first, 'Go');
  await shown(first).toEqual(['Go', 'awaiting_approval']);
  const second = await site.tab();
  await decide(first, true);
  await held.reached;
  await decide(second, false);
  await notice(second).toEqual(['That request no longer waits for an answer.']);
  await shown(second).toEqual(['Go', 'succeeded', 'Ship']);
  held.open();
  await shown(second).toEqual(['Go', 'succeeded', 'Shipped']);
});

it('withdraws a request for approval when the user stops', async () => {
  const page = await (await siteWith([[{ tool: 'ship' }]])).tab();
  await send(page, 'Go');
  await shown(page).toEqual(['Go', 'awaiting_approval']);
  await page.locator('#ready').waitFor();
  await page.evaluate(() => window.chat.stop());
  await shown(page).toEqual(['Go', 'not_run']);
});

it('tries once to catch up with a route that keeps failing', async () => {
  const site = await siteWith([]);
  const page = await site.tab();
  Object.assign(site, { isBroken: true, posts: 0 });
  await send(page, 'Go');
  await expect.poll(() => site.posts, { timeout: 30_000 }).toBeGreaterThan(1);
  await page.waitForTimeout(500);
  expect(site.posts).toBe(2);
});
