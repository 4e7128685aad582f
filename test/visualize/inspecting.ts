import { startInspector } from 'turnchart/visualize';
import { onTestFinished } from 'vitest';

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
