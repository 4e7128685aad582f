import { pageDocument } from '../../document.ts';
import type { Update } from '../../protocol.ts';
import { traceWith } from '../../trace/trace.ts';
import { toVitest } from '../../trace/vitest.ts';
import type { Connection } from './connection.ts';
import type { Timeline } from './timeline.ts';

export function saveTrace({ charts, timelines }: Connection): void {
  const tracks = [...timelines.values()].map(({ entries }) => entries);
  download('turnchart-trace.json', JSON.stringify(traceWith(charts, tracks)));
}

/** The page copies itself, with the updates that it was sent in place of a server. */
export function saveHtml({ charts, drawings }: Connection, { id, entries }: Timeline): void {
  const updates: Update[] = [
    { type: 'hello', isLive: false },
    ...charts.map((graph, index): Update => ({ type: 'chart', index, graph })),
    ...drawings.flatMap((each, index) =>
      each.flatMap((drawing, folding): Update => ({ type: 'drawing', index, folding, drawing })),
    ),
    { type: 'entries', track: id, entries },
    { type: 'ready' },
  ];
  const [script, style] = ['script', 'style'].map((id) => document.getElementById(id)) as [HTMLElement, HTMLElement];
  const parts = { script: script.textContent, style: style.textContent, scriptHash: script.dataset.hash ?? '' };
  download('turnchart-trace.html', pageDocument({ ...parts, updates }));
}

export function saveTest({ entries }: Timeline, exchangeId: string): void {
  download('exchange.test.ts', toVitest(entries, exchangeId));
}

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
