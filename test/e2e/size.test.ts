import * as turnchart from 'turnchart';
import { expect, it } from 'vitest';
import { bundleMainEntry } from '../../bench/harness/bundle.ts';

it('what the main entry loads up front, XState included, adds at most 54 KB gzipped to the SDK and zod', async () => {
  const { gzippedBytes, exports, modules } = await bundleMainEntry(['@anthropic-ai/sdk', 'zod']);
  expect(exports.toSorted()).toEqual(Object.keys(turnchart).toSorted());
  expect(modules.some((path) => path.includes('node_modules/xstate/'))).toBe(true);
  expect(gzippedBytes).toBeLessThanOrEqual(54_000);
});

it('the JSON Schema validator is reached only through a dynamic import', async () => {
  const { modules, lazyModules } = await bundleMainEntry(['@anthropic-ai/sdk', 'zod']);
  const isValidator = (path) => /@cfworker\/json-schema|tools\/validator/.test(path);
  expect(modules.filter(isValidator)).toEqual([]);
  expect(lazyModules.filter(isValidator).length).toBeGreaterThan(1);
});
