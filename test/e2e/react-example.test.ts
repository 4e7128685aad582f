import { expect, it } from 'vitest';
import { startExample } from '../embedding/example-server.ts';
import { screenshot, textsOf, usePages } from '../embedding/page.ts';

const open = usePages();
const ADDRESS = /http:\/\/127\.0\.0\.1:\d+\//;

it('streams, queues, asks and stops on a phone and under StrictMode, with one request for each prompt', async () => {
  const { output } = await startExample('react', ['--host', '127.0.0.1', '--port', '0'], ADDRESS);
  const page = await open(ADDRESS.exec(output)[0]);
  await page.setViewportSize({ width: 360, height: 640 });
  const status = textsOf(page.locator('output'));
  const send = async (text) => {
    await page.getByLabel('Message').fill(text);
    await page.keyboard.press('Enter');
  };
  await status.toEqual(['idle · queued: 0 · requests: 0']);
  await send('Make it dark');
  await status.toEqual(['awaiting approval · queued: 0 · requests: 1']);
  await send('<b>Who</b> are you?');
  await status.toEqual(['awaiting approval · queued: 1 · requests: 1']);
  await textsOf(page.locator('.queued')).toEqual(['<b>Who</b> are you? queued']);
  const edges = await page
    .locator('main *')
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().right));
  expect(Math.max(...edges)).toBeLessThanOrEqual(360);
  await screenshot(page, 'react-approval');
  expect(await page.evaluate(() => document.documentElement.style.colorScheme)).toBe('');

  await page.getByRole('button', { name: 'Allow' }).click();
  await status.toEqual(['idle · queued: 0 · requests: 3']);
  expect(await page.evaluate(() => document.documentElement.style.colorScheme)).toBe('dark');
  await textsOf(page.locator('.user')).toEqual(['Make it dark', '<b>Who</b> are you?']);
  expect(await page.locator('.assistant').count()).toBe(3);

  await send('Now light');
  await page.getByRole('button', { name: 'Allow' }).waitFor();
  await page.getByRole('button', { name: 'Stop' }).click();
  await status.toEqual(['idle · queued: 0 · requests: 4']);
  await textsOf(page.locator('code')).toEqual([expect.stringMatching(/succeeded$/), expect.stringMatching(/not run$/)]);
  await screenshot(page, 'react-done');
});
