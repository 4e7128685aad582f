import { type ReactElement, type ReactNode, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { textOf } from '../../../src/history/message.ts';
import type { TranscriptEntry } from '../../../src/view/transcript.ts';
import type { Span } from '../model/spans.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { Badge } from '../parts/badge.tsx';
import { argumentOf } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { LongText } from '../parts/long-text.tsx';

const TURNS = 12;

interface TranscriptPanelProps {
  timeline: Timeline;
  moment: Moment;
  onSelect(span: Span | undefined): void;
  children: ReactNode;
}

export function TranscriptPanel({
  timeline,
  moment: { upTo },
  onSelect,
  children,
}: TranscriptPanelProps): ReactElement {
  const [turns, setTurns] = useState(TURNS);
  const { entries, isWhole } = useMemo(() => timeline.transcriptAt(upTo, turns), [timeline, upTo, turns]);
  const scroller = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  });
  const selectCall = (exchangeId: string, toolCallId: string): void =>
    onSelect(timeline.spans.all.findLast((span) => span.exchangeId === exchangeId && span.subject === toolCallId));
  return (
    <section className="panel transcript" aria-label="Transcript">
      <div className="panel-head">
        <h2>Transcript</h2>
      </div>
      <div
        ref={scroller}
        className="panel-body"
        onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
          isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
        }}
      >
        {!isWhole && (
          <button type="button" className="link" onClick={() => setTurns(turns * 4)}>
            Show earlier turns
          </button>
        )}
        {entries.map((entry) => (
          <div key={entry.id} className={entry.parentToolCallId ? 'said nested' : 'said'}>
            <Said entry={entry} onSelectCall={selectCall} />
          </div>
        ))}
      </div>
      {children}
    </section>
  );
}

interface SaidProps {
  entry: TranscriptEntry;
  onSelectCall(exchangeId: string, toolCallId: string): void;
}

function Said({ entry, onSelectCall }: SaidProps): ReactElement {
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
        </>
      );
    case 'tool': {
      const isError = entry.content !== undefined && entry.status !== 'succeeded';
      const note = isError ? textOf(entry.content ?? '') : entry.status === 'running' ? entry.progress : undefined;
      return (
        <button type="button" className="call" onClick={() => onSelectCall(entry.exchangeId, entry.toolCallId)}>
          <Icon name="tool" />
          <span className="clip">
            <b>{entry.name}</b> <span className="faint">{argumentOf(entry.input)}</span>
          </span>
          <Badge status={entry.status} />
          {note !== undefined && <span className="clip note">{argumentOf([note])}</span>}
        </button>
      );
    }
    case 'compaction':
      return <p className="divider">The history was compacted</p>;
  }
}
