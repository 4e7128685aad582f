import type { Meter } from '../cell/meters.ts';
import type { Workload } from '../cell/workload.ts';

export interface Row {
  id: string;
  title: string;
  meter: Meter;
  workload: Workload;
}

export const reference: Workload = { widths: [2, 1], deltas: 50 };

/** An Exchange of this many LlmCalls. Each but the last asks for a tool, whose result is 2 KB. */
export const chain = (calls: number, thread: boolean): Workload => ({
  widths: Array(calls - 1).fill(1),
  resultChars: 2048,
  thread,
});

export const rows: Row[] = [
  { id: 'reference', title: 'The reference Exchange', meter: 'cpu', workload: reference },
  { id: 'deltas', title: '20,000 text deltas', meter: 'cpu', workload: { deltas: 20_000 } },
  // Escaping brings these characters to 200 KB.
  { id: 'input', title: '200 KB of streamed tool input', meter: 'cpu', workload: { widths: [1], inputChars: 190_800 } },
  { id: 'history200', title: '200 LlmCalls, full history', meter: 'cpu', workload: chain(200, false) },
  { id: 'thread200', title: '200 LlmCalls, thread', meter: 'cpu', workload: chain(200, true) },
  { id: 'thread2000', title: '2,000 LlmCalls, thread', meter: 'cpu', workload: chain(2000, true) },
  { id: 'wide200', title: '200 tool calls in one turn', meter: 'cpu', workload: { widths: [200] } },
  { id: 'wide2000', title: '2,000 tool calls in one turn', meter: 'cpu', workload: { widths: [2000] } },
  { id: 'heap', title: 'Heap per Exchange, 1,000 live', meter: 'liveHeap', workload: { widths: [1], live: 1000 } },
  {
    id: 'latency',
    title: 'Wall time, slow `readOnly` tool first',
    meter: 'wall',
    workload: { widths: [4], pauseMs: 250, toolMs: [1000, 100, 100, 100], readOnly: true },
  },
];
