import type { ReactElement } from 'react';
import type { Span } from '../model/spans.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { SpanDetails } from './span-details.tsx';
import { StepDetails } from './step-details.tsx';

interface DetailsProps {
  timeline: Timeline;
  moment: Moment;
  selected: Span | undefined;
  onSelect(span: Span | undefined): void;
  onSeek(step: number): void;
}

export function Details({ timeline, moment, selected, onSelect, onSeek }: DetailsProps): ReactElement {
  return (
    <section className="panel details" aria-label="Details">
      <div className="panel-head tabs">
        <button type="button" aria-current={!selected} onClick={() => onSelect(undefined)}>
          Step {moment.step.number + 1}
        </button>
        {selected && <h2 className="clip">{selected.label}</h2>}
      </div>
      <div className="panel-body" key={selected?.id}>
        {selected ? (
          <SpanDetails timeline={timeline} moment={moment} span={selected} onSeek={onSeek} />
        ) : (
          <StepDetails step={moment.step} />
        )}
      </div>
    </section>
  );
}
