import { type ReactElement, type ReactNode, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { nested } from '../model/nesting.ts';
import type { Span } from '../model/span.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { Lines } from './transcript-lines.tsx';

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
        <Lines lines={nested(entries)} spans={timeline.spans} onSelect={onSelect} />
      </div>
      {children}
    </section>
  );
}
