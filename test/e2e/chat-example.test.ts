import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gate } from 'turnchart/testing';
import { expect, it, onTestFinished } from 'vitest';
import { client } from '../../examples/chat/model.ts';
import { startExample } from '../embedding/example-server.ts';
import { screenshot, textsOf } from '../embedding/page.ts';
import { button, FIND, refundOf, send, shopJourneys, shown, useShop } from '../embedding/shop-site.ts';
import { never } from '../support/agent.ts';

const { open, shopWith } = useShop();
const WAITING = ['Refund me', 'Order lookup: done', 'Refund: waiting for a manager'];
const lastShown = (page) => textsOf(page.locator('article p').last());

shopJourneys(shopWith);

it('shows the manager each request as it comes, with who and when, and pays one on a double click', async () => {
  const site = await shopWith([FIND, refundOf(1), FIND, refundOf(2), 'Paid.']);
  const manager = await site.manager();
  await manager.getByText('Nothing waits').waitFor();
  const pages = [await site.customer('Ada'), await site.customer('Bram')];
  for (const page of pages) {
    await send(page, 'Refund me');
    await shown(page).toEqual(WAITING);
  }
  await textsOf(manager.locator('h2')).toEqual(['Refund $89 for Ada', 'Refund $89 for Bram']);
  await textsOf(manager.locator('time')).toEqual(Array(2).fill(expect.stringMatching(/\d:\d\d/)));
  const second = await button(manager, 'Approve').last().boundingBox();
  await button(manager, 'Approve').first().dblclick({ delay: 100 });
  await textsOf(manager.locator('footer')).toEqual(['Paid $89 to Ada.', 'ApproveDeny']);
  expect(await button(manager, 'Approve').boundingBox()).toEqual(second);
  expect(site.paid).toMatchObject([{ order: 1 }]);
  await screenshot(manager, 'chat-manager');

  await button(pages[1], 'Withdraw request').click();
  await shown(pages[1]).toEqual([...WAITING.slice(0, 2), 'Refund: withdrawn', 'Stopped.']);
  await textsOf(manager.locator('footer')).toEqual(['Paid $89 to Ada.', 'This no longer waits for you.']);
});

it('answers a double click on Send once, and keeps what a second tab sends meanwhile', async () => {
  const held = gate();
  const site = await shopWith(['Hello', [{ text: ['On', held, 'e'] }], 'Two']);
  const page = await site.customer();
  await send(page, 'Hi');
  await shown(page).toEqual(['Hi', 'Hello']);
  await button(page, 'Try again').waitFor();
  const tab = await site.customer();
  await shown(tab).toEqual(['Hi', 'Hello']);
  await page.getByLabel('Message').fill('A');
  await button(page, 'Send').dblclick({ delay: 100 });
  await shown(page).toEqual(['Hi', 'Hello', 'A', 'On']);

  await send(tab, 'B');
  await shown(tab).toEqual(['Hi', 'Hello', 'A', 'On', 'B', 'Not sent.']);
  await screenshot(tab, 'chat-unsent');
  held.open();
  await shown(page).toEqual(['Hi', 'Hello', 'A', 'One']);
  await button(tab, 'Resend').click();
  await shown(tab).toEqual(['Hi', 'Hello', 'A', 'One', 'B', 'Two']);
  expect(site.api.requests).toHaveLength(3);
});

it.each([
  ['a Stop', (_, page) => button(page, 'Stop').click(), [], ['Stopped.']],
  ['a crash', (site) => site.crash(site.paid[0].server), ['Let me see.'], ['Let me see.']],
])(
  'says that a refund may have gone through after %s, and does not pay it again',
  async (_, interrupt, script, ending) => {
    const site = await shopWith([FIND, refundOf(1), ...script, refundOf(1), 'I cannot.']);
    site.afterPaying = never;
    const page = await site.customer();
    await send(page, 'Refund me');
    await button(await site.manager(), 'Approve').click();
    await expect.poll(() => site.paid, { timeout: 30_000 }).toHaveLength(1);
    await interrupt(site, page);
    const said = [...WAITING.slice(0, 2), 'Refund: may have gone through', ...ending];
    await shown(page).toEqual(said);
    await send(page, 'Again');
    await shown(page).toEqual([...said, 'Again', 'Refund: declined', 'I cannot.']);
    expect(site.paid).toHaveLength(1);
  },
);

