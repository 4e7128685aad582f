import type { ReactElement } from 'react';
import type { Place } from '../model/choice.ts';
import type { Explanation } from '../model/ending.ts';
import type { Span } from '../model/span.ts';
import { Origin } from './origin.tsx';
import type { SpanProps } from './span-bodies.tsx';
import { SpanDetails } from './span-details.tsx';
import { StepDetails } from './step-details.tsx';
import { Why, WhyItEnded, WhyTheCheckFailed } from './why.tsx';

interface DetailsProps extends Omit<SpanProps, 'span'> {
  /** Of the Exchange in hand, once it has ended. */
  explanation: Explanation | undefined;
  selected: Span | undefined;
  onSelect(span: Span | undefined): void;
  onSeek(step: number): void;
  onCompare(other: Place): void;
}

export function Details({ explanation, selected, onSelect, onCompare, ...rest }: DetailsProps): ReactElement {
  const { timeline, moment } = rest;
  const thrown = timeline.throws.findLast(({ index }) => index < moment.upTo);
  return (
    <section className="panel details" aria-label="Details">
      <div className="panel-head tabs">
        <button type="button" aria-current={!selected} onClick={() => onSelect(undefined)}>
          Step {moment.step.number + 1}
        </button>
        {selected && <h2 className="clip">{selected.agent ?? selected.label}</h2>}
      </div>
      <div className="panel-body" key={selected?.id}>
        {selected ? (
          <SpanDetails span={selected} {...rest} />
        ) : (
          <>
            {timeline.broken && <WhyTheCheckFailed broken={timeline.broken} />}
            {timeline.rerun && (
              <Origin connection={rest.connection} timeline={timeline} rerun={timeline.rerun} onCompare={onCompare} />
            )}
            {thrown && (
              <Why title={`${timeline.nameOf(thrown.actor)} threw on ${thrown.event}`} tone="bad">
                <p>{thrown.error}</p>
              </Why>
            )}
            {explanation && <WhyItEnded explanation={explanation} />}
            <StepDetails step={moment.step} actorName={timeline.nameOf(moment.step.actor)} />
          </>
        )}
      </div>
    </section>
  );
}
