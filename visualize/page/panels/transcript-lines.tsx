import type { ReactElement } from 'react';
import { type TranscriptEntry, textOf } from '../../../src/index.ts';
import { RECORDED } from '../../../src/inspection/index.ts';
import type { Nested } from '../model/nesting.ts';
import { reasonIn } from '../model/refusal.ts';
import type { Span } from '../model/span.ts';
import type { Spans } from '../model/spans.ts';
import { Badge } from '../parts/badge.tsx';
import { Citations } from '../parts/citations.tsx';
import { argumentOf, gist } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { LongText } from '../parts/long-text.tsx';

interface Selecting {
  spans: Spans;
  onSelect(span: Span | undefined): void;
}

export function Lines({ lines, ...selecting }: Selecting & { lines: Nested[] }): ReactElement[] {
  return lines.map(({ entry, below }) => {
    const agent = selecting.spans.exchanges.get(below[0]?.entry.exchangeId ?? '')?.agent;
    return (
      <div key={entry.id} className="said">
        <Said entry={entry} {...selecting} />
        {agent && (
          <section className="sub-agent" aria-label={agent}>
            <h3>{agent}</h3>
            <Lines lines={below} {...selecting} />
          </section>
        )}
      </div>
    );
  });
}

function Said({ entry, spans, onSelect }: Selecting & { entry: TranscriptEntry }): ReactElement | undefined {
  const select = (toolCallId: string) => (): void =>
    onSelect(
      spans.all.findLast(({ exchangeId, subject }) => exchangeId === entry.exchangeId && subject === toolCallId),
    );
  switch (entry.type) {
    case 'input':
      return (
        <p className={`input from-${entry.actor}`}>
          <LongText text={entry.text || '(no text)'} />
        </p>
      );
    case 'reply':
      return (
        <>
          {entry.thinking && <p className="thinking">{entry.thinking}</p>}
          <p className={entry.isStreaming ? 'reply streaming' : 'reply'}>{entry.text}</p>
          {entry.citations && <Citations citations={entry.citations} />}
        </>
      );
    case 'tool': {
      const isError = entry.content !== undefined && entry.status !== 'succeeded';
      const note = isError
        ? reasonIn(textOf(entry.content ?? ''))
        : entry.status === 'running' || entry.progress === RECORDED
          ? entry.progress
          : undefined;
      return (
        <button type="button" className="call" onClick={select(entry.toolCallId)}>
          <Icon name="tool" />
          <span className="clip">
            <b>{entry.name}</b> <span className="faint">{argumentOf(entry.input)}</span>
          </span>
          <Badge status={entry.status} />
          {note !== undefined && <span className="clip note">{argumentOf([note])}</span>}
        </button>
      );
    }
    case 'server_tool_call':
      return (
        <button type="button" className="call" onClick={select(entry.toolCallId)}>
          <Icon name="serverTool" />
          <span className="clip">
            <b>{entry.name}</b> <span className="faint">{argumentOf(entry.input)}</span>
          </span>
          <span className="badge plain">server</span>
        </button>
      );
    case 'server_tool_result':
      return entry.isError ? <p className="divider">The server's tool failed: {gist(entry.content)}</p> : undefined;
    case 'compaction':
      return <p className="divider">The history was compacted</p>;
  }
}