it('has a line for a refusal, the turn limit and an overflow, which a reload keeps', async () => {
  const overflow = { content: ['So'], stop: 'model_context_window_exceeded' };
  const site = await shopWith([{ content: [], stop: 'refusal' }, FIND, overflow], { maxTurns: 1 });
  const page = await site.customer();
  const said = [];
  for (const lines of [
    ['A', 'I cannot help with that.'],
    ['B', 'Order lookup: done', expect.stringMatching(/limit of steps/)],
    ['C', 'So', expect.stringMatching(/too long/)],
  ]) {
    await send(page, lines[0]);
    said.push(...lines);
    await shown(page).toEqual(said);
  }
  await page.reload();
  await shown(page).toEqual(said);
});

it("explains a wait to one who types, claims no payment after a denial, and shows a sub-agent's wait", async () => {
  const site = await shopWith({ client });
  const page = await site.customer();
  await page.setViewportSize({ width: 360, height: 700 });
  await screenshot(page, 'chat-new');
  await button(page, 'It leaks. Can I get a refund?').click();
  await lastShown(page).toEqual(['Refund: waiting for a manager']);
  await page.getByLabel('Message').fill('Refunded yet?');
  await page.keyboard.press('Enter');
  await textsOf(page.getByRole('alert')).toEqual([expect.stringMatching(/^A manager has yet to decide/)]);
  await screenshot(page, 'chat-phone');

  const manager = await site.manager();
  await button(manager, 'Deny').click();
  await lastShown(page).toEqual([expect.stringMatching(/not approved.*instead\.$/)]);
  await page.locator('[aria-busy=false]').waitFor();
  await button(page, 'Send').click();
  await lastShown(page).toEqual(['No refund has been paid for your order.']);

  await send(page, 'Please replace it');
  await lastShown(page).toEqual(['Replacement: waiting for a manager']);
  await button(manager, 'Approve').click();
  await textsOf(manager.locator('footer')).toEqual(['Denied.', 'Sent to Ada.']);
  await lastShown(page).toEqual(['A new kettle is on its way.']);
  expect(site.paid).toEqual([]);
});

it("lists a customer's own conversations, and lets no customer decide or see another's", async () => {
  const site = await shopWith(['Hello', FIND, refundOf(1)]);
  const page = await site.customer();
  await send(page, '<b>Hi</b>');
  await shown(page).toEqual(['<b>Hi</b>', 'Hello']);
  await page.getByLabel('Conversations').selectOption('New conversation');
  await shown(page).toEqual([]);
  await send(page, 'Refund me');
  await shown(page).toEqual(WAITING);
  await textsOf(page.locator('option')).toEqual(['Refund me', '<b>Hi</b>', 'New conversation']);

  const route = page.url().replace('?chat=', 'api/chats/');
  const [, { parts }] = await (await page.request.get(route)).json();
  const approval = { ...parts[1], state: 'approval-responded', approval: { ...parts[1].approval, approved: true } };
  const data = { messages: [{ role: 'assistant', parts: [approval] }] };
  expect((await page.request.post(route, { data })).status()).toBe(403);
  expect((await page.request.get(`${site.url}/api/manager/guess`)).status()).toBe(404);
  expect(await (await fetch(route)).json()).toEqual([]);
  await page.getByLabel('Conversations').selectOption('<b>Hi</b>');
  await shown(page).toEqual(['<b>Hi</b>', 'Hello']);
});

it("starts with one command, and pays once on an Approve from a manager's page that outlived a restart", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'turnchart-chat-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const start = (port) => startExample('chat', ['--port', port, '--data', folder], /as the manager/);
  const first = await start('0');
  const url = new URL(/Customer: (\S+)/.exec(first.output)[1]);
  const page = await open(url.href);
  const manager = await open(/Manager: +(\S+)/.exec(first.output)[1]);
  await page.getByRole('button', { name: /refund/ }).click();
  await button(manager, 'Approve').waitFor();
  await lastShown(page).toEqual(['Refund: waiting for a manager']);
  const asked = (await page.locator('article p').allTextContents()).slice(0, -1);
  await screenshot(page, 'chat-waiting');

  await first.kill();
  await page.getByText('Reconnecting').waitFor();
  const second = await start(url.port);
  await button(manager, 'Approve').click();
  await textsOf(manager.locator('footer')).toEqual([expect.stringMatching(/^Paid \$89 to \w+\.$/)]);
  await shown(page).toEqual([...asked, 'Refund: done', expect.stringMatching(/^Your refund is paid.*kettle\.$/)]);
  expect([first, second].map(({ output }) => output.match(/Refunded \$89/g)?.length)).toEqual([undefined, 1]);
});
