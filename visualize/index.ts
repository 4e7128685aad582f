export * from './chart/index.ts';
export { type Inspector, type InspectorOptions, startInspector } from './server/inspector.ts';
export { toStately } from './stately.ts';
export { readTrace } from './trace/read.ts';
export { traceOf } from './trace/stored.ts';
export type { Trace } from './trace/trace.ts';
