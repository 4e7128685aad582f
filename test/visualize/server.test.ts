import { once } from 'node:events';
import { request } from 'node:http';
import { startInspector } from 'turnchart/visualize';
import { expect, test, vi } from 'vitest';
import { scripted, spyTool } from '../support/agent.ts';
import { at, command, eventsIn, inspecting, longScript } from './inspecting.ts';

async function respond(url, headers = {}) {
  const [response] = await once(request(url, { headers }).end(), 'response');
  return response;
}

/** An Exchange that waits at a breakpoint before its first request. */
async function held(inspector) {
  await command(inspector, { type: 'breakpoint', before: 'llm_call', isSet: true });
  const { agent, api } = scripted(['Hello.'], { inspect: inspector.inspect });
  const { result } = agent.start('Hi');
  await vi.waitFor(() => expect(inspector.trace().tracks[0].at(-1).type).toMatch(/request|step/));
  await command(inspector, { type: 'breakpoint', before: 'tool', isSet: false });
  expect(api.requests).toEqual([]);
  return { result };
}

test('it listens on loopback, and every route needs the token, its own host and its own origin', async () => {
  const inspector = await inspecting();
  expect(inspector.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{24}$/);
  for (const url of ['', 'updates', 'commands'].map((path) => at(inspector, path))) {
    const refused = await Promise.all([
      respond(url.replace(/\?.*/, '')),
      respond(`${url}x`),
      respond(url, { host: 'rebound.invalid' }),
      respond(url, { origin: 'http://other.invalid' }),
      respond(url, { origin: 'null' }),
    ]);
    expect(refused.map(({ statusCode }) => statusCode)).toEqual([403, 403, 403, 403, 403]);
  }
  expect((await respond(at(inspector, 'updates'))).statusCode).toBe(200);
});

test('a malformed or oversized command is refused with its reason', async () => {
  const inspector = await inspecting();
  const malformed = await command(inspector, { type: 'approve', track: 0 });
  expect([malformed.status, await malformed.text()]).toEqual([400, expect.stringContaining('toolCallId')]);
  expect((await command(inspector, { type: 'deny', reason: 'x'.repeat(70_000) })).status).toBe(413);
});

test('a wrong option or a taken port is named', async () => {
  const { port } = new URL((await inspecting()).url);
  await expect(startInspector({ port: Number(port) })).rejects.toThrow(`cannot listen on port ${port}`);
  await expect(startInspector({ port: 70_000 })).rejects.toThrow(/`port` must be/);
  await expect(startInspector({ trace: 'trace.json' })).rejects.toThrow(/`trace` must be what readTrace/);
});

test('a page that reads nothing holds up neither the agent nor close()', async () => {
  const inspector = await inspecting();
  (await respond(at(inspector, 'updates'))).on('error', () => {}).pause();
  const tools = [spyTool('read', { run: () => 'x'.repeat(90_000) })];
  await scripted(longScript(40), { inspect: inspector.inspect, tools }).agent.run('Read them');
  await inspector.close();
  expect(eventsIn(inspector.trace().tracks[0]).at(-1).result.text).toBe('All read.');
});

test('close() lets a held Exchange go on, and records no more', async () => {
  const inspector = await inspecting();
  const { result } = await held(inspector);
  await inspector.close();
  expect((await result).text).toBe('Hello.');
  expect(eventsIn(inspector.trace().tracks[0]).at(-1).type).toBe('llm_call_start');
});

test('a held Exchange goes on once the last page has gone', async () => {
  const inspector = await inspecting();
  const page = await respond(at(inspector, 'updates'));
  const { result } = await held(inspector);
  page.destroy();
  expect((await result).text).toBe('Hello.');
});
