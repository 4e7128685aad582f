import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { createAgent, defineTool } from 'turnchart';
import { tracing } from 'turnchart/otel';
import { fakeApi } from 'turnchart/testing';
import * as z from 'zod';

// An app that already has OpenTelemetry set up needs none of these three lines.
const exporter = new InMemorySpanExporter();
context.setGlobalContextManager(new AsyncLocalStorageContextManager());
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));

const findOrder = defineTool({
  name: 'find_order',
  description: 'Look up an order',
  input: z.object({ id: z.string() }),
  run: ({ id }) =>
    trace.getTracer('shop').startActiveSpan('SELECT orders', (span) => {
      span.end();
      return { id, status: 'shipped' };
    }),
});

const { client } = fakeApi([{ status: 529 }, [{ tool: 'find_order', input: { id: 'A-17' } }], 'It has shipped.']);
const instrument = tracing({ name: 'support' });
await createAgent({ client, model: 'claude-sonnet-5-6', tools: [findOrder], instrument }).run('Where is order A-17?');

function printSpans(parentId: string | undefined, indent: string): void {
  for (const span of exporter.getFinishedSpans().filter((each) => each.parentSpanContext?.spanId === parentId)) {
    const { 'error.type': error, 'gen_ai.usage.input_tokens': tokens } = span.attributes;
    const note = error ?? (tokens && `${tokens} in / ${span.attributes['gen_ai.usage.output_tokens']} out`);
    console.log(`${indent}${span.name}${note ? ` (${note})` : ''}`);
    printSpans(span.spanContext().spanId, `${indent}  `);
  }
}

printSpans(undefined, '');
