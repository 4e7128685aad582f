import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readTrace } from 'turnchart/visualize';
import { afterAll, expect, onTestFinished } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { inspecting } from './inspecting.ts';

const SAMPLE = new URL('../fixtures/trace-v1.json', import.meta.url);

const browser = await launchBrowser();
afterAll(() => browser.close());

/** A page on which any error, and any request to another origin, fails the test. */
export async function open(url, viewport = { width: 1440, height: 1000 }) {
  const page = await browser.newPage({ viewport, reducedMotion: 'reduce' });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url.split('?')[0]) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export async function live() {
  const inspector = await inspecting();
  return { ...inspector, page: await open(inspector.url) };
}

export const sample = async () => open((await inspecting({ trace: readTrace(await readFile(SAMPLE, 'utf8')) })).url);
export const eventually = (read) => expect.poll(read, { timeout: 20_000 });
export const button = (page, name) => page.getByRole('button', { name, exact: typeof name === 'string' });
export const panel = (page, name) => page.getByRole('region', { name, exact: true });
export const textIn = (page, name) => eventually(() => panel(page, name).textContent());
export const row = (page, name) => page.getByRole('treeitem', { name });
export const lit = (page) => eventually(() => page.locator('.state.is-active').last().getAttribute('data-state'));
export const rows = (page) =>
  eventually(() =>
    page
      .getByRole('treeitem')
      .evaluateAll((all) => all.map((each) => `${each.ariaLevel} ${each.querySelector('.clip').firstChild.data}`)),
  );

export async function scratch() {
  const folder = await mkdtemp(join(tmpdir(), 'turnchart-inspector-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

export async function download(page, choice, path) {
  await button(page, 'Export').click();
  const [file] = await Promise.all([page.waitForEvent('download'), button(page, choice).click()]);
  await file.saveAs(path);
  return readFile(path, 'utf8');
}

export const listed = (page) => page.getByRole('navigation', { name: 'Exchanges' }).getByRole('listitem');

export async function breakBefore(page, name) {
  await button(page, name).click();
  await page.getByRole('button', { name, pressed: true }).waitFor();
}
