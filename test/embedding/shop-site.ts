import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { memoryStore } from 'turnchart';
import { fakeApi, gate } from 'turnchart/testing';
import { build } from 'vite';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { supportAgent } from '../../examples/chat/agent.ts';
import { chatApp } from '../../examples/chat/app.ts';
import { Office } from '../../examples/chat/office.ts';
import { listenAsProxy } from '../../examples/chat/proxy.ts';
import { never } from '../support/agent.ts';
import { screenshot, textsOf, usePages } from './page.ts';

export const FIND = [{ tool: 'find_order' }];
export const refundOf = (order) => [{ tool: 'refund', input: { order, dollars: 89 } }];
export const ORDERS = { Ada: 1, Bram: 2 };

export const shown = (page) => textsOf(page.locator('article p'));
export const button = (page, name) => page.getByRole('button', { name, exact: true });

export async function send(page, text) {
  await page.locator('[aria-busy=false]').waitFor();
  await page.getByLabel('Message').fill(text);
  await button(page, 'Send').click();
}

/**
 * Builds the chat example's pages once. Gives `open` for any page, and `shopWith`, which puts two of the example's
 * servers behind its proxy, on a script whose gates the test holds.
 */
export function useShop(resolve = {}) {
  const open = usePages();
  const outDir = mkdtempSync(join(tmpdir(), 'turnchart-shop-'));
  beforeAll(() => build({ root: 'examples/chat/page', logLevel: 'error', resolve, build: { outDir } }));
  afterAll(() => rmSync(outDir, { recursive: true }));

  async function shopWith(script, agentOptions = {}) {
    const api = Array.isArray(script) ? fakeApi(script) : script;
    const store = memoryStore();
    const site = { api, paid: [], isDown: false, afterPaying: undefined, only: undefined };
    const servers = await Promise.all([0, 1].map(startServer));
    let turn = 0;
    const proxy = await listenAsProxy(0, () =>
      site.isDown ? undefined : servers[site.only ?? turn++ % 2].address().port,
    );
    site.url = `http://127.0.0.1:${proxy.address().port}`;
    onTestFinished(() => {
      for (const server of [proxy, ...servers]) server.close().closeAllConnections();
      expect(api.refusals ?? []).toEqual([]);
    });

    async function startServer(index) {
      let isDead = false;
      const reach = (method) => [method, (...args) => (isDead ? never() : store[method](...args))];
      const methods = ['load', 'append', 'renew', 'poll', 'post', 'read', 'discard', 'list', 'delete'];
      const ownStore = Object.fromEntries(methods.map(reach));
      const shop = {
        orderOf(customer) {
          const order = ORDERS[customer.split('-')[0]];
          return { order, item: 'kettle', dollars: 89, isRefunded: false, supplierCost: 31 };
        },
        refund: (order) => site.paid.push({ order, server: index }) && site.afterPaying?.(),
      };
      // No lease lapses by itself, however slow the machine.
      const agent = supportAgent(api.client, ownStore).with({ leaseMs: 120_000, ...agentOptions });
      const app = chatApp(new Office(agent, ownStore, shop), 'key').use(serveStatic({ root: outDir }));
      const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 });
      await once(server, 'listening');
      server.crash = () => {
        isDead = true;
        server.closeAllConnections();
      };
      return server;
    }

    site.crash = async (index) => {
      site.only = 1 - index;
      servers[index].crash();
      for (const { id } of await store.list())
        await store.renew([{ id, length: (await store.load(id)).length, ms: 0 }]);
    };
    site.cutConnections = () => proxy.closeAllConnections();
    site.customer = (name = 'Ada') => open(site.url, [{ name: 'customer', value: `${name}-secret`, url: site.url }]);
    site.manager = () => open(`${site.url}/?manager=key`);
    return site;
  }
  return { open, shopWith };
}

const DOT = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

