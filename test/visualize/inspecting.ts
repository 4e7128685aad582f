import { startInspector } from 'turnchart/visualize';
import { expect, onTestFinished } from 'vitest';

/** An inspector that closes with its test. */
export async function inspecting(options = undefined) {
  const inspector = await startInspector(options);
  onTestFinished(inspector.close);
  return inspector;
}

export const at = ({ url }, path) => url.replace('/?', `/${path}?`);

export const command = (inspector, body) =>
  fetch(at(inspector, 'commands'), { method: 'POST', body: JSON.stringify(body) });

export const eventsIn = (entries) => entries.flatMap(({ type, event }) => (type === 'event' ? [event] : []));

/** `count` turns that each call a tool, then an answer. */
export const longScript = (count) => (_request, index) =>
  index < count ? [`Reading file ${index}.`, { tool: 'read', input: { path: `${index}.ts` } }] : 'All read.';

/** Reads the feed of a command's inspector until it holds the text. */
export async function shows({ printed, output }, wanted) {
  await printed('Inspector: http://127.0.0.1');
  const url = new URL(/Inspector: (\S+)/.exec(output.stderr)[1]);
  url.pathname = '/updates';
  let feed = '';
  for await (const text of (await fetch(url)).body.pipeThrough(new TextDecoderStream())) {
    feed += text;
    if (feed.includes(wanted)) break;
  }
  expect(feed).toContain(wanted);
}
