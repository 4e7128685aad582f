import type { Workload } from '../cell/workload.ts';

export interface Row {
  id: string;
  title: string;
  meter: 'cpu' | 'wall' | 'liveHeap';
  workload: Workload;
  /** The row of which this one is ten times the size. */
  tenTimes?: string;
}

/** Twelve LlmCalls, as when an agent reads and edits a few files, and says what it is doing. */
const realWork: Workload = {
  widths: [1, 3, 2, 1, 2, 3, 1, 2, 1, 3, 2],
  deltas: 150,
  narrates: true,
  inputChars: 120,
  resultChars: [3000, 1000, 6000, 2000, 4000],
};

const gated = (calls: number): Workload => ({ widths: [calls], needsApproval: true });

export const reference: Workload = { widths: [2, 1], deltas: 50 };

/** An Exchange of this many LlmCalls. Each but the last asks for a tool, whose result is 2 KB. */
export const chain = (calls: number, thread: boolean): Workload => ({
  widths: Array(calls - 1).fill(1),
  resultChars: [2048],
  thread,
});

export const rows: Row[] = [
  { id: 'real', title: 'Real work', meter: 'cpu', workload: realWork },
  { id: 'reference', title: 'The reference Exchange', meter: 'cpu', workload: reference },
  { id: 'deltas', title: '20,000 text deltas', meter: 'cpu', workload: { deltas: 20_000 } },
  // Escaping brings these characters to 200 KB.
  { id: 'input', title: '200 KB of streamed tool input', meter: 'cpu', workload: { widths: [1], inputChars: 190_800 } },
  { id: 'history200', title: '200 LlmCalls, full history', meter: 'cpu', workload: chain(200, false) },
  { id: 'thread200', title: '200 LlmCalls, thread', meter: 'cpu', workload: chain(200, true) },
  {
    id: 'thread2000',
    title: '2,000 LlmCalls, thread',
    meter: 'cpu',
    workload: chain(2000, true),
    tenTimes: 'thread200',
  },
  { id: 'wide200', title: '200 tool calls in one turn', meter: 'cpu', workload: { widths: [200] } },
  {
    id: 'wide2000',
    title: '2,000 tool calls in one turn',
    meter: 'cpu',
    workload: { widths: [2000] },
    tenTimes: 'wide200',
  },
  { id: 'gated200', title: '200 approvals in one turn', meter: 'cpu', workload: gated(200) },
  { id: 'gated2000', title: '2,000 approvals in one turn', meter: 'cpu', workload: gated(2000), tenTimes: 'gated200' },
  { id: 'heap', title: 'Heap per Exchange, 1,000 live', meter: 'liveHeap', workload: { widths: [1], live: 1000 } },
  {
    id: 'latency',
    title: 'Wall time, slow `readOnly` tool first',
    meter: 'wall',
    workload: { widths: [4], pauseMs: 250, toolMs: [1000, 100, 100, 100], readOnly: true },
  },
];