/** What must hold in Chromium for the real `useChat` of each release of `ai`. */
export function shopJourneys(shopWith) {
  it('loses nothing and asks nothing twice when a refresh, a Stop and an approval land on the other server', async () => {
    const [breaking, refreshing] = [gate(), gate()];
    const site = await shopWith([
      FIND,
      [{ text: ['Wrong start', breaking, { fault: 'disconnect' }] }],
      [{ text: ['It came ', refreshing, 'on Tuesday.'] }],
      [{ text: ['<i>Once</i> upon', { fault: 'stall' }] }],
      refundOf(1),
      'Paid.',
    ]);
    site.only = 0;
    const page = await site.customer();
    await send(page, 'Where is it?');
    await shown(page).toEqual(['Where is it?', 'Order lookup: done', 'Wrong start']);
    breaking.open();
    await shown(page).toEqual(['Where is it?', 'Order lookup: done', 'It came ']);
    site.only = 1;
    await page.reload();
    await shown(page).toEqual(['Where is it?', 'Order lookup: done', 'It came ']);
    refreshing.open();
    const said = ['Where is it?', 'Order lookup: done', 'It came on Tuesday.'];
    await shown(page).toEqual(said);

    await send(page, 'A story');
    said.push('A story', '<i>Once</i> upon');
    await shown(page).toEqual(said);
    site.only = 0;
    await button(page, 'Stop').click();
    said.push('Stopped.');
    await shown(page).toEqual(said);

    await send(page, 'Refund me');
    await shown(page).toEqual([...said, 'Refund me', 'Refund: waiting for a manager']);
    site.only = 1;
    await button(await site.manager(), 'Approve').click();
    said.push('Refund me', 'Refund: done', 'Paid.');
    await shown(page).toEqual(said);
    await page.reload();
    await shown(page).toEqual(said);
    expect([site.api.requests.length, site.paid]).toEqual([6, [{ order: 1, server: 1 }]]);
    expect(await (await page.request.get(page.url().replace('?chat=', 'api/chats/'))).text()).not.toMatch(
      /supplierCost|A manager decides/,
    );
  });

  it('takes a photo, cites a source, edits and regenerates, and keeps the page whole when that is refused', async () => {
    const source = { url: 'https://example.com/', title: 'Policy' };
    const search = { serverTool: 'web_search', input: { query: 'policy' }, result: [source] };
    const citations = [{ type: 'web_search_result_location', ...source }];
    const site = await shopWith(['One', 'Two', [search, { text: 'Three', citations }], FIND, refundOf(1), 'Paid.']);
    const page = await site.customer();
    await page
      .getByLabel('Attach')
      .setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: Buffer.from(DOT, 'base64') });
    await page.getByText('a.png').waitFor();
    await send(page, 'Look');
    await shown(page).toEqual(['Look', 'One']);
    await button(page, 'Try again').click();
    await shown(page).toEqual(['Look', 'Two']);
    await button(page, 'Try again').waitFor();
    await page.reload();
    await button(page, 'Edit').click();
    await send(page, 'See');
    const said = ['See', 'Help pages: done', 'Three', 'Source: Policy'];
    await shown(page).toEqual(said);
    expect(site.api.requests[2].history[0].content).toMatchObject([{ source: { data: DOT } }, { text: 'See' }]);
    expect(await page.locator('article img').getAttribute('src')).toBe(`data:image/png;base64,${DOT}`);

    await send(page, 'Refund me');
    await button(await site.manager(), 'Approve').click();
    said.push('Refund me', 'Order lookup: done', 'Refund: done', 'Paid.');
    await shown(page).toEqual(said);
    await button(page, 'Try again').click();
    await textsOf(page.getByRole('alert')).toEqual([expect.stringMatching(/cannot be changed/)]);
    await shown(page).toEqual(said);
    await screenshot(page, 'chat-refused');
  });

  it('reconnects through a proxy that answers 502 for a while, and shows none of its HTML', async () => {
    const held = gate();
    const site = await shopWith([[{ text: ['Hel', held, 'lo'] }]]);
    const page = await site.customer();
    await send(page, 'Hi');
    await shown(page).toEqual(['Hi', 'Hel']);
    site.isDown = true;
    site.cutConnections();
    for (let failures = 0; failures < 2; failures++)
      await page.waitForResponse((response) => response.status() === 502);
    await page.getByText('Reconnecting').waitFor();
    expect(await page.locator('main').textContent()).not.toContain('Gateway');
    site.isDown = false;
    await page.getByText('Answering').waitFor();
    await shown(page).toEqual(['Hi', 'Hel']);
    held.open();
    await shown(page).toEqual(['Hi', 'Hello']);
    expect(site.api.requests).toHaveLength(1);
  });
}
