import { expect, it, vi } from 'vitest';
import { scripted } from '../support/agent.ts';

// As a bundler for browsers would have it, on a page that has gone offline.
vi.mock('../../src/runtime/load.ts', () => import('../../src/runtime/load.browser.ts'));
vi.mock('../../src/runtime/deferred.ts', () => Promise.reject(new Error('Offline.')));

it('an Exchange whose runtime cannot be fetched fails, and hands its prompt back', async () => {
  const { agent, api } = scripted(['Never asked for.']);
  await expect(agent.run('Go')).rejects.toMatchObject({
    code: 'connection_error',
    message: expect.stringContaining('runtime could not be loaded'),
    result: { undelivered: ['Go'] },
  });
  expect(api.requests).toEqual([]);
});
