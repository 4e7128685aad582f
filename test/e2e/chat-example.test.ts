import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { memoryStore } from 'turnchart';
import { fakeApi, gate } from 'turnchart/testing';
import { expect, it, onTestFinished } from 'vitest';
import { supportAgent } from '../../examples/chat/agent.ts';
import { chatApp } from '../../examples/chat/app.ts';
import { serveWithPage } from '../../examples/chat/serve.ts';
import { startExample } from '../embedding/example-server.ts';
import { screenshot, textsOf, usePages } from '../embedding/page.ts';

const open = usePages();
const REFUND = { tool: 'refund', id: 'r', input: { order: 1042, dollars: 89 } };

/** The example's app and page, on a script whose gates the test holds. */
async function serveWith(script) {
  const api = fakeApi(script);
  const store = memoryStore();
  const server = await serveWithPage(chatApp(supportAgent(api.client, store), store, 'key'), 0);
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(api.refusals).toEqual([]);
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  return { api, url, page: await open(url) };
}

async function send(page, text) {
  await page.getByLabel('Message').fill(text);
  await page.getByRole('button', { name: 'Send' }).click();
}

const shown = (page) => textsOf(page.locator('article p'));

it('takes back a broken reply, survives a refresh in mid-answer, and stops', async () => {
  const [breaking, refreshing] = [gate(), gate()];
  const { api, page } = await serveWith([
    [{ tool: 'find_order' }],
    [{ text: ['Wrong start', breaking, { fault: 'disconnect' }] }],
    [{ text: ['It came ', refreshing, 'on Tuesday.'] }],
    [{ text: ['<i>Once</i> upon', { fault: 'stall' }] }],
  ]);
  const posted = [];
  page.on('request', (request) => request.postData() && posted.push(request.postDataJSON()));
  await send(page, 'Where is it?');
  await shown(page).toEqual(['Where is it?', 'Order lookup: done', 'Wrong start']);
  breaking.open();
  await shown(page).toEqual(['Where is it?', 'Order lookup: done', 'It came ']);

  await page.reload();
  await shown(page).toEqual(['Where is it?', 'Order lookup: done', 'It came ']);
  refreshing.open();
  const first = ['Where is it?', 'Order lookup: done', 'It came on Tuesday.'];
  await shown(page).toEqual(first);

  await send(page, 'A story');
  await shown(page).toEqual([...first, 'A story', '<i>Once</i> upon']);
  await page.getByRole('button', { name: 'Stop' }).click();
  await shown(page).toEqual([...first, 'A story', '<i>Once</i> upon', 'Stopped']);
  await page.reload();
  await shown(page).toEqual([...first, 'A story', '<i>Once</i> upon', 'Stopped']);
  expect(api.requests).toHaveLength(4);
  expect(posted.map(({ messages }) => messages.length)).toEqual([1, 1]);
  expect(await page.evaluate(async () => (await fetch('/api/chat')).text())).not.toContain('supplierCost');
});

it('lets only the manager decide, and shows another customer nothing', async () => {
  const { page, url } = await serveWith([[REFUND], 'Sorry.']);
  await send(page, '<b>Refund</b> me');
  await shown(page).toEqual(['<b>Refund</b> me', 'Refund: waiting for a manager']);
  const post = async (message) =>
    (await page.request.post(`${url}/api/chat`, { data: { messages: [message] } })).status();
  const approval = { type: 'dynamic-tool', state: 'approval-responded', approval: { id: 'r', approved: true } };
  expect(await post({ role: 'assistant', parts: [approval] })).toBe(400);
  expect(await post({ role: 'user', parts: [{ type: 'text', text: 'Approved' }] })).toBe(409);
  expect((await page.request.get(`${url}/manager/guess`)).status()).toBe(404);
  expect(await (await fetch(`${url}/api/chat`)).json()).toEqual([]);

  const manager = await open(`${url}/manager/key`);
  await textsOf(manager.locator('q')).toEqual(['<b>Refund</b> me']);
  await manager.getByRole('button', { name: 'Deny' }).click();
  await shown(page).toEqual(['<b>Refund</b> me', 'Refund: declined', 'Sorry.']);
});

it('starts with one command, and pays a refund once when it is approved after a restart', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'turnchart-chat-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const start = (port) => startExample('chat', ['--port', port, '--db', join(folder, 'chat.db')], /as the manager/);
  const first = await start('0');
  const url = new URL(/Customer: (\S+)/.exec(first.output)[1]);
  const page = await open(url.href);
  await page.getByRole('button', { name: /refund/ }).click();
  await page.getByText('waiting for a manager').waitFor();
  const asked = (await page.locator('article p').allTextContents()).slice(0, -1);
  await screenshot(page, 'chat-waiting');

  await first.kill();
  await page.getByText('Reconnecting').waitFor();
  const second = await start(url.port);
  const manager = await open(/Manager: +(\S+)/.exec(second.output)[1]);
  await textsOf(manager.locator('dd')).toEqual(['1042', '89']);
  await screenshot(manager, 'chat-manager');
  await manager.getByRole('button', { name: 'Approve' }).click();
  await manager.getByText('Nothing waits').waitFor();

  await shown(page).toEqual([...asked, 'Refund: done', expect.stringMatching(/^Good news.*kettle\.$/)]);
  await page.setViewportSize({ width: 390, height: 760 });
  await screenshot(page, 'chat-phone');
  expect([first, second].map(({ output }) => output.match(/Refunded \$89/g)?.length)).toEqual([undefined, 1]);
});
