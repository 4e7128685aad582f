import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchBrowser } from '../support/browser.ts';

/** Starts Chromium for a file's tests. Gives the way to open a page, whose uncaught errors fail the test. */
export function usePages() {
  let browser = null;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  return async (url, cookies = []) => {
    const page = await browser.newPage({ viewport: { width: 900, height: 800 } });
    await page.context().addCookies(cookies);
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** Saves a screenshot if SCREENSHOTS names a folder. */
export async function screenshot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

export const textsOf = (locator) => expect.poll(() => locator.allTextContents(), { timeout: 30_000 });
