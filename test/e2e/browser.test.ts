import { isBuiltin } from 'node:module';
import { fakeApi } from 'turnchart/testing';
import { build } from 'vite';
import { expect, it } from 'vitest';
import { usePages } from '../embedding/page.ts';

const open = usePages();

/** Bundles a fixture with the built package, and notes what that package imports. */
async function bundle(name) {
  const imported = new Set();
  const spy = {
    name: 'spy',
    enforce: 'pre',
    resolveId(id, importer) {
      if (/\/dist\/(src|machines)\//.test(importer) && !importer.includes('node_modules') && !/^[.#]/.test(id))
        imported.add(isBuiltin(id) ? id : /^(@[^/]+\/)?[^/]+/.exec(id)[0]);
    },
  };
  const [{ output }] = await build({
    configFile: false,
    logLevel: 'error',
    plugins: [spy],
    // StrictMode mounts twice only in React's development build.
    define: name === 'strict-mode' ? { 'process.env.NODE_ENV': '"development"' } : {},
    build: { write: false, lib: { entry: `test/embedding/browser/${name}.ts`, formats: ['iife'], name: 'fixture' } },
  });
  return { code: output[0].code, imported: [...imported].sort() };
}

it('runs the main entry in a browser with no Node shims, on a page that is not even secure', async () => {
  const { code, imported } = await bundle('main-entry');
  expect(imported).toEqual(['@anthropic-ai/sdk', '@cfworker/json-schema', 'eventsource-parser', 'xstate', 'zod']);
  const api = fakeApi([[{ tool: 'title' }], ({ messages }) => `It is ${messages.at(-1).content[0].content}.`]);
  const page = await open('data:text/html,<title>Home</title>');
  await page.route('**/v1/messages*', async (route) => {
    const request = route.request();
    const init = { method: 'POST', headers: request.headers(), body: request.postData() };
    const body = await (await api.fetch(request.url(), init)).text();
    await route.fulfill({ body, contentType: 'text/event-stream', headers: { 'access-control-allow-origin': '*' } });
  });
  await page.addScriptTag({ content: code });
  expect(await page.evaluate(() => [typeof process, typeof Buffer, isSecureContext])).toEqual([
    'undefined',
    'undefined',
    false,
  ]);
  expect(await page.evaluate(() => fixture.run('http://fake-api.invalid'))).toEqual({
    text: 'It is Home.',
    verdicts: [true, false],
    entries: ['input', 'tool', 'reply'],
  });
  expect(api.refusals).toEqual([]);
});

it.each(['exchange', 'host', 'restored'])(
  "repeats no request, tool or entry when React's StrictMode mounts an actor twice: %s",
  async (kind) => {
    const page = await open('about:blank');
    await page.addScriptTag({ content: (await bundle('strict-mode')).code });
    expect(await page.evaluate((kind) => fixture.run(kind), kind)).toEqual({
      mounts: 2,
      runs: 1,
      requests: 2,
      shown: ['Pay', 'Paying', 'succeeded', 'Paid'],
    });
  },
);
